"""Which copies of a cluster stay."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from topic_crawler import urls


@dataclass(frozen=True, slots=True)
class Copy:
    """What a keep policy knows of one page of a cluster."""

    number: int  # in the order crawled
    url: str
    canonical: str | None = None
    published: str | None = None
    source: str | None = None
    site_strength: float = 0.0


def _key(url: str | None) -> str | None:
    resolved = urls.resolve(url) if url else None
    return urls.key(resolved) if resolved else url


def _originality(copies: Sequence[Copy]) -> Callable[[Copy], tuple[bool, bool, str, bool, bool]]:
    """A canonical link decides, then the date, then who credits whom."""
    named = {_key(c.canonical) for c in copies if c.canonical and _key(c.canonical) != _key(c.url)}
    credited = {copy.source.lower() for copy in copies if copy.source}

    def rank(copy: Copy) -> tuple[bool, bool, str, bool, bool]:
        key = _key(copy.url) or ""
        defers = bool(copy.canonical) and _key(copy.canonical) != key
        is_credited = any(name in key.partition("/")[0] for name in credited)
        return (
            key not in named,
            defers,
            copy.published or "9999",
            not is_credited,
            bool(copy.source),
        )

    return rank


def in_order(copies: Sequence[Copy], policy: str) -> list[Copy]:
    """The copies, best first, by the policy `first`, `original` or `site`."""
    crawled = sorted(copies, key=lambda copy: copy.number)
    if policy == "original":
        return sorted(crawled, key=_originality(copies))
    if policy == "site":
        return sorted(crawled, key=lambda copy: -copy.site_strength)
    return crawled
