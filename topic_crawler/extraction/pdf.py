"""A PDF as HTML, by PDFium. Lines are joined into paragraphs, and large type makes a heading."""

import ctypes
import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from html import escape
from typing import Any

import pypdfium2
from pypdfium2 import raw

from topic_crawler.extraction.documents import MAX_MARKUP, Converted
from topic_crawler.language.characters import is_chinese
from topic_crawler.reasons import FetchError, Reason

MAX_PAGES = 2000
_STAMP = 25  # characters, which a scanner or a watermark may put on each page
_HEADING = 1.15  # times the height of the body's type
_LONGEST_HEADING = 200
_NEW_PARAGRAPH = 1.45  # times the height of the type, from one line to the next
_FULL_LINE = 0.85  # of the width of the line after it
_LINE = re.compile(r"[^\r\n]*\S[^\r\n]*")
_BULLET = re.compile(r"[•◦▪●■\uf0b7]\s*")
_LIGATURES = re.compile("[\ufb00-\ufb06\u2f00-\u2fdf]")
_ADDRESS = re.compile(r"https?://[!#-;=?-~]+[\w/]", re.A)
_NOT_THREAD_SAFE = threading.Lock()


@dataclass(slots=True)
class _Line:
    text: str
    height: float
    bottom: float
    width: float


def convert(body: bytes) -> Converted:
    try:
        with _NOT_THREAD_SAFE, closing(pypdfium2.PdfDocument(body)) as document:
            return _convert(document)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise FetchError(Reason.LOCKED, "it needs a password") from error
        raise FetchError(Reason.DAMAGED, "not a whole PDF") from error


def _convert(document: Any) -> Converted:
    if len(document) > MAX_PAGES:
        raise FetchError(Reason.TOO_LARGE, f"more than {MAX_PAGES:,} pages")
    converted = Converted(_property(document, b"Title"), _property(document, b"CreationDate"))
    pages, characters, has_images = [], 0, False
    for number in range(len(document)):
        with closing(document[number]) as page, closing(page.get_textpage()) as text:
            if (characters := characters + text.count_chars()) > MAX_MARKUP:
                raise FetchError(Reason.TOO_LARGE, f"over {MAX_MARKUP:,} characters of text")
            pages.append(list(_lines(text)))
            converted.links += _links(document, page)
            if text.count_chars() < _STAMP and not has_images:
                has_images = any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    if has_images and all(sum(len(line.text) for line in page) < _STAMP for page in pages):
        raise FetchError(Reason.SCANNED, "it has images and no text")

    lines = _without_margins(pages)
    heights: Counter[float] = Counter()
    for line in lines:
        heights[line.height] += len(line.text)
    body_height = max(heights, key=heights.__getitem__, default=0)
    larger = sorted((height for height in heights if height > _HEADING * body_height), reverse=True)
    for paragraph in _paragraphs(lines):
        text, tag = paragraph.text, "p"
        if paragraph.height in larger and len(text) <= _LONGEST_HEADING:
            tag = f"h{min(larger.index(paragraph.height) + 1, 4)}"
        elif bullet := _BULLET.match(text):
            text, tag = text[bullet.end() :], "li"
        converted.add(f"<{tag}>{escape(text)}</{tag}>")
        converted.links += _ADDRESS.findall(text)
    return converted


def _property(document: Any, name: bytes) -> str:
    buffer = ctypes.create_string_buffer(2000)
    raw.FPDF_GetMetaText(document, name, buffer, len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").partition("\0")[0]


def _lines(text_page: Any) -> Iterator[_Line]:
    for found in _LINE.finditer(text_page.get_text_range()):
        boxes = []
        for place in (found.start(), (found.start() + found.end()) // 2, found.end() - 1):
            box = raw.FS_RECTF()
            index = raw.FPDFText_GetCharIndexFromTextIndex(text_page, place)
            raw.FPDFText_GetLooseCharBox(text_page, index, box)
            boxes.append(box)
        height = sorted(round(box.top - box.bottom) for box in boxes)[1]
        # PDFium joins a word that is broken over two lines, and marks the place.
        text = found[0].strip().replace("\ufffe", "").replace("\x02", "")
        text = _LIGATURES.sub(lambda sign: unicodedata.normalize("NFKC", sign[0]), text)
        if text:
            width = max(box.right for box in boxes) - boxes[0].left
            yield _Line(text, height, boxes[-1].bottom, width)


def _links(document: Any, page: Any) -> Iterator[str]:
    place, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, place, link):
        buffer = ctypes.create_string_buffer(4097)
        raw.FPDFAction_GetURIPath(document, raw.FPDFLink_GetAction(link), buffer, len(buffer))
        yield buffer.value.decode(errors="replace")


def _without_margins(pages: list[list[_Line]]) -> list[_Line]:
    """Drops running heads and page numbers: first and last lines that most pages have."""

    def shape(line: _Line) -> str:
        return re.sub(r"\d+", "0", line.text)

    outer = Counter(outline for page in pages for outline in set(map(shape, page[:1] + page[-1:])))
    return [
        line
        for page in pages
        for place, line in enumerate(page)
        if 0 < place < len(page) - 1
        or len(page) < 3
        or outer[shape(line)] <= max(2, len(pages) / 2)
    ]


def _paragraphs(lines: list[_Line]) -> Iterator[_Line]:
    texts: list[str] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        texts.append(line.text)
        if following is None or not _runs_on(line, following):
            yield _Line("".join(texts), line.height, line.bottom, line.width)
            texts = []
        elif not (is_chinese(line.text[-1]) or is_chinese(following.text[0])):
            texts.append(" ")


def _runs_on(line: _Line, following: _Line) -> bool:
    if abs(line.height - following.height) > 1 or _BULLET.match(following.text):
        return False
    is_close = 0 < line.bottom - following.bottom < _NEW_PARAGRAPH * line.height
    if line.text.endswith(tuple(".!?:。！？：")):
        return is_close and line.width > _FULL_LINE * following.width
    is_full = line.width > _FULL_LINE * following.width
    return following.text[0].islower() or (is_full and (is_close or is_chinese(line.text[-1])))
