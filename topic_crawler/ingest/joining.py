"""Joining the stored pages of an article that runs over several."""

from topic_crawler.extraction.multipage import Multipage
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.records import MultipageRow, PageRow


def join(batch: Batch, row: PageRow, multipage: Multipage) -> None:
    part = MultipageRow(row.number, multipage.article, multipage.place, int(multipage.has_pager))
    batch.save_multipage(part)
    rejoin(batch, multipage.article)


def join_if_new(batch: Batch, row: PageRow, multipage: Multipage) -> None:
    if all(part.number != row.number for part in batch.multipage(multipage.article)):
        join(batch, row, multipage)


def rejoin(batch: Batch, article: int | None) -> None:
    """Withholds all but an article's first live page, which is given out with their text.

    The article is as relevant as its best part.
    """
    members = sorted(batch.multipage(article), key=lambda part: part.place) if article else []
    if len(members) < 2 or not any(member.has_pager for member in members):
        return
    pages = batch.numbered(member.number for member in members)
    pages = [
        page for page in pages if not page.is_duplicate and page.drop_reason in (None, Reason.PART)
    ]
    if not pages:
        return
    first, best = pages[0], max(pages, key=lambda page: page.relevance)
    first.relevance, first.relevant, first.unmarked = best.relevance, best.relevant, best.unmarked
    for page in pages:
        if page is first or not page.drop_reason:
            page.drop_reason = None if page is first else str(Reason.PART)
            page.updated_at = batch.now
            page.note_new_version()
            batch.save_page(page)


def first_page(batch: Batch, row: PageRow, article: int) -> PageRow:
    """The page that is given out with this one's text."""
    members = sorted(batch.multipage(article), key=lambda part: part.place) if article else []
    pages = (
        batch.numbered(part.number for part in members) if row.drop_reason == Reason.PART else []
    )
    return next((page for page in pages if not page.drop_reason and not page.is_duplicate), row)
