"""Tells tables of data from tables that only lay a page out, and reads their grids."""

from collections.abc import Set
from dataclasses import dataclass, field

from topic_crawler.extraction.layout import CELLS, HEADINGS, Box, Layout

_NOT_IN_DATA = frozenset({"table", "form", "nav", "footer", *HEADINGS[:3]})
_BLOCKS_IN_A_CELL = 8
_WIDEST_SPAN = 50


@dataclass(slots=True)
class DataTable:
    """It holds `blocks[start:end]`, and each of its cells holds some of them."""

    start: int
    end: int
    rows: list[list[Box]] = field(default_factory=list)

    def grid(self) -> list[list[Box | None]]:
        """A cell that spans several is followed by gaps."""
        grid: list[list[Box | None]] = []
        covered_until: dict[int, int] = {}  # by column
        for number, cells in enumerate(self.rows):
            row: list[Box | None] = []
            for cell in cells:
                while covered_until.get(len(row), 0) > number:
                    row.append(None)
                across, down = _span(cell.spans[0], _WIDEST_SPAN), _span(cell.spans[1], 9999)
                covered_until |= dict.fromkeys(range(len(row), len(row) + across), number + down)
                row += [cell, *[None] * (across - 1)]
            grid.append(row)
        return grid


def _span(value: str | None, most: int) -> int:
    return min(max(int(value[:4]), 1), most) if value and value.isdecimal() else 1


def data_tables(layout: Layout, within: Set[int] | None = None) -> list[DataTable]:
    """A table within a cell of one of them is a part of that cell.

    With `within`, it is only those that have no other blocks than these.
    """
    boxes, found = layout.boxes, list[DataTable]()
    for number in [number for number, box in enumerate(boxes) if box.tag == "table"]:
        if found and boxes[number].start < found[-1].end:
            continue
        span = range(boxes[number].start, boxes[number].end)
        if within is not None and not all(block in within for block in span):
            continue
        rows = _rows(boxes, number)
        if any(sum(cell.end > cell.start for cell in row) > 1 for row in rows):
            found.append(DataTable(rows[0][0].start, rows[-1][-1].end, rows))
    return found


def _rows(boxes: list[Box], table: int) -> list[list[Box]]:
    """None if it only lays a page out. Under a row of headings, cells may hold anything."""
    rows: list[list[Box]] = []
    cell, has_code = len(boxes), False
    for number in range(table + 1, len(boxes)):
        if (box := boxes[number]).parent < table:
            break
        is_crowded = box.tag in CELLS and box.end - box.start > _BLOCKS_IN_A_CELL
        if (box.tag in _NOT_IN_DATA or is_crowded) and not _is_headed(rows):
            return []
        has_code |= box.tag == "pre"
        if box.parent >= cell:
            continue
        cell = len(boxes)
        if box.tag == "tr":
            rows.append([])
        elif box.tag in CELLS and rows:
            rows[-1].append(box)
            cell = number
    rows = [row for row in rows if row]
    return [] if has_code and not _is_headed(rows) else rows


def _is_headed(rows: list[list[Box]]) -> bool:
    return len(rows) > 1 and len(rows[0]) > 1 and rows[0][1].tag == "th"
