"""Judging stored pages again, by the current model and the user's marks."""

from dataclasses import replace
from itertools import chain

import numpy as np

from topic_crawler.extraction.result import LIST
from topic_crawler.ingest.verdicts import stored_advice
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
_MIN_CHANGE = 0.05  # a change of relevance that search indexes follow


def _log_odds(
    store: Store, snapshot: ModelSnapshot, rows: list[PageRow], uses_lists: bool
) -> tuple[Texts, Values]:
    """Before the marks. For a page that the model learnt from, what it would have said without."""
    stored, graph = store.pages.features(row.number for row in rows), snapshot.graph
    profiles = [Profile.unpack(stored[row.number].profile) for row in rows]
    places, is_learnt = find(graph.numbers, np.array([row.number for row in rows]))
    if is_learnt.all():
        return Texts(profiles), graph.log_odds[places]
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
    return scores.texts, np.where(is_learnt, graph.log_odds[places], scores.log_odds)


def with_marks(store: Store, snapshot: ModelSnapshot, uses_lists: bool) -> ModelSnapshot:
    """The same model, corrected by the marks as they are now. So an undo is exact."""
    marks = dict(list(store.metadata.marks().items())[-_MAX_MARKS:])
    if not marks and not snapshot.topic.correction.any():
        return snapshot
    rows = list(store.pages.by_number(marks).values())
    texts, log_odds = _log_odds(store, snapshot, rows, uses_lists) if rows else (Texts([]), None)
    labels = np.array([marks[row.number] for row in rows], dtype=float)
    correction = fit_correction(snapshot.topic, texts, np.asarray(log_odds), labels)
    return replace(snapshot, topic=replace(snapshot.topic, correction=correction))


def judge_again(store: Store, batch: Batch, state: CrawlState, rows: list[PageRow]) -> None:
    snapshot, threshold = state.snapshot, state.threshold
    assert snapshot is not None
    # A copy goes by the best page of its cluster, unless it has a mark of its own.
    best = batch.numbered(row.cluster for row in rows)
    later = store.pages.continuations(row.number for row in best)
    judged = best + batch.numbered(chain(*later.values()))
    texts, log_odds = _log_odds(store, snapshot, judged, state.uses_lists)
    log_odds += stored_advice(store.queue, state, judged) + snapshot.topic.corrections(texts)
    alone = dict(zip((row.number for row in judged), sigmoid(log_odds).tolist(), strict=True))
    # An article in parts is as relevant as the best of them.
    scores = [max(alone[n] for n in (row.number, *later.get(row.number, ()))) for row in best]
    known = dict.fromkeys(snapshot.example_seeds.tolist(), True) | store.metadata.marks()
    for row, score in zip(rows, scores, strict=True):
        relevance = round(float(known.get(row.number, known.get(row.cluster, score))), 4)
        relevant, withheld = int(relevance >= threshold), row.withheld
        if withheld is None or withheld in BY_CHOICE:
            reason = state.arguments.unwanted(row.lang, row.kind)
            withheld = reason and str(reason)
        has_flipped = (relevant, withheld) != (row.relevant, row.withheld)
        change = abs(relevance - row.relevance)
        batch.count_relevant(row.host, relevant - row.relevant)
        row.relevance, row.relevant, row.withheld = relevance, relevant, withheld
        if has_flipped:
            row.updated_at = batch.now
        if has_flipped or change > _MIN_CHANGE:
            batch.save_page(row)
        elif change:
            batch.save_relevance(row)
