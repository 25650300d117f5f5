"""Superscripts and subscripts in a PDF, from the places of characters, which LiteParse lacks."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

import pypdfium2
from liteparse.types import ParsedPage

from topic_crawler.extraction.documents.conversion import shifted

_CANDIDATE = re.compile(r"(?<=\S)[\d+−–-]|(?<=\S )\d")
_CONTEXT = 12  # characters before a shifted run, by which it is found again
# In units of the height of the character before
_LEAST_RISE, _LEAST_DROP, _MOST_SHIFT, _WIDEST_GAP, _SMALLER = 0.15, 0.08, 0.7, 0.4, 0.9
_SLACK = 3.0  # points round a box


class _Glyph(NamedTuple):
    left: float
    right: float
    baseline: float
    height: float


class _Run(NamedTuple):
    before: str
    text: str
    shift: str
    x: float
    y: float  # from the top


def _glyph(characters: Any, index: int) -> _Glyph:
    left, bottom, right, top = characters.get_charbox(index, loose=True)
    x, y = ctypes.c_double(), ctypes.c_double()
    pypdfium2.raw.FPDFText_GetCharOrigin(characters, index, x, y)
    return _Glyph(left, right, y.value, top - bottom)


def _shift(base: _Glyph, glyph: _Glyph, is_apart: bool) -> str:
    rise, height = glyph.baseline - base.baseline, base.height
    is_smaller = glyph.height < _SMALLER * height
    if abs(rise) > _MOST_SHIFT * height or abs(glyph.left - base.right) > _WIDEST_GAP * height:
        return ""
    if rise > _LEAST_RISE * height and (is_smaller or not is_apart) and glyph.height < height + 0.1:
        return "superscript"
    return "subscript" if is_smaller and -rise > _LEAST_DROP * height else ""


def _runs(page: Any) -> Iterator[_Run]:
    """Those that begin with a digit or a sign, since letters are not misread for it."""
    characters = page.get_textpage()
    text, end = characters.get_text_range(), 0
    if len(text) != characters.count_chars():
        code_of = pypdfium2.raw.FPDFText_GetUnicode
        codes = (code_of(characters, index) for index in range(characters.count_chars()))
        text = "".join(chr(min(code, 0xFFFF)) for code in codes)
    # PDFium may take a shift for the end of a line.
    for found in _CANDIDATE.finditer(text := text.replace("\r\n", "\0 ")):
        start = found.start()
        base = len(text[:start].rstrip("\0 ")) - 1 if text[start - 1] == " " else start - 1
        if base < end:
            continue
        first = _glyph(characters, start)
        if not (shift := _shift(_glyph(characters, base), first, text[base + 1] == " ")):
            continue
        end = start + 1
        while end < len(text) and text[end] not in "\0 ":
            if abs(_glyph(characters, end).baseline - first.baseline) > _LEAST_DROP * first.height:
                break
            end += 1
        before = text[max(0, base + 1 - _CONTEXT) : base + 1].rpartition("\0")[2]
        yield _Run(before, text[start:end], shift, first.left, page.get_height() - first.baseline)


def _holds(part: Any, run: _Run) -> bool:
    box = part.bbox
    return bool(box and part.text) and (
        box.x - _SLACK <= run.x <= box.x + box.width + _SLACK
        and box.y - _SLACK <= run.y <= box.y + box.height + _SLACK
    )


def _mark(parts: list[Any], run: _Run) -> None:
    """In the block or cell where it lies, after as much of what precedes it as is there."""
    sought = re.escape(run.text).replace("−", "[-−]").replace("–", "[-–]")
    before = run.before.replace(" ", "")
    for part in (part for part in parts if _holds(part, run)):
        for start in range(len(before)):
            context = r"[\s*\\]*".join(map(re.escape, before[start:]))
            if found := re.search(rf"({context}\**) ?(\**)({sought})", part.text):
                marked = found[1] + found[2] + shifted(found[3], run.shift)
                part.text = part.text[: found.start()] + marked + part.text[found.end() :]
                return


def mark_shifts(body: bytes, pages: list[ParsedPage]) -> None:
    """Changes the texts of the pages' blocks and cells."""
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(body)) as document:
        for page in pages:
            blocks = page.blocks or []
            rows = (row for block in blocks for row in [block.header or [], *(block.rows or [])])
            parts = [*(cell for row in rows for cell in row), *blocks]
            with closing(document[page.page_num - 1]) as drawn:
                for run in _runs(drawn):
                    _mark(parts, run)
