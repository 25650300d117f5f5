"""How much a worker asks of its store at a time.

A call on a shared store takes its round trips however many rows it has, so there the calls are
fewer and larger.
"""

from dataclasses import dataclass

from topic_crawler.store.database import Database


@dataclass(frozen=True)
class Pace:
    """Sizes are in URLs or pages, and waits in seconds."""

    most_in_flight: int  # a lease is also open during the round trips
    most_ahead: int  # leases that are taken before Scrapy has room for them
    commit_size: int  # no URL is leased during a commit
    commit_wait: float  # a commit of ten pages costs about as much as three of one
    pooling_wait: float  # for other callers with the same question
    delivery_wait: float
    rescoring_step: int
    top_step: int  # the frontier's best lie scattered, and may each have to come from the disk
    judging_step: int


LOCAL = Pace(
    most_in_flight=72,
    most_ahead=0,
    commit_size=18,
    commit_wait=0.1,
    pooling_wait=0,
    delivery_wait=0.25,
    rescoring_step=500,
    top_step=200,
    judging_step=125,
)
SHARED = Pace(
    most_in_flight=144,
    most_ahead=12,
    commit_size=96,
    commit_wait=0.3,
    pooling_wait=0.005,
    delivery_wait=1.0,
    rescoring_step=2000,
    top_step=1000,
    judging_step=500,
)


def pace_of(database: Database) -> Pace:
    return SHARED if database.shared else LOCAL
