"""Judging stored pages again, by the current model and the user's marks."""

from dataclasses import replace
from itertools import chain

import numpy as np

from topic_crawler.extraction.result import LIST
from topic_crawler.ingest.verdicts import is_held, stored_advice, was_on_topic
from topic_crawler.rank.relevance import UNCHOSEN, logit
from topic_crawler.rank.snapshot import Fetched, ModelSnapshot
from topic_crawler.reasons import BY_CHOICE
from topic_crawler.state.current import CrawlState
from topic_crawler.store.batch import Batch
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store
from topic_crawler.topic.arrays import find
from topic_crawler.topic.kernel import fit_correction
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.weights import Values, sigmoid

_MAX_MARKS = 500  # that correct other pages; any earlier ones still hold for their own
_FARTHEST = 4.0  # log-odds; a mark against a surer verdict moves other pages no further
_STEP = 0.0001  # to which a relevance is rounded
_MIN_CHANGE = 0.05  # a change of relevance that search indexes follow


def _log_odds(
    store: Store, snapshot: ModelSnapshot, rows: list[PageRow], uses_lists: bool
) -> tuple[Texts, Values]:
    """Before the marks. For a page that the model learnt from, what it would have said without."""
    stored, graph = store.pages.features(row.number for row in rows), snapshot.graph
    profiles = [Profile.unpack(stored[row.number].profile) for row in rows]
    places, is_learnt = find(graph.numbers, np.array([row.number for row in rows]))
    prior = UNCHOSEN * np.array([row.imported for row in rows])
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
    if row.withheld is None or row.withheld in BY_CHOICE:
        reason = state.arguments.unwanted(row.lang, row.kind)
        row.withheld = reason and str(reason)
    if (row.relevant, row.withheld) != (old.relevant, old.withheld):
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
