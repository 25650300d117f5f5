"""Judging fetched pages in batches, which costs little more than judging one."""

import json
from collections.abc import Sequence

import numpy as np

from topic_crawler.extraction.result import LIST
from topic_crawler.frontier.scoring import LinkScorer
from topic_crawler.ingest.results import Parsed, Verdict
from topic_crawler.rank.ranker import feature_table
from topic_crawler.rank.relevance import UNCHOSEN, logit
from topic_crawler.rank.snapshot import Fetched
from topic_crawler.rank.trust import page_shifts
from topic_crawler.state.current import CrawlState
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import PageRow, UrlRecord
from topic_crawler.topic.profile import Profile
from topic_crawler.topic.weights import Values, sigmoid

SETTLED = 200  # pages, before which the model moves too much to act on
_CLEAR_ODDS_RATIO = 12.0  # times the odds of the threshold, or that fraction of them


def judge(state: CrawlState, results: Sequence[Parsed]) -> None:
    """Gives each page the verdict of the current model."""
    snapshot, pages = state.snapshot, [result for result in results if result.is_page]
    if not snapshot or not pages:
        return
    fetched = [
        Fetched(
            url=page.lease.url,
            profile=Profile.unpack(page.content.profile),
            links=np.array(page.content.identities, dtype=np.int64),
            entries=np.array(page.content.entries, dtype=np.int64),
            is_list=page.content.page.kind == LIST,
            evidence=page.lease.record.evidence,
        )
        for page in pages
    ]
    scores = snapshot.score(fetched, state.uses_lists)
    advised = advice(state, [page.lease.record for page in pages])
    log_odds = scores.log_odds + UNCHOSEN * np.array([bool(p.lease.captured_at) for p in pages])
    corrections = snapshot.topic.corrections(scores.texts)
    extracted = (page.content.page for page in pages)
    may_fit = [state.setup.required.is_met(page.title, page.text) for page in extracted]
    unmarked = (sigmoid(log_odds + advised) * may_fit).round(4).tolist()
    relevances = (sigmoid(log_odds + advised + corrections) * may_fit).round(4).tolist()
    promises = sigmoid(logit(scores.promise) + advised + corrections)
    clearly_off, _ = doubtful_range(state)
    for place, (page, relevance) in enumerate(zip(pages, relevances, strict=True)):
        page.verdict = Verdict(
            relevance=relevance,
            relevant=relevance >= state.threshold,
            unmarked=None if unmarked[place] == relevance else unmarked[place],
            promise=float(promises[place]),
            siblings=float(scores.siblings[place]),
            named=float(scores.named[place]),
            may_be_kept=relevance >= clearly_off or page.content.multipage.has_pager,
            unwanted=state.arguments.unwanted(page.content.page.lang, page.content.page.kind),
        )


def advice(state: CrawlState, records: Sequence[UrlRecord]) -> Values:
    """What the advisor adds to the log-odds of the pages at these URLs."""
    links = [record.link_grade for record in records]
    return page_shifts(links, [record.page_grade for record in records], state.trust)


def stored_advice(queue: Queue, state: CrawlState, rows: Sequence[PageRow]) -> Values:
    if not state.trust:
        return np.zeros(len(rows))
    records = queue.known([row.id for row in rows])
    return advice(state, [records[row.id] for row in rows])


def _near(threshold: float) -> tuple[float, float]:
    """Beyond this range, a relevance is clear evidence."""
    odds = threshold / max(1 - threshold, 1e-9)
    low, high = odds / _CLEAR_ODDS_RATIO, odds * _CLEAR_ODDS_RATIO
    return low / (1 + low), high / (1 + high)


def doubtful_range(state: CrawlState) -> tuple[float, float]:
    """Within this range of relevance, a later model may well reverse a new page's verdict."""
    is_young = state.counters.judged_pages < SETTLED or not state.is_judged
    return (0.0, 1.0) if is_young and state.threshold else _near(state.threshold)


def was_on_topic(state: CrawlState, row: PageRow) -> bool:
    """By its stored verdict, without the user's marks."""
    return bool(row.relevant) if row.unmarked is None else row.unmarked >= state.threshold


def is_held(state: CrawlState, row: PageRow, relevance: float) -> bool:
    """Whether a page keeps its verdict, though the model would now give it this relevance.

    Once anyone may have been told of a verdict, it takes clear evidence to reverse it.
    """
    counters = state.counters
    is_known = row.delivered or row.number <= counters.settled
    if not is_known or counters.voided > counters.marks_applied:
        return False
    low, high = _near(state.threshold)
    return relevance > low if was_on_topic(state, row) else relevance < high


def explain_fetches(
    scorer: LinkScorer, state: CrawlState, records: Sequence[UrlRecord]
) -> dict[int, tuple[str, bytes]]:
    """By URL id, why each link was fetched: its score by signal as JSON, and its features."""
    linked = [record for record in records if record.evidence]
    if not (snapshot := state.snapshot) or not linked:
        return {}
    links = scorer.links(state, linked)
    shares, table = scorer.ranker.by_signal(snapshot, links), feature_table(links).astype("<f4")
    return {
        record.id: (
            json.dumps({"score": round(record.score - record.tier, 4)} | by_signal),
            features.tobytes(),
        )
        for record, by_signal, features in zip(linked, shares, table, strict=True)
    }
