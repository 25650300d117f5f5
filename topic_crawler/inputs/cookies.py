"""A browser's cookies, from a file in Netscape's format, as curl and wget take it."""

import time
from dataclasses import dataclass
from pathlib import Path

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.files import read_text

_HTTP_ONLY = "#HttpOnly_"


@dataclass(frozen=True)
class Cookie:
    """`pair` is its name and value, as a request has them."""

    domain: str
    has_subdomains: bool
    path: str
    is_secure: bool
    pair: str

    def is_for_host(self, host: str) -> bool:
        name = urls.hostname(host)
        return name == self.domain or (self.has_subdomains and name.endswith(f".{self.domain}"))

    def is_for(self, url: str) -> bool:
        """By RFC 6265, section 5.4."""
        scheme, host, path, _ = urls.split(url)
        is_on_path = f"{path}/".startswith(f"{self.path.rstrip('/')}/")
        return self.is_for_host(host) and is_on_path and (scheme == "https" or not self.is_secure)


def read_cookies(path: str) -> list[Cookie]:
    """Those that have not expired. No error shows any of the file."""
    cookies = []
    for number, line in enumerate(read_text(Path(path), "cookie file").splitlines(), 1):
        line = line.removeprefix(_HTTP_ONLY).strip(" ")
        if not line.strip() or line.startswith("#"):
            continue
        fields = [*line.split("\t"), ""][:7]  # an editor may trim the tab before an empty value
        if len(fields) < 7 or not (fields[4] or "0").replace(".", "", 1).lstrip("-").isdecimal():
            raise CrawlError(
                f"Line {number} of {path} is no cookie: export them as a Netscape cookies.txt."
            )
        domain, subdomains, folder, secure, expires, name, value = fields
        if not 0 < float(expires or 0) < time.time() and f"{name}{value}".isprintable():
            cookie = Cookie(
                domain=domain.lstrip(".").lower(),
                has_subdomains=subdomains.upper() == "TRUE",
                path=folder,
                is_secure=secure.upper() == "TRUE",
                pair=f"{name}={value}" if name else value,
            )
            cookies.append(cookie)
    return cookies
