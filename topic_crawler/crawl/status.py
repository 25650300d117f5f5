"""How a crawl stands, and the story of one URL, as plain data."""

import json
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from topic_crawler import urls
from topic_crawler.crawl.progress import activity_of, by_site, completeness
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.characters import fold
from topic_crawler.extraction.language.stems import stem
from topic_crawler.extraction.templates import templates_of
from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.ingest.advice import budget
from topic_crawler.model.explanation import learnt_words
from topic_crawler.page import timestamp
from topic_crawler.reasons import Reason, State
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.pages import KEPT, day_of, page_state
from topic_crawler.store.records import UNANSWERED, Host, Kind, UrlRecord
from topic_crawler.store.store import Store

GUESSED = (
    "That topic is a guess, as the seeds are lists of other pages. To give one, add keywords or "
    "about, or run `topic-crawler topic CRAWL --keywords ...`."
)
_LISTED = 10
_TOPIC_WORDS, _TELLING_PAGES = 12, 20
_SITES = 5
_CURVE_POINTS = 60


def about_whole(folders: Collection[str]) -> str:
    more = f" and {len(folders) - _SITES:,} more" * (len(folders) > _SITES)
    return f"Taken whole: {', '.join(sorted(folders)[:_SITES])}{more}"


def topic_words(store: Store, state: CrawlState) -> list[str]:
    """The topic's strongest words, as the user and the best pages spell them."""
    topic, snapshot = state.setup.topic, state.snapshot
    if snapshot is None:
        return []
    segmenter, graph = state.setup.segmenter(), snapshot.graph
    best = graph.numbers[np.argsort(-graph.relevance, kind="stable")[:_TELLING_PAGES]]
    rows = [row for row in store.pages.by_number(best.tolist()).values() if row.relevant]
    stored = store.pages.shown_texts(rows)
    texts = [segmenter.words(stored[row.number][:10_000], row.lang) for row in rows]
    texts += [words["text"].split()[:2000] for words in store.metadata.examples(True)[:30]]
    stated = topic.terms(segmenter)[: _TOPIC_WORDS // 2] if topic.keywords or topic.about else []
    texts = texts or [segmenter.words(" ".join(topic.terms(segmenter)))]
    titles = [segmenter.words(row.title, row.lang) for row in store.pages.shown(rows)]
    learnt = learnt_words(snapshot.topic, texts, titles)
    said = {stem(fold(word)) for term in stated for word in term.split()}
    return [*stated, *(word for word in learnt if stem(fold(word)) not in said)][:_TOPIC_WORDS]


def top_hubs(store: Store, state: CrawlState, limit: int) -> list[dict[str, Any]]:
    if state.snapshot is None:
        return []
    graph = state.snapshot.graph
    best = [
        place for place in np.argsort(-graph.hubs, kind="stable")[:limit] if graph.hubs[place] > 0
    ]
    stored = store.pages.by_number(graph.numbers[best].tolist()).values()
    rows = {row.number: row for row in store.pages.shown(stored)}
    return [
        {"url": row.url, "title": row.title, "score": round(float(graph.hubs[place]), 3)}
        for place in best
        if (row := rows.get(int(graph.numbers[place])))
    ]


def _top_authorities(store: Store, state: CrawlState) -> list[dict[str, Any]]:
    if (snapshot := state.snapshot) is None:
        return []
    scores = dict(
        zip(snapshot.authorities.tolist(), snapshot.authority_scores.tolist(), strict=True)
    )
    records, found = store.queue.known(scores), []
    for identity, score in scores.items():
        if score > 0 and (record := records.get(identity)):
            row = store.pages.by_id(identity)
            title = store.pages.shown([row])[0].title if row else record.anchors.partition("\n")[0]
            found.append({"url": record.url, "title": title, "score": round(score, 3)})
    return found


def _templates(store: Store, hosts: Sequence[Host]) -> list[dict[str, Any]]:
    """Those in use, with each host's commonest first."""
    packed, found = store.hosts.templates([host.id for host in hosts]), []
    for host in hosts:
        usable = [template for template in templates_of(packed[host.id]) if template.is_usable]
        counts = store.pages.count_by_template(host.id) if usable else {}
        found += [
            {
                "host": host.name,
                "example": template.example,
                "kind": template.kind,
                "pages": counts[template.id],
                "selector": template.selector,
                "patterns": template.patterns,
            }
            for template in sorted(usable, key=lambda t: -counts.get(t.id, 0))
            if template.id in counts
        ]
    return found


def _hosts(store: Store, limit: int) -> list[dict[str, Any]]:
    hosts = store.hosts.richest(limit)
    return [{"host": h.name, "pages": h.pages, "on_topic": h.relevant} for h in hosts]


def _paused(store: Store) -> list[dict[str, Any]]:
    hosts = store.hosts.paused()
    return [{"host": h.name, "reason": h.paused, "until": timestamp(h.next_at)} for h in hosts]


def _waiting(store: Store, state: CrawlState, links: list[UrlRecord]) -> list[dict[str, Any]]:
    signals = LinkScorer(store.pages, state.arguments).explain(state, links)
    return [
        {
            "url": link.url,
            "anchor": link.anchors.partition("\n")[0],
            "score": round(link.score - link.tier, 3),
            "signals": why,
        }
        for link, why in zip(links, signals, strict=True)
    ]


def part_of_list(
    store: Store, state: CrawlState, name: str, start: int, end: int
) -> list[dict[str, Any]]:
    """Rows of one of the lists of which `overview` may give only the first."""
    if name == "waiting":
        return _waiting(store, state, store.queue.best(end)[start:])
    lists: dict[str, Callable[[], list[dict[str, Any]]]] = {
        "sites": lambda: by_site(store),
        "hosts": lambda: _hosts(store, end),
        "paused": lambda: _paused(store),
        "failed": lambda: failed_urls(store, end),
        "templates": lambda: _templates(store, store.hosts.largest(sys.maxsize)),
        "hubs": lambda: top_hubs(store, state, end),
        "authorities": lambda: _top_authorities(store, state),
        "whole": lambda: [{"folder": folder} for folder in sorted(state.setup.whole_folders)],
    }
    if name not in lists:
        raise CrawlError(f"There is no list '{name}'.")
    return lists[name]()[start:end]


def failed_urls(store: Store, limit: int) -> list[dict[str, Any]]:
    return [{"url": record.url, "reason": record.reason} for record in store.queue.failed(limit)]


def _advisor(state: CrawlState) -> dict[str, Any] | None:
    counters = state.counters
    used = {"asked": counters.questions, "graded": counters.graded, "trust": state.trust}
    return used | {"budget": budget(state)} if state.arguments.advisor or used["asked"] else None


def overview(store: Store, state: CrawlState) -> dict[str, Any]:
    counters = state.counters
    states = dict.fromkeys((each.name.lower() for each in State), 0)
    reasons: list[dict[str, Any]] = []
    for url_state, reason, count in store.queue.tally():
        states[url_state.name.lower()] += count
        if reason:
            reasons.append({"state": url_state.name.lower(), "reason": reason, "count": count})
    if bad := counters.bad_links:
        reasons.append({"state": "skipped", "reason": str(Reason.BAD_LINK), "count": bad})
    activity = activity_of(store, state)
    pages, rate = counters.pages, store.pages.recent_rate(store.metadata.get("started_at") or 0)
    curve = store.pages.harvest_by_step(pages // _CURVE_POINTS + 1)
    found = np.cumsum([relevant for _, relevant in curve]).tolist()
    return {
        "crawl": store.db.location,
        "running": store.is_running(),
        "state": asdict(activity) | {"explanation": activity.explanation},
        "stopped": store.metadata.get("stopped"),
        "pages": pages,
        "on_topic": counters.relevant,
        "kept": store.pages.count(KEPT),
        "harvest": round(counters.relevant / pages, 4) if pages else 0.0,
        **completeness(store, state),
        "pages_per_second": round(rate, 2) * (activity.name == "running"),
        "threshold": round(state.threshold, 3),
        "topic": topic_words(store, state),
        "whole": sorted(state.setup.whole_folders),
        "topic_is_guessed": bool(state.snapshot and state.snapshot.is_guessed),
        "keywords": state.setup.topic.keywords,
        "about": state.setup.topic.about,
        "not_about": state.setup.topic.not_about,
        "advisor": _advisor(state),
        "blocked": [*state.arguments.blocked_domains, *state.setup.blocked],
        "failed": failed_urls(store, _LISTED),
        "states": states,
        "reasons": reasons,
        "curve": [
            {"pages": n, "on_topic": total} for (n, _), total in zip(curve, found, strict=True)
        ],
        "hosts": _hosts(store, _LISTED),
        "sites": by_site(store),
        "templates": _templates(store, store.hosts.largest(_SITES)),
        "paused": _paused(store),
        "hubs": top_hubs(store, state, _LISTED),
        "authorities": _top_authorities(store, state)[:_LISTED],
        "waiting": _waiting(store, state, store.queue.best(_LISTED)),
    }


def story(store: Store, state: CrawlState, url: str) -> dict[str, Any]:
    if (record := store.queue.get(urls.identity(url))) is None:
        raise CrawlError(f"The crawl has not met {url}.")
    parent = store.pages.by_number([record.parent or 0]).get(record.parent or 0)
    listing = store.queue.get(record.parent) if record.parent and not parent else None
    told: dict[str, Any] = {
        "url": record.url,
        "kind": Kind(record.kind).name.lower(),
        "state": State(record.state).name.lower(),
        "reason": record.reason,
        "depth": record.depth,
        "found_on": parent.url if parent else listing and listing.url,
        "found_in_listing": listing is not None,
        "anchors": record.anchors.splitlines(),
        "score": round(record.score - record.tier, 4) if record.evidence else None,
        "signals": LinkScorer(store.pages, state.arguments).explain(state, [record])[0],
        "grades": {
            kind: grade
            for kind, grade in (("link", record.link_grade), ("page", record.page_grade))
            if grade not in (None, UNANSWERED)
        },
        "fetches": [
            {"at": timestamp(at), "outcome": r, "detail": d}
            for at, r, d in store.queue.history(record.id)
        ],
        "page": None,
    }
    if row := store.pages.by_id(record.id):
        why = json.loads(store.pages.features([row.number])[row.number].why)
        revisit = store.queue.revisits([row.id]).get(row.id)
        cluster = [*store.pages.by_number([row.cluster]).values(), *store.pages.copies(row.cluster)]
        told |= {"score": why.pop("score", None), "signals": why}
        told["page"] = store.pages.publish([row])[0].as_dict() | {
            "number": row.number,
            "date": day_of(row).isoformat(),
            "mark": store.metadata.marks().get(row.number),
            "standing": str(page_state(row)),
            "copies": [copy.url for copy in cluster if copy.number != row.number],
            "next_revisit": revisit and timestamp(revisit.due),
        }
    return told
