"""Texts in a user's own files: a folder of HTML or text files, or JSON lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from topic_crawler.doctypes import type_by_content
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.extraction.standalone import is_markup, read_body
from topic_crawler.inputs.files import Warn, read_bytes, read_text, some
from topic_crawler.reasons import FetchError

_SLASHED = re.compile(r""""published\s*"\s*:\s*"\s*(\d\d?)\\?[/-](\d\d?)\\?[/-]\d{4}""", re.I)


def read_document(path: Path) -> ExtractedPage:
    """The page's `url` is the file's path."""
    body = read_bytes(path, "file")
    try:
        page = read_body(body, "")
    except FetchError as error:
        raise CrawlError(f"Cannot read {path}: {error}.") from error
    if not page.text:
        raise CrawlError(f"{path} has no text.")
    page.url, page.links = str(path), []
    page.title = page.title if type_by_content(body) or is_markup(body) else ""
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


def _order_of_dates(text: str) -> str:
    """Which of day and month comes first in dates such as 04/03/2024, if the file shows it."""
    pairs = [(int(one), int(other)) for one, other in _SLASHED.findall(text)]
    day_first, month_first = (any(pair[place] > 12 for pair in pairs) for place in (0, 1))
    return "" if day_first == month_first else "day" if day_first else "month"


def read_records(path: Path, warn: Warn) -> Iterator[ExtractedPage]:
    """JSON lines, or one JSON array, of objects with `text`. Bad ones are named and skipped."""
    text = read_text(path, "file")
    try:
        whole = json.loads(text)
        lines = [json.dumps(record) for record in (whole if isinstance(whole, list) else [whole])]
    except (ValueError, RecursionError):
        lines = text.split("\n")
    bad, undated, order = [], [], _order_of_dates(text)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = {name.strip().lower(): value for name, value in json.loads(line).items()}
            if not isinstance(record["text"], str):
                raise TypeError("text")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            bad.append(str(number))
            continue
        url, title, published, canonical, source = (
            str(record.get(name) or "")
            for name in ("url", "title", "published", "canonical", "source")
        )
        day_first, month_first = find_date(published), find_date(published, month_first=True)
        day = {"day": day_first, "month": month_first}.get(
            order, day_first if day_first == month_first else None
        )
        undated += [str(number)] * bool(published.strip() and not day)
        yield ExtractedPage(
            url or f"line {number}",
            title,
            text=record["text"],
            published=day,
            canonical=canonical or None,
            source=source or None,
        )
    if undated:
        warn(
            f"Cannot tell the published date on line{'s' * (len(undated) > 1)} {some(undated)} of "
            f"{path}: write dates as 2024-03-15."
        )
    if bad:
        warn(
            f"Skipped line{'s' * (len(bad) > 1)} {some(bad)} of {path}: "
            "not a JSON object with text."
        )
