"""Judging fetched pages in batches, which costs little more than judging one."""

import json
from collections.abc import Sequence

import numpy as np

from topic_crawler.frontier.context import Context
from topic_crawler.frontier.results import Parsed, Verdict
from topic_crawler.rank.ranker import feature_table
from topic_crawler.store.records import Kind, UrlRecord
from topic_crawler.topic.profile import Profile, Texts


def judge(context: Context, results: Sequence[Parsed]) -> None:
    """Gives each page the verdict of the current model, unless it has that one already."""
    cycle, snapshot = context.cycle, context.snapshot
    pages = [result for result in results if result.is_page and result.verdict.cycle != cycle]
    if not snapshot or not pages:
        return
    texts = Texts([Profile.unpack(page.content.profile) for page in pages])
    links = [np.array(page.content.identities, dtype=np.int64) for page in pages]
    children = list(map(snapshot.graph.children, links))
    scores = snapshot.relevance(texts, [page.lease.url for page in pages], children).tolist()
    for page, relevance, siblings in zip(pages, scores, children, strict=True):
        if page.lease.record.kind == Kind.SEED and snapshot.topic.setting == "examples":
            relevance = 1.0
        page.verdict = Verdict(relevance, relevance >= context.threshold, siblings, True, cycle)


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
