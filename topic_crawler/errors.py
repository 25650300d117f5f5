"""The one exception that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class CrawlError(Exception):
    """Something the user can put right. Its message is one sentence that names the cause."""


class Interrupted(CrawlError):
    """A signal ended a run that had not yet begun, or could not close its crawl."""


def unknown(kind: str, name: str, known: Iterable[str]) -> CrawlError:
    """The error for a misspelt name, with the nearest known one as a suggestion."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    advice = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(names)}."
    return CrawlError(f"Unknown {kind} '{name}': {advice}")
