"""Word, Excel and PowerPoint files (Office Open XML) as HTML."""

import io
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from html import escape
from typing import Any
from zipfile import ZipFile

from lxml import etree

from topic_crawler.extraction.documents import Converted
from topic_crawler.reasons import FetchError, Reason

MAX_XML = 30_000_000  # bytes, once unpacked
MAX_ROWS, MAX_COLUMNS = 200_000, 200  # rows in all sheets; further columns are left out
_HEADING_STYLE = re.compile(r"heading (\d)|title", re.I)
_IMAGE = re.compile(r"/media/[^/]+$")


def convert(body: bytes) -> Converted:
    try:
        package = _Package(body)
        converted = Converted(package.core_property("title"), package.core_property("created"))
        main = package.main_part()
        if main.startswith("xl/"):
            _add_sheets(body, converted)
        elif main.startswith("ppt/"):
            _add_slides(package, main, converted)
        elif main.startswith("word/"):
            _add_body(package, main, converted)
        else:
            raise FetchError(Reason.DOCUMENT, "not a Word, Excel or PowerPoint file")
        converted.links = package.links()
    except (FetchError, MemoryError):
        raise
    except Exception as error:  # each library has many ways to say that a file is damaged
        raise FetchError(Reason.DAMAGED, "not a whole office file") from error
    if not converted.size and any(map(_IMAGE.search, package.names)):
        raise FetchError(Reason.SCANNED, "it has images and no text")
    return converted


def _attribute(node: Any, name: str) -> str:
    """Whatever its namespace, which differs between the standard's two editions."""
    pairs = node.items() if node is not None else ()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), "")


class _Package:
    def __init__(self, body: bytes) -> None:
        self._zip = ZipFile(io.BytesIO(body))
        self.names = self._zip.namelist()
        parts = [
            entry for entry in self._zip.infolist() if entry.filename.endswith((".xml", ".rels"))
        ]
        if sum(part.file_size for part in parts) > MAX_XML:
            raise FetchError(Reason.TOO_LARGE, f"over {MAX_XML:,} bytes of XML")

    def xml(self, name: str) -> Any:
        """An empty element for a part that the package lacks."""
        if name not in self._zip.NameToInfo:
            return etree.Element("absent")
        return etree.fromstring(self._zip.read(name), etree.XMLParser(resolve_entities=False))

    def core_property(self, name: str) -> str:
        return self.xml("docProps/core.xml").findtext(f"{{*}}{name}") or ""

    def main_part(self) -> str:
        (part,) = [
            relation
            for relation in self.xml("_rels/.rels")
            if relation.get("Type").endswith("/officeDocument")
        ]
        return str(part.get("Target")).lstrip("/")

    def targets(self, part: str) -> dict[str, str]:
        """What a part refers to, by id."""
        folder, name = posixpath.split(part)
        return {
            relation.get("Id"): relation.get("Target")
            for relation in self.xml(f"{folder}/_rels/{name}.rels")
        }

    def links(self) -> list[str]:
        relations = (
            relation for name in self.names if name.endswith(".rels") for relation in self.xml(name)
        )
        return [
            relation.get("Target")
            for relation in relations
            if relation.get("Type", "").endswith("/hyperlink")
        ]


def _inline(paragraph: Any, targets: dict[str, str]) -> str:
    parts = []
    for node in paragraph.iter("{*}t", "{*}tab", "{*}br"):
        run = node.getparent()
        link = run.find("{*}rPr/{*}hlinkClick")
        target = targets.get(_attribute(run.getparent() if link is None else link, "id"))
        text = escape(node.text or " ")
        parts.append(f'<a href="{escape(target)}">{text}</a>' if target else text)
    return "".join(parts).strip()


def _table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield "<table>"
    yield from (f"<tr>{''.join(f'<td>{cell}' for cell in row)}" for row in rows)
    yield "</table>"


def _office_table(table: Any, targets: dict[str, str]) -> str:
    rows = (
        [
            " ".join(_inline(paragraph, targets) for paragraph in cell.iter("{*}p"))
            for cell in row.iterchildren("{*}tc")
        ]
        for row in table.iterchildren("{*}tr")
    )
    return "".join(_table(rows))


def _outermost(root: Any, *tags: str) -> Iterator[Any]:
    return (node for node in root.iter(*tags) if next(node.iterancestors(*tags), None) is None)


def _add_body(package: _Package, part: str, converted: Converted) -> None:
    targets, root = package.targets(part), package.xml(part)
    etree.strip_elements(root, "{*}Fallback", "{*}rt")  # copies of text boxes, and ruby readings
    styles = {
        _attribute(style, "styleId"): _attribute(style.find("{*}name"), "val")
        for style in package.xml("word/styles.xml").iter("{*}style")
    }
    notes = package.xml("word/footnotes.xml")
    for node in (*_outermost(root, "{*}p", "{*}tbl"), *notes.iter("{*}p")):
        if node.tag.endswith("}tbl"):
            converted.add(_office_table(node, targets))
        elif text := _inline(node, targets):
            style = styles.get(_attribute(node.find("{*}pPr/{*}pStyle"), "val"), "")
            is_item = node.find("{*}pPr/{*}numPr") is not None or style.startswith("List")
            tag = "li" if is_item else "p"
            if heading := _HEADING_STYLE.fullmatch(style):
                tag = f"h{min(max(int(heading[1] or 1), 1), 6)}"
            converted.add(f"<{tag}>{text}</{tag}>")


def _add_slides(package: _Package, part: str, converted: Converted) -> None:
    slides = package.targets(part)
    listed = (
        slides[_attribute(entry, "id")] for entry in package.xml(part).iterfind("{*}sldIdLst/*")
    )
    for name in dict.fromkeys(listed):
        name = posixpath.join("ppt", name).lstrip("/")
        targets = package.targets(name)
        for shape in _outermost(package.xml(name), "{*}sp", "{*}tbl"):
            placeholder = shape.find(".//{*}ph")
            role = "" if placeholder is None else placeholder.get("type", "body")
            if shape.tag.endswith("}tbl"):
                converted.add(_office_table(shape, targets))
            elif role not in ("sldNum", "ftr", "dt"):
                tag = {"ctrTitle": "h1", "title": "h2", "body": "li"}.get(role, "p")
                for text in filter(
                    None, (_inline(paragraph, targets) for paragraph in shape.iter("{*}p"))
                ):
                    converted.add(f"<{tag}>{text}</{tag}>")


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)


def read_sheets(body: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    """Each sheet's name and its rows, without the empty cells at their ends."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about features that do not bear on text
        book, left = (
            openpyxl.load_workbook(io.BytesIO(body), read_only=True, data_only=True),
            MAX_ROWS,
        )
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()
                rows = []
                for values in sheet.iter_rows(values_only=True):
                    if (left := left - 1) < 0:
                        raise FetchError(Reason.TOO_LARGE, f"more than {MAX_ROWS:,} rows")
                    row = list(map(_cell_text, values[:MAX_COLUMNS]))
                    while row and not row[-1]:
                        row.pop()
                    rows.append(row)
                yield sheet.title, rows


def _add_sheets(body: bytes, converted: Converted) -> None:
    for name, rows in read_sheets(body):
        if any(rows):
            converted.add(f"<h2>{escape(name)}</h2>")
            for markup in _table(map(escape, row) for row in rows if row):
                converted.add(markup)
