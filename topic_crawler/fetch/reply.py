"""An HTTP response, whoever fetched it: the client, Scrapy's downloader or a frozen web."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Reply:
    """The body is decompressed, and the headers describe it as it is here."""

    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes

    def header(self, name: bytes) -> bytes:
        return next((value for key, value in self.headers if key.lower() == name), b"")

    def text_headers(self) -> list[tuple[str, str]]:
        return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in self.headers]


# One request, which follows no redirect. It raises `FetchError`.
Download = Callable[[str], Awaitable[Reply]]
