"""Judging pages in batches: those just fetched, and stored ones again by a new model or marks."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from topic_crawler.extraction.result import LIST
from topic_crawler.frontier.link_scores import link_features
from topic_crawler.ingest.parse_results import Verdict
from topic_crawler.ingest.results import Parsed
from topic_crawler.model.advisor_trust import page_shifts
from topic_crawler.model.arrays import find
from topic_crawler.model.kernel import fit_correction
from topic_crawler.model.profile import Profile, Texts
from topic_crawler.model.ranker import Ranker, feature_table
from topic_crawler.model.relevance import IMPORT_LOG_ODDS, logit
from topic_crawler.model.snapshot import Fetched, ModelSnapshot
from topic_crawler.model.weights import Values, sigmoid
from topic_crawler.reasons import BY_CHOICE
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.link_columns import LinkColumns
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import PageRow, UrlRecord
from topic_crawler.store.store import Store

SETTLED = 200  # pages, before which the model moves too much to act on
_CLEAR_ODDS_RATIO = 12.0  # times the odds of the threshold, or that fraction of them
_NEARLY_KEPT = 0.6  # of the threshold
_MAX_MARKS = 500  # that correct other pages; any earlier ones still hold for their own
_FARTHEST = 4.0  # log-odds; a mark against a surer verdict moves other pages no further
_STEP = 0.0001  # to which a relevance is rounded
_MIN_CHANGE = 0.05  # a change of relevance that search indexes follow


def _basis(state: CrawlState, record: UrlRecord) -> tuple[object, ...]:
    return *edition_of_verdicts(state), record.evidence, record.link_grade, record.page_grade


def edition_of_verdicts(state: CrawlState) -> tuple[float, ...]:
    """While this stays the same, so does every verdict."""
    counters = state.counters
    return counters.cycles, counters.setups, counters.trust, doubtful_range(state)[0]


def judge(state: CrawlState, results: Sequence[Parsed]) -> None:
    """Gives the verdict of the current model to each page that does not have it yet."""
    snapshot = state.snapshot
    pages = [
        result
        for result in results
        if result.is_page and result.verdict.basis != _basis(state, result.lease.record)
    ]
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
    log_odds = scores.log_odds + IMPORT_LOG_ODDS * np.array(
        [bool(p.lease.captured_at) for p in pages]
    )
    corrections = snapshot.topic.corrections(scores.texts)
    extracted = (page.content.page for page in pages)
    may_fit = [state.setup.required.is_met(page.title, page.text) for page in extracted]
    unmarked = (sigmoid(log_odds + advised) * may_fit).round(4).tolist()
    relevances = (sigmoid(log_odds + advised + corrections) * may_fit).round(4).tolist()
    link_relevances = sigmoid(logit(scores.link_relevance) + advised + corrections)
    clearly_off, _ = doubtful_range(state)
    nearly_kept = _NEARLY_KEPT * state.threshold if clearly_off else 0.0
    explanations = _explain_fetches(state, [page.lease.record for page in pages])
    for place, (page, relevance) in enumerate(zip(pages, relevances, strict=True)):
        why, signals = explanations.get(page.lease.record.id, ("{}", b""))
        unwanted = state.arguments.unwanted(page.content.page.lang, page.content.page.kind)
        has_pager = page.content.multipage.has_pager
        page.content.verdict = Verdict(
            relevance=relevance,
            relevant=relevance >= state.threshold,
            unmarked=None if unmarked[place] == relevance else unmarked[place],
            link_relevance=float(link_relevances[place]),
            siblings=float(scores.siblings[place]),
            named=float(scores.named[place]),
            may_be_kept=relevance >= clearly_off or has_pager,
            needs_markdown=not unwanted and (relevance >= nearly_kept or has_pager),
            unwanted=unwanted,
            why=why,
            signals=signals,
            basis=_basis(state, page.lease.record),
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


def _explain_fetches(
    state: CrawlState, records: Sequence[UrlRecord]
) -> dict[int, tuple[str, bytes]]:
    """By URL id, why each link was fetched: its score by signal as JSON, and its features."""
    linked = [record for record in records if record.evidence]
    if not (snapshot := state.snapshot) or not linked:
        return {}
    ranker = Ranker(state.arguments.strategy, state.arguments.without)
    links = link_features(ranker, state, LinkColumns.of(linked))
    shares, table = ranker.by_signal(snapshot, links), feature_table(links).astype("<f4")
    return {
        record.id: (
            json.dumps({"score": round(record.score - record.tier, 4)} | by_signal),
            features.tobytes(),
        )
        for record, by_signal, features in zip(linked, shares, table, strict=True)
    }


def _log_odds(
    store: Store, snapshot: ModelSnapshot, rows: list[PageRow], uses_lists: bool
) -> tuple[Texts, Values]:
    """Before the marks. For a page that the model learnt from, what it would have said without."""
    stored, graph = store.pages.features(row.number for row in rows), snapshot.graph
    profiles = [Profile.unpack(stored[row.number].profile) for row in rows]
    places, is_learnt = find(graph.numbers, np.array([row.number for row in rows]))
    prior = IMPORT_LOG_ODDS * np.array([row.imported for row in rows])
    if is_learnt.all():
        return Texts(profiles), graph.log_odds[places] + prior
    led = store.queue.known([features.via for features in stored.values()])
    pages = [
        Fetched(
            url=row.url,
            profile=profile,
            links=np.frombuffer(stored[row.number].links, "<i8"),
            entries=np.frombuffer(stored[row.number].entries, "<i8"),
            is_list=row.kind == LIST,
            evidence=led[stored[row.number].via].evidence,
        )
        for row, profile in zip(rows, profiles, strict=True)
    ]
    scores = snapshot.score(pages, uses_lists)
    return scores.texts, np.where(is_learnt, graph.log_odds[places], scores.log_odds) + prior


def with_marks(store: Store, state: CrawlState, snapshot: ModelSnapshot) -> ModelSnapshot:
    """The same model, corrected by the marks as they are now. So an undo is exact."""
    marks = dict(list(store.metadata.marks().items())[-_MAX_MARKS:])
    if not marks and not snapshot.topic.correction.any():
        return snapshot
    texts, margins = Texts([]), np.zeros(0)
    if rows := list(store.pages.by_number(marks).values()):
        texts, log_odds = _log_odds(store, snapshot, rows, state.uses_lists)
        threshold = logit(replace(state, snapshot=snapshot).threshold)
        margins = np.clip(log_odds - threshold, -_FARTHEST, _FARTHEST)
    labels = np.array([marks[row.number] for row in rows], dtype=float)
    correction = fit_correction(snapshot.topic, texts, margins, labels)
    return replace(snapshot, topic=replace(snapshot.topic, correction=correction))


def _by_model(
    store: Store, batch: Batch, state: CrawlState, rows: list[PageRow]
) -> list[tuple[float, float]]:
    """Each page's relevance without the marks, and the log-odds that they add to it."""
    snapshot, required = state.snapshot, state.setup.required
    assert snapshot is not None
    best = batch.numbered(row.cluster for row in rows)  # a copy goes by its cluster's best page
    later = store.pages.continuations(row.number for row in best)
    judged = best + batch.numbered(chain(*later.values()))
    numbers = [row.number for row in judged]
    texts, log_odds = _log_odds(store, snapshot, judged, state.uses_lists)
    relevances = sigmoid(log_odds + stored_advice(store.queue, state, judged))
    relevances[np.isin(numbers, snapshot.example_seeds)] = 1
    if required:
        stored = store.pages.texts(numbers)
        relevances *= [required.is_met(row.title, stored[row.number]) for row in judged]
    pairs = zip(
        relevances.round(4).tolist(), snapshot.topic.corrections(texts).tolist(), strict=True
    )
    alone = dict(zip(numbers, pairs, strict=True))
    # An article in parts is as relevant as the best of them.
    return [max(alone[n] for n in (row.number, *later.get(row.number, ()))) for row in best]


def _held_relevance(state: CrawlState, row: PageRow) -> float:
    """As it is stored. An earlier release's was on another scale, and is moved to its own side."""
    stored = row.relevance if row.unmarked is None else row.unmarked
    if was_on_topic(state, row):
        return max(stored, state.threshold)
    return min(stored, round(state.threshold - _STEP, 4))


def judge_again(store: Store, batch: Batch, state: CrawlState, rows: list[PageRow]) -> None:
    marks = store.metadata.marks()
    has_new_marks = state.counters.marks != state.counters.marks_applied
    for row, (unmarked, shift) in zip(rows, _by_model(store, batch, state, rows), strict=True):
        if is_steady := is_held(state, row, unmarked):
            unmarked = _held_relevance(state, row)
        if (mark := marks.get(row.number, marks.get(row.cluster))) is not None:
            relevance = float(mark)
        elif is_steady and not has_new_marks:
            relevance = row.relevance
        elif shift and unmarked:
            relevance = round(float(sigmoid(logit(unmarked) + shift)), 4)
        else:
            relevance = unmarked
        _save_verdict(store, batch, state, row, relevance, unmarked)


def _save_verdict(
    store: Store, batch: Batch, state: CrawlState, row: PageRow, relevance: float, unmarked: float
) -> None:
    old = replace(row)
    row.relevance, row.relevant = relevance, int(relevance >= state.threshold)
    row.unmarked = None if unmarked == relevance else unmarked
    if row.drop_reason is None or row.drop_reason in BY_CHOICE:
        reason = state.arguments.unwanted(row.lang, row.kind)
        row.drop_reason = reason and str(reason)
    if (row.relevant, row.drop_reason) != (old.relevant, old.drop_reason):
        row.updated_at = batch.now
        was_out_by_a_mark = not old.relevant and was_on_topic(state, old)
        if was_out_by_a_mark and (news_at := store.events.last_news(row.number)) is not None:
            batch.save_return(row, news_at)
        else:
            batch.save_page(row)
    elif abs(relevance - old.relevance) > _MIN_CHANGE:
        batch.save_page(row)
    elif (relevance, row.unmarked) != (old.relevance, old.unmarked):
        batch.save_relevance(row)
