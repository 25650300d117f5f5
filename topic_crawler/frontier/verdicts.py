"""Judging a batch of fetched pages at once, which costs little more than judging one."""

import json
from collections.abc import Sequence

import numpy as np

from topic_crawler.frontier.context import Context
from topic_crawler.frontier.visits import Verdict, Visit
from topic_crawler.rank.ranker import feature_table
from topic_crawler.topic.profile import Profile, Texts


def judge(context: Context, visits: Sequence[Visit]) -> None:
    """Gives each visit that read a page its verdict, once the topic is known."""
    read = [(visit, visit.reading) for visit in visits if visit.reading and visit.reading.profile]
    if not (knowledge := context.knowledge) or not read:
        return
    texts = Texts([Profile.unpack(reading.profile) for _, reading in read])
    children = [knowledge.graph.children(np.array(r.identities, dtype=np.int64)) for _, r in read]
    relevance = knowledge.relevance(texts, [visit.url for visit, _ in read], children).tolist()
    for (visit, _), own, siblings in zip(read, relevance, children, strict=True):
        visit.verdict = Verdict(own, siblings)

    if linked := [visit for visit, _ in read if visit.entry.evidence]:
        links = context.links(knowledge, [visit.entry for visit in linked])
        shares, table = context.ranker.by_signal(knowledge, links), feature_table(links)
        for visit, why, features in zip(linked, shares, table.astype("<f4"), strict=True):
            score = round(visit.entry.score - visit.entry.tier, 4)
            visit.verdict.why = json.dumps({"score": score} | why)
            visit.verdict.signals = features.tobytes()
