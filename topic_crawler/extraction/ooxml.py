"""An Office Open XML package: its limit, its properties, and mending what anydoc would misread."""

import io
import re
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from lxml import etree

from topic_crawler.reasons import FetchError, Reason

MAX_XML = 30_000_000  # bytes, once unpacked
# anydoc has no such styles, so raised and lowered runs pass it between private characters.
SHIFTS = {"superscript": "\U000f0000\U000f0001", "subscript": "\U000f0002\U000f0003"}
# Excel's own formats for dates and times in Chinese, Japanese and Korean, and their Western kin
EASTERN_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], 14) | {32: 20, 33: 21}
_MEDIA = re.compile(r"/(?:media|embeddings|fonts)/[^/]+$")
_DRAWING = re.compile(r"xl/drawings/drawing\d{1,2}\.xml")
_MISREAD_IN_WORD = re.compile(rb":(?:noBreakHyphen|vanish|vertAlign|sym|sdt)\b")
_FORMAT_USE = re.compile(rb'(<(?:\w+:)?xf [^>]*?numFmtId=")(\d{1,3})"')
_SYMBOL_FONT = dict(
    zip(
        "abgdezhqiklmnxprstufcywDSW\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xae\xac\xa5\xb7",
        "αβγδεζηθικλμνξπρστυφχψωΔΣΩ≤≥±×÷≠≈°→←∞•",
        strict=True,
    )
)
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

    def mended(self) -> bytes:
        with ZipFile(file := io.BytesIO(), "w") as archive:
            for name, content in self._parts.items():
                if name == "xl/styles.xml" and b"<" in content:
                    content = _with_western_dates(content)
                elif name.startswith("word/") and _MISREAD_IN_WORD.search(content):
                    content = _mended_word(content)
                archive.writestr(name, content)
        return file.getvalue()


def _with_western_dates(styles: bytes) -> bytes:
    defined = set(map(int, re.findall(rb'numFmt [^>]*?numFmtId="(\d{1,3})"', styles)))
    swaps = {old: new for old, new in EASTERN_FORMATS.items() if old not in defined}
    return _FORMAT_USE.sub(lambda use: b'%b%d"' % (use[1], swaps.get(n := int(use[2]), n)), styles)


def _mended_word(content: bytes) -> bytes:
    root = etree.fromstring(content, _PARSER)
    w = f"{{{etree.QName(root).namespace}}}"
    for node in list(root.iter(f"{w}noBreakHyphen", f"{w}sym")):
        sign = "-"
        if node.tag == f"{w}sym":
            code = chr(int(node.get(f"{w}char", "20"), 16) & 0xFF)
            sign = _SYMBOL_FONT.get(code, " ") if node.get(f"{w}font") == "Symbol" else " "
        node.tag, node.text = f"{w}t", sign
        node.attrib.clear()
    for run in list(root.iter(f"{w}r")):
        hidden, shift = (run.find(f"{w}rPr/{w}{name}") for name in ("vanish", "vertAlign"))
        if hidden is not None and hidden.get(f"{w}val") not in ("0", "false", "off"):
            etree.strip_elements(run, f"{w}t")
        elif shift is not None and (marks := SHIFTS.get(shift.get(f"{w}val"))):
            for text in run.iter(f"{w}t"):
                text.text = f"{marks[0]}{text.text or ''}{marks[1]}"
    # Content controls may stand round rows and cells too.
    etree.strip_elements(root, f"{w}sdtPr", f"{w}sdtEndPr")
    etree.strip_tags(root, f"{w}sdt", f"{w}sdtContent")
    return bytes(etree.tostring(root))
