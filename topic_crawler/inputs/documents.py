"""Texts in a user's own files: a folder of HTML or text files, or JSON lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from topic_crawler.errors import CrawlError
from topic_crawler.extract.decoding import decode, is_binary
from topic_crawler.extract.html import ExtractedPage, parse
from topic_crawler.extract.metadata import find_date
from topic_crawler.inputs.files import Warn, read_bytes, read_text, some
from topic_crawler.reasons import FetchError

_MARKUP = re.compile(r"<(?:!doctype|html|head|body|p|div|h1|title|article)[\s>]", re.I)


def read_document(path: Path) -> ExtractedPage:
    """The page's `url` is the file's path."""
    body = read_bytes(path, "file")
    if is_binary(body):
        raise CrawlError(f"{path} is not text or HTML.")
    is_html = "htm" in path.suffix.lower() or _MARKUP.search(decode(body[:4096])[0])
    try:
        page = parse("http://file.invalid/", body, "text/html" if is_html else "text/plain")
    except FetchError as error:
        raise CrawlError(f"{path} has {error.detail}.") from error
    if not page.text:
        raise CrawlError(f"{path} has no text.")
    page.url, page.links = str(path), []
    page.title = page.title if is_html else ""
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
        warn(f"Skipped {some(bad)} in {folder}: empty, unreadable, or not text or HTML.")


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
