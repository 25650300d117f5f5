"""Joining the stored pages of an article that runs over several."""

from topic_crawler.parsing.multipage import Multipage
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.records import MultipageRow, PageRow


def join(batch: Batch, row: PageRow, multipage: Multipage) -> None:
    """Withholds all but the article's first page, which is given out with their text."""
    part = MultipageRow(row.number, multipage.article, multipage.place, int(multipage.has_pager))
    members = sorted(batch.join_multipage(part), key=lambda member: member.place)
    if len(members) < 2 or not any(member.has_pager for member in members):
        return
    pages = batch.numbered(member.number for member in members)
    pages = [
        page for page in pages if not page.is_duplicate and page.withheld in (None, Reason.PART)
    ]
    for place, page in enumerate(pages):
        if not place or not page.withheld:
            page.withheld, page.changed_at = str(Reason.PART) if place else None, batch.now
            batch.save_page(page)
