"""Comparing revisited pages with their stored versions, before they are committed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from topic_crawler import urls
from topic_crawler.extraction.markdown import from_text
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.fetch.lease import Lease
from topic_crawler.ingest.edits import (
    Difference,
    Version,
    difference_between,
    moved_links,
    reads_the_same,
)
from topic_crawler.ingest.results import FetchResult, Parsed
from topic_crawler.store.pages import Pages, unpack_response
from topic_crawler.store.records import Tier


@dataclass(frozen=True)
class Comparison:
    """Two visits to one page. It parses both responses, so a live crawl gives it to a child."""

    old: Version
    new: Version

    def difference(self) -> Difference | None:
        old, new = self.old.with_markdown(), self.new.with_markdown()
        if reads_the_same(new.page, old.page, old.page.text) and not moved_links(old, new):
            return None
        return difference_between(old, new)

    def without_responses(self) -> "Comparison":
        """One that parses nothing."""
        return Comparison(replace(self.old, response=None), replace(self.new, response=None))


def may_be_stored(results: Sequence[FetchResult]) -> list[Parsed]:
    """The revisits, and the pages that a redirect has led to."""
    pages = [result for result in results if isinstance(result, Parsed) and result.is_page]
    return [
        page
        for page in pages
        if page.lease.revisit or page.lease.record.tier == Tier.FREE or _is_redirected(page.lease)
    ]


def _is_redirected(lease: Lease) -> bool:
    return bool(lease.hops or lease.record.hops)


def comparisons(pages: Pages, again: Sequence[Parsed]) -> dict[Parsed, Comparison]:
    """For those of these pages that may differ from what is stored."""
    if not again:
        return {}
    rows = pages.by_ids({urls.identity(result.lease.url) for result in again})
    numbers = [row.number for row in rows.values()]
    texts, markdowns = pages.texts(numbers), pages.written_markdowns(numbers)
    blocks, found = pages.blocks(numbers), {}
    for result in again:
        if (row := rows.get(urls.identity(result.lease.url))) is None:
            continue
        content, text = result.content, texts[row.number]
        markdown = markdowns.get(row.number) or from_text(text)
        has_other_links = row.relevant and markdown != content.page.markdown
        if reads_the_same(content.page, row, text) and not has_other_links:
            continue
        stored = ExtractedPage(
            **row.metadata(), text=text, markdown=markdown, blocks=blocks.get(row.number, b"")
        )
        response = unpack_response(content.response) if content.response else None
        found[result] = Comparison(
            Version(stored, row.fetched_at, pages.response(row.number)),
            Version(content.page, result.fetched_at, response),
        )
    return found
