"""What the frontier hands out, and what comes back."""

from dataclasses import dataclass, field

from topic_crawler.frontier.reading import Reading
from topic_crawler.page import urls
from topic_crawler.reasons import Refusal
from topic_crawler.store.records import Entry, Kind, Revisit


def identity(url: str, kind: int) -> int:
    """An example has an id of its own, so that a link to the same URL is still followed."""
    return urls.number(f"example {urls.key(url)}") if kind >= Kind.POSITIVE else urls.identity(url)


@dataclass(slots=True)
class Verdict:
    """The defaults are for pages that come before the topic is known, and are judged then."""

    relevance: float = 1.0
    siblings: float = 1.0  # the mean relevance of the fetched pages that it links to
    why: str = "{}"  # see `Features`
    signals: bytes = b""


@dataclass(slots=True)
class Visit:
    """A lease on one URL. Whoever fetches it fills in one outcome, and hands it back."""

    entry: Entry
    revisit: Revisit | None = None
    # The outcomes. With none of them, a revisit found the page unchanged.
    reading: Reading | None = None
    refusal: Refusal | None = None
    moved_to: str | None = None  # a redirect that was not followed
    # What was learnt on the way
    hops: list[str] = field(default_factory=list)  # redirects followed; the last is the final URL
    crawl_delay: float | None = None
    sitemaps: list[str] = field(default_factory=list)
    rested: float = 0.0  # how long the host has been left alone, when the visit is handed back
    verdict: Verdict = field(default_factory=Verdict)
    copy_of: int | None = None
    compared_up_to: int | None = None  # the last page that `copy_of` was looked for in

    @property
    def url(self) -> str:
        return self.hops[-1] if self.hops else self.entry.url

    @property
    def is_chosen(self) -> bool:
        """Whether it is a seed, example or listing, which need not match the scope's pattern."""
        return self.entry.kind != Kind.PAGE
