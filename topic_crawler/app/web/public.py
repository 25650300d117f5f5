"""What anyone may ask of the site: search, suggestions and what is new."""

import math
import re
from dataclasses import asdict, dataclass, replace
from xml.etree.ElementTree import tostring

from flask import Response, request

from topic_crawler.app.web.guard import Guard
from topic_crawler.app.web.parameters import DEEPEST, Json, number
from topic_crawler.collection.changes import GONE, Change, Entry, atom_feed, element, latest_changes
from topic_crawler.collection.filters import EVERY_VALUE, USUAL_VALUES, Filters
from topic_crawler.collection.query import parse_query
from topic_crawler.collection.search import Hit, Search
from topic_crawler.page import page_id, timestamp
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.events import Removals
from topic_crawler.store.store import Store

_IN_A_TITLE, _IN_A_FEED = 4, 50
_LONGEST_TITLE = 80
_PATH = re.compile(r"(?:/[\w.~-]+)*")


@dataclass(frozen=True)
class SiteTitle:
    """What the owner tells readers. What is left empty comes from the topic."""

    title: str = ""
    description: str = ""


def site_address() -> str:
    """As the reader sees it, if a proxy says so."""
    scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
    prefix = request.headers.get("X-Forwarded-Prefix", "").rstrip("/")
    return f"{scheme}://{request.host}{prefix if _PATH.fullmatch(prefix) else ''}/"


class PublicViews:
    """They give no more of a page's text than a snippet."""

    def __init__(
        self, store: Store, tracker: StateTracker, guard: Guard, site_title: SiteTitle
    ) -> None:
        self._store, self._tracker, self._guard, self._site_title = (
            store,
            tracker,
            guard,
            site_title,
        )
        self.index = Search(store, tracker.latest().setup)

    def site_title(self) -> Json:
        topic = self._tracker.latest().setup.topic
        keywords = [word for word in topic.keywords if not word.startswith("-")]
        from_topic = " · ".join(keywords[:_IN_A_TITLE]) or topic.about[:_LONGEST_TITLE]
        title = self._site_title.title or from_topic or "topic-crawler"
        description = self._site_title.description or topic.about * (topic.about != title)
        return {"title": title, "description": description, "subjects": keywords}

    def _filters(self) -> Filters:
        wants_all = bool(request.args.get("all")) and self._guard.is_trusted(request)
        return replace(Filters.read(request.args), off_topic_too=wants_all)

    def search(self) -> Json:
        self.index.catch_up()
        text, filters = request.args.get("q", ""), self._filters()
        results = self.index.find(
            text,
            filters,
            limit=number("limit", 10, 100),
            offset=number("offset", 0, 100_000),
            facet_values=EVERY_VALUE if request.args.get("all_facets") else USUAL_VALUES,
            sort=request.args.get("sort") or "relevance",
            as_typed=bool(request.args.get("exact")),
        )
        query = parse_query(text, self.index.segmenter)
        days = {"after": filters.after, "before": filters.before}
        answer = asdict(results) | {"typed": query.filters, "words": query.rest}
        answer["between"] = {name: day and day.isoformat() for name, day in days.items()}
        if (results.corrected or not results.total) and self._guard.is_trusted(request):
            answer["off_topic"] = self.index.off_topic_total(text, filters)
        return answer

    def found_numbers(self, sort: str = "") -> list[int]:
        self.index.catch_up()
        return self.index.numbers(
            request.args.get("q", ""),
            self._filters(),
            sort or request.args.get("sort") or "relevance",
            as_typed=bool(request.args.get("exact")),
        )

    def suggest(self) -> Json:
        self.index.catch_up()
        return {"suggestions": self.index.interpreter.suggestions(request.args.get("q", ""))}

    def _latest(
        self, limit: int, offset: int, removals: Removals
    ) -> tuple[list[tuple[Change, Hit | None]], int]:
        """Some changes, and how many there are in all. A page that has left has no hit."""
        self.index.catch_up()
        is_narrowed = request.args.get("q") or self._filters() != Filters()
        among = set(self.found_numbers("added")) if is_narrowed else None
        numbers, total = self._store.events.latest_pages(limit, offset, among, removals)
        changes = latest_changes(self._store, numbers)
        kept = [change.row.number for change in changes if change.what != GONE]
        hits = {hit.id: hit for hit in self.index.show(kept, request.args.get("q", ""))}
        found = [(change, hits.get(page_id(change.row.id))) for change in changes]
        return [(change, hit) for change, hit in found if hit or change.what == GONE], total

    def new(self) -> Json:
        """Readers are not told of the pages that the owner, or the owner's code, has put out."""
        is_owner = self._guard.is_trusted(request)
        removals = Removals.ALL if is_owner else Removals.GONE
        latest, total = self._latest(
            number("limit", _IN_A_FEED, 100),
            number("offset", 0, DEEPEST),
            removals if request.args.get("gone") else Removals.NONE,
        )
        hits = []
        for change, hit in latest:
            left = {"url": change.row.url, "title": change.row.title, "reason": change.reason}
            edit = {"removed": change.removed, "added": change.added, "edited": change.facts}
            told = {"change": change.what, "at": timestamp(change.at)}
            hits.append((asdict(hit) if hit else left) | told | (edit if is_owner else {}))
        return {"hits": hits, "total": total}

    def feed(self) -> Response:
        """A paged feed, as in section 3 of RFC 5005."""
        site_title, text, address = self.site_title(), request.args.get("q", ""), site_address()
        page = max(1, number("page", 1, DEEPEST))
        latest, total = self._latest(_IN_A_FEED, (page - 1) * _IN_A_FEED, Removals.NONE)
        asked = [part for part in request.query_string.decode(errors="replace").split("&") if part]
        asked = [part for part in asked if not part.startswith("page=")]

        def link(to: int) -> str:
            query = "&".join([*asked, *[f"page={to}"] * (to > 1)])
            return f"{address}feed.atom{'?' * bool(query)}{query}"

        last = max(1, math.ceil(total / _IN_A_FEED))
        pages = {"first": 1, "previous": page - 1, "next": page + 1, "last": last}
        turns = {name: link(to) for name, to in pages.items() if last > 1 and 1 <= to <= last}
        feed = atom_feed(
            crawl=self._tracker.latest().setup.name,
            title=f"{site_title['title']}: {text}" if text else site_title["title"],
            entries=[Entry(change, hit.snippet) for change, hit in latest if hit],
            subtitle=site_title["description"],
            links={"alternate": address, "self": link(page), **turns},
        )
        return Response(feed, mimetype="application/atom+xml")

    def opensearch(self) -> Response:
        site_title, address = self.site_title(), site_address()
        routes = {
            "text/html": "",
            "application/atom+xml": "feed.atom",
            "application/x-suggestions+json": "suggestions.json",
        }
        root = element("OpenSearchDescription", xmlns="http://a9.com/-/spec/opensearch/1.1/")
        root.append(element("ShortName", site_title["title"][:16]))
        root.append(
            element("Description", (site_title["description"] or site_title["title"])[:1024])
        )
        root.append(element("InputEncoding", "UTF-8"))
        for kind, route in routes.items():
            root.append(element("Url", type=kind, template=f"{address}{route}?q={{searchTerms}}"))
        return Response(
            tostring(root, "utf-8", xml_declaration=True),
            mimetype="application/opensearchdescription+xml",
        )
