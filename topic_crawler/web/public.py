"""What anyone may ask of the site: search, suggestions and what is new."""

import re
from dataclasses import asdict, dataclass, replace
from xml.etree.ElementTree import tostring

from flask import Response, request

from topic_crawler.export.atom import Entry, atom_feed, element
from topic_crawler.export.changes import Change, latest_changes
from topic_crawler.page import page_id, timestamp
from topic_crawler.search.filters import Filters
from topic_crawler.search.query import parse_query
from topic_crawler.search.searching import Hit, Search
from topic_crawler.state.current import StateTracker
from topic_crawler.store.store import Store
from topic_crawler.web.guard import Guard
from topic_crawler.web.requests import Json, number

_IN_A_TITLE, _IN_A_FEED = 4, 50
_LONGEST_TITLE = 80
_PATH = re.compile(r"(?:/[\w.~-]+)*")


@dataclass(frozen=True)
class Masthead:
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
        self, store: Store, tracker: StateTracker, guard: Guard, masthead: Masthead
    ) -> None:
        self._store, self._tracker, self._guard, self._masthead = store, tracker, guard, masthead
        self.index = Search(store, tracker.latest().setup)

    def masthead(self) -> Json:
        topic = self._tracker.latest().setup.topic
        keywords = [word for word in topic.keywords if not word.startswith("-")]
        from_topic = " · ".join(keywords[:_IN_A_TITLE]) or topic.about[:_LONGEST_TITLE]
        title = self._masthead.title or from_topic or "topic-crawler"
        description = self._masthead.description or topic.about * (topic.about != title)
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
            with_facets=True,
            sort=request.args.get("sort") or "relevance",
            as_typed=bool(request.args.get("exact")),
        )
        query = parse_query(text, self.index.segmenter)
        answer = asdict(results) | {"typed": query.filters, "words": query.rest}
        if (results.corrected or not results.total) and self._guard.is_trusted(request):
            everywhere = replace(filters, off_topic_too=True)
            wider = self.index.find(text, everywhere, 0, as_typed=not results.corrected)
            answer["off_topic"] = 0 if wider.corrected else wider.total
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

    def _latest(self, limit: int) -> list[tuple[Change, Hit]]:
        self.index.catch_up()
        is_narrowed = request.args.get("q") or self._filters() != Filters()
        among = set(self.found_numbers("added")) if is_narrowed else None
        changes = latest_changes(self._store, limit, among)
        numbers = [change.row.number for change in changes]
        hits = {hit.id: hit for hit in self.index.show(numbers, request.args.get("q", ""))}
        return [(change, hit) for change in changes if (hit := hits.get(page_id(change.row.id)))]

    def new(self) -> Json:
        latest = self._latest(number("limit", _IN_A_FEED, 100))
        is_owner = self._guard.is_trusted(request)
        return {
            "hits": [
                asdict(hit)
                | {"change": change.what, "at": timestamp(change.at)}
                | ({"removed": change.removed, "added": change.added} if is_owner else {})
                for change, hit in latest
            ]
        }

    def feed(self) -> Response:
        masthead, text, address = self.masthead(), request.args.get("q", ""), site_address()
        asked = request.query_string.decode(errors="replace")
        feed = atom_feed(
            crawl=self._tracker.latest().setup.name,
            title=f"{masthead['title']}: {text}" if text else masthead["title"],
            entries=[Entry(change, hit.snippet) for change, hit in self._latest(_IN_A_FEED)],
            subtitle=masthead["description"],
            links={"alternate": address, "self": f"{address}feed.atom{'?' * bool(asked)}{asked}"},
        )
        return Response(feed, mimetype="application/atom+xml")

    def opensearch(self) -> Response:
        masthead, address = self.masthead(), site_address()
        routes = {
            "text/html": "",
            "application/atom+xml": "feed.atom",
            "application/x-suggestions+json": "suggestions.json",
        }
        root = element("OpenSearchDescription", xmlns="http://a9.com/-/spec/opensearch/1.1/")
        root.append(element("ShortName", masthead["title"][:16]))
        root.append(element("Description", (masthead["description"] or masthead["title"])[:1024]))
        root.append(element("InputEncoding", "UTF-8"))
        for kind, route in routes.items():
            root.append(element("Url", type=kind, template=f"{address}{route}?q={{searchTerms}}"))
        return Response(
            tostring(root, "utf-8", xml_declaration=True),
            mimetype="application/opensearchdescription+xml",
        )
