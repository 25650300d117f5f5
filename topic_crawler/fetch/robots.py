"""robots.txt by RFC 9309, on Protego."""

import re

from protego import Protego

from topic_crawler import urls
from topic_crawler.arguments import product_token
from topic_crawler.extraction.decoding import decode

MAX_BYTES = 512 * 1024  # the RFC asks for at least 500 KiB
MAX_REDIRECTS = 5
MAX_AGE = 24 * 3600
# No-break and ideographic spaces, in UTF-8, Latin-1 and GBK, at the ends of a name or a value
_SPACES = r"(?:%C2%A0|%E3%80%80|%E2%80%8[0-9AB]|%A1%A1|%A0|[\x0b\x0c])"
_ODD_SPACE = re.compile(rf"(?<![^\s:*]){_SPACES}{{1,20}}|(?:%C2%A0|%E3%80%80){{1,20}}(?![^\s:#])")
_RULE = re.compile(r"(?im)^[ \t]*(?:dis)?allow[ \t]*:[^\r\n]*")
_HIGH_ESCAPE = re.compile(r"%([89a-f][0-9a-f])", re.I)


class Robots:
    """The rules of one origin for one crawler. An empty body allows everything."""

    def __init__(self, url: str, body: bytes, user_agent: str) -> None:
        if b"\0" in body[:4] or body.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16
            body = decode(body)[0].encode(errors="replace")
        body = re.sub(rb"^\xef(?:\xbb\xbf?)?", b"", body[:MAX_BYTES])
        body += _in_utf8(body)
        # Bytes beyond ASCII are compared as escapes, whatever encoding the file is in.
        text = re.sub(rb"[\x80-\xff]", lambda byte: b"%%%02X" % byte[0][0], body).decode()
        text = _ODD_SPACE.sub(" ", text)
        text = _RULE.sub(lambda rule: _opaque(rule[0]), text)
        self._agent = product_token(user_agent)
        self._rules = Protego.parse(_only_our_groups(text, self._agent))
        self.delay = float(self._rules.crawl_delay(self._agent) or 0)
        self.sitemaps = list(
            filter(None, dict.fromkeys(urls.resolve(s, url) for s in self._rules.sitemaps))
        )

    def allows(self, url: str) -> bool:
        return bool(self._rules.can_fetch(_opaque(url), self._agent))


def _in_utf8(body: bytes) -> bytes:
    """The groups of a file in another encoding once more, as browsers send paths in UTF-8."""
    again = decode(body)[0].encode(errors="replace")
    return b"" if again == body else b"\nUser-agent: 0\nAllow:\n" + again


def _opaque(text: str) -> str:
    """Protego reads escapes as UTF-8, and so would take any two paths in GBK for the same."""
    return _HIGH_ESCAPE.sub(lambda escape: f"~~{escape[1].upper()}", text)


def _only_our_groups(text: str, agent: str) -> str:
    """Protego matches names by substring, so that `crawler` would be us; the RFC does not."""

    def rename(line: re.Match[str]) -> str:
        name = line[1].lower()
        return f"User-agent: {name if name in ('*', agent) else '0'}"

    lines = "\n".join(re.split(r"\r\n?|\n", text))
    return re.sub(r"(?im)^[ \t]*user-agent[ \t]*:[ \t]*(\*(?![^\s#])|[A-Za-z_-]*).*", rename, lines)
