"""Dates and times as people type them, and as their files hold them."""

import re
import time
from datetime import UTC, date, datetime

from topic_crawler.arguments import seconds
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.dates import find_date

_LATEST = 1e11  # seconds; a larger number is in milliseconds


def read_date(text: str | None) -> date | None:
    if not text:
        return None
    if found := find_date(text):
        return date.fromisoformat(found)
    raise CrawlError(f"'{text}' is not a date: write it as 2024-01-31.")


def read_time(text: str) -> float:
    """An ISO time, local unless it says otherwise, or an age such as 7d, as seconds since 1970."""
    try:
        if re.fullmatch(r"[\d.]+ ?[smhd]", text.strip()):
            return time.time() - seconds(text)
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError, OSError) as error:
        raise CrawlError(
            f"'{text}' is not a time: write 2024-01-31, 2024-01-31T08:00Z or 7d."
        ) from error


def moment_of(value: object) -> float | None:
    """A stored time, as seconds since 1970. It is in UTC unless it says otherwise."""
    if isinstance(value, int | float):
        since = value / 1000 if value > _LATEST else value
        return since if 0 < since < _LATEST else None
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        since = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
    return since if 0 < since < _LATEST else None
