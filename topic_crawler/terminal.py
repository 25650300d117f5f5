"""Printing for people. Crawled text stays text: control characters never reach a terminal."""

import io
import re
import sys
import time
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PASSWORD = re.compile(
    r"((?:postgres|postgresql|https?)://[^:/@\s]*):(?!\d+[/\s])\S*@|(password=)[^&\s]*"
)
_LOG_LINE = 60.0  # seconds


def prepare() -> None:
    """Lets a terminal with a narrow encoding show `?` for what it lacks, instead of crashing."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def plain(text: object) -> str:
    return _CONTROL.sub("", str(text))


def show(text: object = "") -> None:
    """A result, on standard output."""
    print(plain(text))


def say(text: object = "") -> None:
    """A remark or an error, on standard error. Passwords in URLs are left out."""
    hidden = _PASSWORD.sub(
        lambda found: f"{found[1]}@" if found[1] else f"{found[2]}...", plain(text)
    )
    print(hidden, file=sys.stderr, flush=True)


class ProgressLine:
    """One line that redraws itself on a terminal, and a line a minute in a log."""

    def __init__(self) -> None:
        self._is_live, self._logged = sys.stderr.isatty(), time.monotonic()

    def show(self, text: str) -> None:
        if self._is_live:
            print(f"\r{plain(text):79.79}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() > self._logged + _LOG_LINE:
            self._logged = time.monotonic()
            say(text)

    def clear(self) -> None:
        if self._is_live:
            print(f"\r{' ' * 79}\r", end="", file=sys.stderr)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, with numbers to the right. Chinese characters count as two cells."""
    from rich.cells import cell_len

    body = [[" ".join(plain(cell).split()) for cell in row] for row in rows]
    columns = list(zip(header, *body, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    numeric = [
        all(re.fullmatch(r"[-+\d.,%±* ]*", cell) for cell in column[1:]) for column in columns
    ]

    def line(cells: Sequence[str]) -> str:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        padded = (
            g + c if right else c + g for c, g, right in zip(cells, gaps, numeric, strict=True)
        )
        return "  ".join(padded).rstrip()

    return "\n".join(map(line, [header, *body]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    """
    >>> duration(40), duration(1000), duration(100_000)
    ('40 seconds', '17 minutes', '28 hours')
    """
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")
