"""Texts in a user's own files: a folder of HTML or text files, or JSON lines."""

from collections.abc import Iterator
from pathlib import Path

from topic_crawler.errors import CrawlError
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.extraction.standalone import NOWHERE, guess_type
from topic_crawler.inputs.captures import Skipped
from topic_crawler.inputs.datasets import read_rows
from topic_crawler.inputs.files import Warn, opened, read_bytes, some
from topic_crawler.inputs.packed import Format
from topic_crawler.reasons import FetchError


def read_document(path: Path) -> ExtractedPage:
    """The page's `url` is the file's path."""
    body = read_bytes(path, "file")
    stated = guess_type(body)
    try:
        page = parse(NOWHERE, body, {"content-type": stated})
    except FetchError as error:
        raise CrawlError(f"Cannot read {path}: {error}.") from error
    if not page.text:
        raise CrawlError(f"{path} has no text.")
    page.url, page.links = str(path), []
    page.title = "" if stated == "text/plain" else page.title
    return page


def read_folder(folder: Path, warn: Warn) -> Iterator[ExtractedPage]:
    """Every file in and under it, but hidden ones. Bad files are named together, and skipped."""
    bad = []
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts):
            try:
                yield read_document(path)
            except CrawlError:
                bad.append(str(path.relative_to(folder)))
    if bad:
        warn(f"Skipped {some(bad)} in {folder}: empty, unreadable, or not a page or a document.")


def _listed(places: list[str]) -> str:
    """
    >>> _listed(["line 2", "line 7"])
    'lines 2, 7'
    """
    unit = places[0].partition(" ")[0]
    return f"{unit}{'s' * (len(places) > 1)} {some([p.removeprefix(f'{unit} ') for p in places])}"


def read_records(path: Path, warn: Warn) -> Iterator[ExtractedPage]:
    """JSON lines, a JSON array or a Parquet table. Bad records are named and skipped."""
    bad, undated = [], []
    with opened(path, "file", takes=[Format.JSON, Format.PARQUET]) as file:
        for row in read_rows(file):
            if isinstance(row, Skipped) or not row.string("text"):
                bad.append(row.name if isinstance(row, Skipped) else row.place)
                continue
            undated += [row.place] * bool(row.string("published").strip() and not row.published)
            yield ExtractedPage(
                row.string("url") or row.place,
                row.string("title"),
                text=row.string("text"),
                published=row.published,
                canonical=row.string("canonical") or None,
                source=row.string("source") or None,
            )
    if undated:
        warn(
            f"Cannot tell the published date on {_listed(undated)} of {path}: "
            "write dates as 2024-03-15."
        )
    if bad:
        warn(f"Skipped {_listed(bad)} of {path}: not a JSON object with text.")
