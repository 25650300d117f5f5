"""Tells tables of data from tables that only lay a page out, and reads their grids."""

from dataclasses import dataclass, field

from topic_crawler.extraction.layout import CELLS, HEADINGS, Box, Layout

_NOT_IN_DATA = frozenset({"table", "pre", "form", "nav", "footer", *HEADINGS[:3]})
_BLOCKS_IN_A_CELL = 8
_WIDEST_SPAN = 50


@dataclass(slots=True)
class DataTable:
    """It holds `blocks[start:end]`, and each of its cells holds some of them."""

    start: int
    end: int
    rows: list[list[Box]] = field(default_factory=list)

    def grid(self) -> list[list[range]]:
        """The blocks of each cell. A cell that spans several is followed by empty ones."""
        grid: list[list[range]] = []
        covered_until: dict[int, int] = {}  # by column
        for number, cells in enumerate(self.rows):
            row: list[range] = []
            for cell in cells:
                while covered_until.get(len(row), 0) > number:
                    row.append(range(0))
                across, down = map(_span, cell.spans)
                covered_until |= dict.fromkeys(range(len(row), len(row) + across), number + down)
                row += [range(cell.start, cell.end), *[range(0)] * (across - 1)]
            grid.append(row)
        return grid


def _span(value: str | None) -> int:
    return min(max(int(value[:4]), 1), _WIDEST_SPAN) if value and value.isdecimal() else 1


def data_tables(layout: Layout) -> list[DataTable]:
    boxes, found = layout.boxes, []
    for number in [number for number, box in enumerate(boxes) if box.tag == "table"]:
        rows: list[list[Box]] = []
        inner = number + 1
        while inner < len(boxes) and (box := boxes[inner]).parent >= number:
            if box.tag in _NOT_IN_DATA or (
                box.tag in CELLS and box.end - box.start > _BLOCKS_IN_A_CELL
            ):
                rows = []
                break
            if box.tag == "tr":
                rows.append([])
            elif box.tag in CELLS and rows:
                rows[-1].append(box)
            inner += 1
        rows = [row for row in rows if row]
        if any(sum(cell.end > cell.start for cell in row) > 1 for row in rows):
            found.append(DataTable(rows[0][0].start, rows[-1][-1].end, rows))
    return found
