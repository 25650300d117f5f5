"""The numbers that a store keeps about its crawl."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from topic_crawler.store.database import Row

SELECT = "SELECT name, value FROM counters WHERE name > ''"


@dataclass(frozen=True, slots=True)
class Counters:
    """Each is a row of the table `counters`, under the same name."""

    pages: int = 0
    imported: int = 0  # those of the pages that were not fetched
    relevant: int = 0  # without the lists that are left out
    numbers: int = 0  # the last page number that was drawn
    found: int = 0  # URLs
    waiting: int = 0
    bad_links: int = 0
    scripted_lists: int = 0  # pages on which a script writes links
    reserve: int = 0  # sitemaps and feeds that wait for their turn
    listing_cost: int = 0  # of those that were read, in requests
    active_at: int = 0  # the time of the latest commit
    # How often each of these has changed
    revision: int = 0  # anything that a search index follows
    rewrites: int = 0  # a stored text
    setups: int = 0
    given: int = 0  # the topic
    marks: int = 0  # the marks, or anything else that voids the stored verdicts
    cycles: int = 0  # the model
    # How far learning has come
    given_learnt: int = 0
    marks_applied: int = 0
    judged_pages: int = 0  # `pages` at the last pass over all of them
    judged_edition: int = 0
    settled: int = 0  # pages up to this number have been reported by a run that ended
    voided: int = 0  # no verdict is held until `marks_applied` has reached this
    next_cycle: int = 0  # in pages
    learning_until: int = 0  # the time until which one worker has the right to learn
    signals_after: int = 0  # pages up to this number were fetched by another topic or model
    stale_scores: int = 0  # 1 if the model changed where its strategy could not be loaded
    # The advisor
    questions: int = 0
    graded: int = 0
    trust: int = 0  # in thousandths


def by_name(rows: Iterable[Row]) -> dict[str, int]:
    """Every counter's value, from the rows of `SELECT`."""
    stored: dict[str, int] = dict(rows)
    return {field.name: stored.get(field.name, 0) for field in fields(Counters)}
