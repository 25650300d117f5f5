"""Word, Excel and PowerPoint files, old and new, as HTML. anydoc reads them."""

import email
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import NamedTuple, cast
from zipfile import BadZipFile

import anydoc
from lxml import etree

from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.documents import word97
from topic_crawler.extraction.documents.conversion import SHIFTS, Converted
from topic_crawler.extraction.documents.ooxml import EMBEDDED_BODY, Package
from topic_crawler.extraction.formulas import delimited
from topic_crawler.extraction.standalone import guess_type
from topic_crawler.reasons import FetchError, Reason

_LOCKED = "EncryptedPackage".encode("utf-16-le")
# Excel's own formats for dates and times in Chinese, Japanese and Korean, and their Western kin
_EASTERN_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], 14) | {32: 20, 33: 21}
_SHIFT_MARKS = str.maketrans("", "", "".join(SHIFTS.values()))
_STYLE_TAGS = {"bold": "b", "italic": "i", "strike": "s", "code": "code"}
_LIST_TYPES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
# In an XLS file: a cell format's record type, its length, its font, and its number format
_XLS_FORMAT = re.compile(rb"(\xe0\x00\x14\x00..)(.)\x00", re.S)
_BROKEN = (anydoc.ConvertError, BadZipFile, etree.XMLSyntaxError, zlib.error, EOFError, ValueError)


@contextmanager
def _with_reasons() -> Iterator[None]:
    try:
        yield
    except anydoc.EncryptedError as error:
        raise FetchError(Reason.LOCKED, "it needs a password") from error
    except anydoc.ResourceLimitError as error:
        raise FetchError(Reason.TOO_LARGE, "it is beyond what the reader takes") from error
    except _BROKEN as error:
        raise FetchError(Reason.DAMAGED, "not a whole Word, Excel or PowerPoint file") from error


class _Read(NamedTuple):
    document: anydoc.Document
    package: Package | None = None
    restore: Callable[[str], str] = str  # puts back in a text what was disguised to pass anydoc


def _read(body: bytes) -> _Read:
    if body.startswith(b"PK"):
        package = Package(body)
        return _Read(anydoc.to_document(package.mended()), package, package.with_dates)
    if _LOCKED in body:
        raise FetchError(Reason.LOCKED, "it needs a password")
    kind = anydoc.format_from_bytes(body)
    if kind == "doc":
        body, meanings = word97.mended(body)
        return _Read(anydoc.to_document(body), restore=lambda text: text.translate(meanings))
    if kind == "xlsx":
        body = _XLS_FORMAT.sub(_with_western_date, body)
    return _Read(anydoc.to_document(body))


def _embedded_markup(body: bytes) -> str:
    """A body that Word converts on opening: HTML, a web archive, RTF, another document or text."""
    if body.startswith((b"PK", b"{\\rtf")):
        document, _, restore = _read(body)
        return EMBEDDED_BODY.sub("", _HtmlWriter(document, restore).blocks(document.blocks))
    content_type, archive = "", email.message_from_bytes(body)
    for part in archive.walk() if "MIME-Version" in archive else ():
        if part.get_content_type() == "text/html":
            body, content_type = cast(bytes, part.get_payload(decode=True)), part["Content-Type"]
            break
    text = decode(body, content_type)[0]
    if guess_type(body) != "text/html":
        return "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
    return f"<div>{text}</div>"


def _with_western_date(record: re.Match[bytes]) -> bytes:
    return record[1] + bytes([_EASTERN_FORMATS.get(record[2][0], record[2][0]), 0])


@_with_reasons()
def convert(body: bytes) -> Converted:
    document, package, restore = _read(body)
    converted, writer = Converted(), _HtmlWriter(document, restore)
    bodies = dict(enumerate(package.embedded_bodies if package else ()))

    def embedded(mark: re.Match[str]) -> str:
        return _embedded_markup(bodies.pop(int(mark[1]), b""))

    blocks = document.blocks
    if package:
        converted.title, converted.author, converted.description, converted.created = map(
            package.core_property, ("title", "creator", "description", "created")
        )
        converted.links = package.links()
        if blocks and blocks[0].kind == "table" and (sheet := package.first_sheet()):
            converted.add(f"<h2>{escape(sheet)}</h2>")
    for block in blocks:
        converted.add(EMBEDDED_BODY.sub(embedded, writer.block(block)))
    for number, note in enumerate(document.notes, 1):
        converted.add(writer.labelled(f"[{number}]", note.blocks))
    text_boxes = package.text_boxes() if package else []
    converted.add("".join(f"<p>{escape(text)}</p>" for text in text_boxes))
    if not (writer.has_text or text_boxes):
        if document.assets or (package and package.has_images):
            raise FetchError(Reason.SCANNED, "it has images and no text")
        raise FetchError(Reason.EMPTY, "the document is empty")
    return converted


@_with_reasons()
def first_sheet(body: bytes) -> list[list[str]]:
    """The rows of the first sheet that has anything in it."""
    document, _, restore = _read(body)
    tables = (block.table for block in document.blocks if block.table)
    if anydoc.format_from_bytes(body) != "xlsx":
        raise FetchError(Reason.DOCUMENT, "not a workbook")
    rows = next((table.grid for table in tables), [])
    cells = ([_plain(slot.cell.blocks) if slot.cell else "" for slot in row] for row in rows)
    return [[restore(cell).translate(_SHIFT_MARKS) for cell in row] for row in cells]


def _plain(blocks: list[anydoc.Block]) -> str:
    def words(inlines: list[anydoc.Inline] | None) -> str:
        return "".join(inline.text or words(inline.content) or " " for inline in inlines or ())

    return " ".join(words(block.content) for block in blocks).strip()


class _HtmlWriter:
    def __init__(self, document: anydoc.Document, restore: Callable[[str], str]) -> None:
        self._restore = restore
        self._note_numbers = {note.id: number for number, note in enumerate(document.notes, 1)}
        self.has_text = False

    def block(self, block: anydoc.Block) -> str:
        if block.list:
            return self._list(block.list)
        if block.table:
            return self._table(block.table)
        if block.blocks:
            return f"<blockquote>{self.blocks(block.blocks)}</blockquote>"
        if block.text:
            self.has_text = True
            is_math = block.kind == "math"
            return (
                f"<p>{escape(delimited(block.text))}</p>"
                if is_math
                else f"<pre>{escape(self._restore(block.text))}</pre>"
            )
        tag = f"h{block.level}" if block.level else "p"
        return f"<{tag}>{self._inlines(block.content)}</{tag}>"

    def blocks(self, blocks: list[anydoc.Block]) -> str:
        return "".join(map(self.block, blocks))

    def labelled(self, label: str, blocks: list[anydoc.Block]) -> str:
        """The label opens the first paragraph."""
        opening, _, rest = self.blocks(blocks).partition(">")
        return f"{opening}>{escape(label)} {rest}" if opening else ""

    def _list(self, listed: anydoc.List) -> str:
        items = listed.items
        if any(item.marker_label for item in items) and listed.marker != "bullet":
            return "".join(self.labelled(item.marker_label or "", item.blocks) for item in items)
        inner = "".join(f"<li>{self.blocks(item.blocks)}</li>" for item in items)
        if listed.marker == "bullet":
            return f"<ul>{inner}</ul>"
        return f"<ol start={listed.start} type={_LIST_TYPES.get(listed.marker, 1)}>{inner}</ol>"

    def _table(self, table: anydoc.Table) -> str:
        rows = [[cell for slot in row if (cell := slot.cell)] for row in table.grid]
        if table.kind == "layout":
            return "".join(self.blocks(cell.blocks) for row in rows for cell in row)
        parts = ["<table>"]
        for number, row in enumerate(rows):
            tag = "td" if number else "th"
            parts.append("<tr>")
            for cell in row:
                is_merged = cell.col_span * cell.row_span > 1
                spans = f" colspan={cell.col_span} rowspan={cell.row_span}" if is_merged else ""
                parts.append(f"<{tag}{spans}>{self.blocks(cell.blocks)}")
        return "".join(parts) + "</table>"

    def _inlines(self, inlines: list[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ()))

    def _inline(self, inline: anydoc.Inline) -> str:
        if text := self._restore(inline.text or ""):
            self.has_text |= not text.isspace()
            markup = escape(delimited(text) if inline.kind == "math" else text)
            style = inline.style
            for name, tag in _STYLE_TAGS.items() if style else ():
                markup = f"<{tag}>{markup}</{tag}>" if getattr(style, name) else markup
            return markup
        if inline.target:
            words = self._inlines(inline.content)
            is_outward = inline.target.kind != "anchor"
            return f'<a href="{escape(inline.target.value)}">{words}</a>' if is_outward else words
        if inline.note_id in self._note_numbers:
            return f"[{self._note_numbers[inline.note_id or '']}]"
        if inline.kind == "checkbox":
            return "☑" if inline.checked else "☐"
        return "<br>" if inline.kind == "line_break" else ""
