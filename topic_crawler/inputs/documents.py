"""Texts in a user's own files: a folder of HTML or text files, or JSON lines."""

import json
from collections.abc import Iterator
from pathlib import Path

from topic_crawler.errors import CrawlError
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.documents import is_document
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.extraction.standalone import is_markup, read_body
from topic_crawler.inputs.files import Warn, read_bytes, read_text, some
from topic_crawler.reasons import FetchError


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
    page.title = page.title if is_document(body) or is_markup(body) else ""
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


def read_records(path: Path, warn: Warn) -> Iterator[ExtractedPage]:
    """JSON lines, or one JSON array, of objects with `text`. Bad ones are named and skipped."""
    text = read_text(path, "file")
    try:
        whole = json.loads(text)
        lines = [json.dumps(record) for record in (whole if isinstance(whole, list) else [whole])]
    except (ValueError, RecursionError):
        lines = text.split("\n")
    bad = []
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
        yield ExtractedPage(
            url or f"line {number}",
            title,
            record["text"],
            published=find_date(published),
            canonical=canonical or None,
            source=source or None,
        )
    if bad:
        warn(
            f"Skipped line{'s' * (len(bad) > 1)} {some(bad)} of {path}: "
            "not a JSON object with text."
        )
