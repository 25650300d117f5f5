"""Judging fetched pages in batches, which costs little more than judging one."""

import json
from collections.abc import Sequence

import numpy as np

from topic_crawler import urls
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.results import Parsed, Verdict
from topic_crawler.rank.ranker import feature_table
from topic_crawler.store.records import UrlRecord
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.weights import sigmoid

SETTLED = 200  # pages, before which the model moves too much to act on
_CLEAR = 12.0  # times the odds of the threshold, or that fraction of them


def judge(context: Context, results: Sequence[Parsed]) -> None:
    """Gives each page the verdict of the current model, unless it has that one already."""
    cycle, snapshot = context.cycle, context.snapshot
    pages = [result for result in results if result.is_page and result.verdict.cycle != cycle]
    if not snapshot or not pages:
        return
    texts = Texts([Profile.unpack(page.content.profile) for page in pages])
    links = [np.array(page.content.identities, dtype=np.int64) for page in pages]
    children = list(map(snapshot.graph.children, links))
    addresses = [page.lease.url for page in pages]
    log_odds = snapshot.log_odds(texts, addresses, list(map(urls.identity, addresses)), children)
    log_odds += context.advice([page.lease.record for page in pages])
    scores = sigmoid(log_odds + snapshot.topic.corrections(texts)).round(4).tolist()
    threshold, (clearly_off, clearly_on) = context.threshold, doubtful_range(context)
    for page, relevance, siblings in zip(pages, scores, children, strict=True):
        page.verdict = Verdict(
            relevance=relevance,
            relevant=relevance >= threshold,
            siblings=siblings,
            is_firm=not (clearly_off <= relevance < clearly_on or page.content.series.has_pager),
            unwanted=context.arguments.unwanted(page.content.page.lang, page.content.page.kind),
            cycle=cycle,
        )


def doubtful_range(context: Context) -> tuple[float, float]:
    """Within this range of relevance, a later model may well reverse a page's verdict."""
    threshold = context.threshold
    if not threshold:
        return 0.0, 0.0
    if context.counters["judged_pages"] < SETTLED or not context.is_judged:
        return 0.0, 1.0
    odds = threshold / max(1 - threshold, 1e-9)
    return odds / (odds + _CLEAR), odds * _CLEAR / (odds * _CLEAR + 1)


def explain_fetches(context: Context, records: Sequence[UrlRecord]) -> dict[int, tuple[str, bytes]]:
    """By URL id, why each link was fetched: its score by signal as JSON, and its features."""
    linked = [record for record in records if record.evidence]
    if not (snapshot := context.snapshot) or not linked:
        return {}
    links = context.links(snapshot, linked)
    shares, table = context.ranker.by_signal(snapshot, links), feature_table(links).astype("<f4")
    return {
        record.id: (
            json.dumps({"score": round(record.score - record.tier, 4)} | by_signal),
            features.tobytes(),
        )
        for record, by_signal, features in zip(linked, shares, table, strict=True)
    }
