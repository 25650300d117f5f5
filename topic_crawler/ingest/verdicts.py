"""Judging fetched pages in batches, which costs little more than judging one."""

import json
from collections.abc import Sequence

import numpy as np

from topic_crawler.extraction.result import LIST
from topic_crawler.frontier.scoring import LinkScorer
from topic_crawler.ingest.results import Parsed, Verdict
from topic_crawler.rank.ranker import feature_table
from topic_crawler.rank.relevance import logit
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
    shifts = advice(state, [page.lease.record for page in pages])
    shifts += snapshot.topic.corrections(scores.texts)
    relevances = sigmoid(scores.log_odds + shifts).round(4).tolist()
    promises = sigmoid(logit(scores.promise) + shifts)
    clearly_off, _ = doubtful_range(state)
    for place, (page, relevance) in enumerate(zip(pages, relevances, strict=True)):
        page.verdict = Verdict(
            relevance=relevance,
            relevant=relevance >= state.threshold,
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


def doubtful_range(state: CrawlState) -> tuple[float, float]:
    """Within this range of relevance, a later model may well reverse a page's verdict."""
    threshold = state.threshold
    if not threshold:
        return 0.0, 0.0
    if state.counters.judged_pages < SETTLED or not state.is_judged:
        return 0.0, 1.0
    odds = threshold / max(1 - threshold, 1e-9)
    return odds / (odds + _CLEAR_ODDS_RATIO), odds * _CLEAR_ODDS_RATIO / (
        odds * _CLEAR_ODDS_RATIO + 1
    )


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
