"""An Office Open XML package: its limit, its properties, and mending what anydoc would misread."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any
from zipfile import ZipFile

from lxml import etree

from topic_crawler.extraction.documents import cell_dates
from topic_crawler.extraction.documents.conversion import shifted
from topic_crawler.extraction.documents.word_runs import Styles, mend_runs, styles_of
from topic_crawler.reasons import FetchError, Reason

MAX_XML = 30_000_000  # bytes, once unpacked
# Private characters that pass anydoc: round a date's number of days, and for an embedded body
_DATE, _BODY = "\U000f0004", "\U000f0005"
_DATE_CELL = re.compile(rf"{_DATE}(\d+\.\d+){_DATE}(\d+){_DATE}")
EMBEDDED_BODY = re.compile(rf"{_BODY}(\d+){_BODY}")
_FIRST_FREE_FORMAT = 1000
_MEDIA = re.compile(r"/(?:media|embeddings|fonts)/[^/]+$")
_DRAWING = re.compile(r"xl/drawings/drawing\d{1,2}\.xml")
_MISREAD_IN_WORD = re.compile(
    rb":(?:noBreakHyphen|vanish|vertAlign|sym|sdt|ruby|altChunk|[rp]Style)\b"
)
_SHIFTED = re.compile(rb'vertAlign |baseline="-?[1-9]')
_HIDDEN_SLIDE = re.compile(rb'<(?:\w+:)?sld [^>]*\bshow="(?:0|false)"')
_PARSER = etree.XMLParser(resolve_entities=False)


class Package:
    """Images and embedded files are never unpacked."""

    def __init__(self, body: bytes) -> None:
        archive = ZipFile(io.BytesIO(body))
        entries = [entry for entry in archive.infolist() if not _MEDIA.search(entry.filename)]
        if sum(entry.file_size for entry in entries) > MAX_XML:
            raise FetchError(Reason.TOO_LARGE, f"over {MAX_XML:,} bytes of XML")
        self.has_images = len(entries) < len(archive.infolist())
        self._parts = {entry.filename: archive.read(entry) for entry in entries}
        self._date_formats: list[str] = []
        self.embedded_bodies: list[bytes] = []

    def _elements(self, ending: str, tag: str) -> Iterator[Any]:
        for name, content in self._parts.items():
            if name.endswith(ending):
                yield from etree.fromstring(content, _PARSER).iter(f"{{*}}{tag}")

    def core_property(self, name: str) -> str:
        return next((node.text or "" for node in self._elements("docProps/core.xml", name)), "")

    def first_sheet(self) -> str:
        sheets = self._elements("xl/workbook.xml", "sheet")
        return next(
            (s.get("name", "") for s in sheets if s.get("state", "visible") == "visible"), ""
        )

    def text_boxes(self) -> list[str]:
        """The paragraphs that are drawn over a workbook's sheets."""
        drawings = [name for name in self._parts if _DRAWING.fullmatch(name)]
        paragraphs = (found for name in drawings for found in self._elements(name, "p"))
        texts = ("".join(t.text or "" for t in found.iter("{*}t")) for found in paragraphs)
        return list(dict.fromkeys(filter(None, texts)))

    def links(self) -> list[str]:
        relations = self._elements(".rels", "Relationship")
        return [r.get("Target", "") for r in relations if r.get("Type", "").endswith("/hyperlink")]

    def _targets(self, part: str) -> dict[str, str]:
        """The names of the parts that a part refers to, by the ids of its relationships."""
        folder, _, name = part.rpartition("/")
        relations = self._elements(f"{folder}/_rels/{name}.rels", "Relationship")
        return {
            r.get("Id"): posixpath.normpath(posixpath.join(folder, r.get("Target", ""))).lstrip("/")
            for r in relations
        }

    def mended(self) -> bytes:
        styles = styles_of(self._elements("word/styles.xml", "style"))
        with ZipFile(file := io.BytesIO(), "w") as archive:
            for name, content in self._parts.items():
                archive.writestr(name, self._mended_part(name, content, styles))
        return file.getvalue()

    def _mended_part(self, name: str, content: bytes, styles: Styles) -> bytes:
        mend: Callable[[Any], None]
        if not name.endswith(".xml") or b"<" not in content:
            return content
        if name == "xl/styles.xml":
            mend = self._mark_dates
        elif name == "ppt/presentation.xml":
            mend = self._drop_hidden_slides
        elif name.startswith("word/") and _MISREAD_IN_WORD.search(content):
            mend = partial(self._mend_word, name, styles)
        elif name.startswith(("xl/", "ppt/slides/")) and _SHIFTED.search(content):
            mend = _mark_shifts
        else:
            return content
        mend(root := etree.fromstring(content, _PARSER))
        return bytes(etree.tostring(root))

    def _mark_dates(self, styles: Any) -> None:
        """Gives date cells a format that shows their bare number, for `with_dates` to find."""
        space = styles.tag.removesuffix("styleSheet")
        if (formats := styles.find(f"{space}numFmts")) is None:
            styles.insert(0, formats := etree.Element(f"{space}numFmts"))
        codes = {str(number): code for number, code in cell_dates.BUILT_IN.items()}
        codes |= {own.get("numFmtId"): own.get("formatCode", "") for own in formats}
        replacements: dict[str, str] = {}
        for cell_format in styles.iter(f"{space}xf"):
            number = cell_format.get("numFmtId")
            if number not in replacements and cell_dates.is_date_format(codes.get(number, "")):
                place = len(self._date_formats)
                self._date_formats.append(codes[number])
                replacements[number] = str(_FIRST_FREE_FORMAT + place)
                marked = f'"{_DATE}"0.000000000"{_DATE}{place}{_DATE}";General'
                etree.SubElement(
                    formats, f"{space}numFmt", numFmtId=replacements[number], formatCode=marked
                )
            if number in replacements:
                cell_format.set("numFmtId", replacements[number])

    def with_dates(self, text: str) -> str:
        """For a text that anydoc has read from the mended package."""

        def as_shown(cell: re.Match[str]) -> str:
            try:
                code = self._date_formats[int(cell[2])]
                return cell_dates.shown(float(cell[1]), code, self._is_from_1904)
            except (OverflowError, IndexError):
                return cell[1]

        return _DATE_CELL.sub(as_shown, text) if _DATE in text else text

    @cached_property
    def _is_from_1904(self) -> bool:
        books = self._elements("xl/workbook.xml", "workbookPr")
        return any(book.get("date1904") in ("1", "true") for book in books)

    def _drop_hidden_slides(self, presentation: Any) -> None:
        targets = self._targets("ppt/presentation.xml")
        for slide in list(presentation.iter("{*}sldId")):
            content = self._parts.get(targets.get(_relationship(slide), ""), b"")
            if _HIDDEN_SLIDE.search(content):
                slide.getparent().remove(slide)

    def _mend_word(self, name: str, styles: Styles, root: Any) -> None:
        w = f"{{{etree.QName(root).namespace}}}"
        for chunk in list(root.iter(f"{w}altChunk")):
            part = self._targets(name).get(_relationship(chunk), "")
            chunk.clear()
            chunk.tag = f"{w}p"
            text = etree.SubElement(etree.SubElement(chunk, f"{w}r"), f"{w}t")
            text.text = f"{_BODY}{len(self.embedded_bodies)}{_BODY}"
            self.embedded_bodies.append(self._parts.get(part, b""))
        mend_runs(root, styles)


def _relationship(element: Any) -> str:
    return next((str(value) for name, value in element.items() if name.endswith("}id")), "")


def _mark_shifts(root: Any) -> None:
    """In the runs of a workbook's rich text, or of a slide."""
    for run in root.iter("{*}r"):
        if (properties := run.find("{*}rPr")) is None:
            continue
        alignment, baseline = properties.find("{*}vertAlign"), properties.get("baseline", "0")
        shift = "" if alignment is None else alignment.get("val")
        if baseline.strip("0.%"):
            shift = "subscript" if baseline.startswith("-") else "superscript"
        for text in run.iter("{*}t"):
            text.text = shifted(text.text or "", shift)
