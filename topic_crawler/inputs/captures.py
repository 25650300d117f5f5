"""What an import reads: responses as they were once captured, wherever they were saved."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from topic_crawler import urls
from topic_crawler.doctypes import DOCUMENT_TYPES
from topic_crawler.extraction.head import header_value
from topic_crawler.extraction.media import STATED

_PAGE_TYPES = r"text/(?:plain|(?:x-)?markdown)|html|octet-stream|download|^$"
_LONGEST_LABEL = 40


@dataclass(frozen=True, slots=True)
class Capture:
    """A response, and when it was fetched. Its body is no longer compressed or in chunks."""

    url: str
    time: float
    headers: list[tuple[str, str]]
    body: bytes
    status: int = 200

    @classmethod
    def of_text(cls, url: str, time: float, text: str, **stated: str | None) -> "Capture":
        """`stated` may have its `title`, `published` and `author`."""
        headers = [("Content-Type", "text/plain; charset=utf-8")]
        for name, value in stated.items():
            headers += [(STATED[name], quote(value, errors="replace"))] if value else []
        return cls(url, time, headers, text.encode(errors="replace"))

    @property
    def may_be_a_page(self) -> bool:
        return self.status == 200 and may_be_a_page(header_value(self.headers, "content-type"))


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that gives no capture. It has a `name` if the user should hear of it."""

    why: str
    name: str = ""


NOT_A_PAGE = Skipped("not a page")


def may_be_a_page(content_type: str) -> bool:
    media_type = content_type.partition(";")[0].strip().lower()
    documents = (kind.media_type for kind in DOCUMENT_TYPES if kind.reader)
    return any(re.search(pattern, media_type) for pattern in (_PAGE_TYPES, *documents))


def made_up_origin(path: Path) -> str:
    """For the pages of a file or a folder that have no URL. Two of one name stay apart."""
    label = "-".join(re.findall(r"[a-z0-9]+", path.name.lower()))[:_LONGEST_LABEL] or "files"
    return f"http://{label}-{urls.number(ascii(str(path))) % 2**24:06x}{urls.MADE_UP}"
