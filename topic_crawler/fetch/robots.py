"""robots.txt by RFC 9309, on Protego."""

import re

from protego import Protego

from topic_crawler import urls

MAX_BYTES = 512 * 1024  # the RFC asks for at least 500 KiB
MAX_REDIRECTS = 5
MAX_AGE = 24 * 3600


class Robots:
    """The rules of one origin for one crawler. An empty body allows everything."""

    def __init__(self, url: str, body: bytes, user_agent: str) -> None:
        body = re.sub(rb"^\xef(?:\xbb\xbf?)?", b"", body[:MAX_BYTES])
        # Bytes beyond ASCII are compared as escapes, whatever encoding the file is in.
        text = re.sub(rb"[\x80-\xff]", lambda byte: b"%%%02X" % byte[0][0], body).decode()
        self._agent = product_token(user_agent)
        self._rules = Protego.parse(_only_our_groups(text, self._agent))
        self.delay = float(self._rules.crawl_delay(self._agent) or 0)
        self.sitemaps = [found for s in self._rules.sitemaps if (found := urls.resolve(s, url))]

    def allows(self, url: str) -> bool:
        return bool(self._rules.can_fetch(url, self._agent))


def product_token(user_agent: str) -> str:
    """The crawler's own name, also in `Mozilla/5.0 (compatible; Name/1.0)`."""
    name = re.search(r"compatible;\s*([A-Za-z_-]+)", user_agent)
    name = name or re.search(r"([A-Za-z_-]+)", user_agent)
    return name[1].lower() if name else "topic-crawler"


def _only_our_groups(text: str, agent: str) -> str:
    """Protego matches names by substring, so that `crawler` would be us; the RFC does not."""

    def rename(line: re.Match[str]) -> str:
        name = line[1].lower()
        return f"User-agent: {name if name in ('*', agent) else '0'}"

    lines = "\n".join(re.split(r"\r\n?|\n", text))
    return re.sub(r"(?im)^[ \t]*user-agent[ \t]*:[ \t]*(\*(?!\S)|[A-Za-z_-]*).*", rename, lines)
