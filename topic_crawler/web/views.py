"""What each JSON route answers. One request at a time has the connection to the store."""

from dataclasses import asdict
from functools import partial
from typing import Any

from flask import abort, request

from topic_crawler import urls
from topic_crawler.admin import steering
from topic_crawler.admin.status import overview, story, topic_words
from topic_crawler.arguments import phrases
from topic_crawler.inputs.seeds import parse_urls
from topic_crawler.reasons import Reason
from topic_crawler.search.filters import Filters
from topic_crawler.search.query import parse_query
from topic_crawler.search.searching import Search
from topic_crawler.store.pages import KEPT
from topic_crawler.store.store import Store
from topic_crawler.web import reading
from topic_crawler.web.relearning import Relearner

Json = dict[str, Any]
_EXCERPT = 1500
_LISTED = 20  # pages of an effect


def _number(name: str, default: int, most: int) -> int:
    text = request.args.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) <= most):
        abort(400, f"{name} must be a whole number up to {most}.")
    return int(text)


def _url(text: object) -> str:
    if not isinstance(text, str) or not (url := urls.resolve(text)):
        abort(400, "url must be an http or https URL.")
    return url


def sent_text(name: str) -> str | None:
    """A field of the request's JSON."""
    body = request.get_json()
    value = body.get(name) if isinstance(body, dict) else 0
    if value is not None and not isinstance(value, str):
        abort(400, f"Send {name} as text.")
    return value and value.encode(errors="replace").decode()


class Views:
    """The answers of the JSON API."""

    def __init__(self, store: Store, location: str) -> None:
        self._store, self._tracker = store, steering.open_tracker(store)
        self._index, self._relearner = (
            Search(store, self._tracker.latest().setup),
            Relearner(location),
        )

    def search(self) -> Json:
        text = request.args.get("q", "")
        self._index.catch_up()
        results = self._index.find(
            text,
            Filters.read(request.args),
            limit=_number("limit", 10, 100),
            offset=_number("offset", 0, 100_000),
            with_facets=True,
            sort=request.args.get("sort") or "relevance",
        )
        query = parse_query(text, self._index.segmenter)
        excluded = {"not_site": ",".join(query.excluded_sites)} if query.excluded_sites else {}
        return asdict(results) | {"typed": query.filters | excluded, "words": query.rest}

    def found_numbers(self) -> frozenset[int]:
        self._index.catch_up()
        return frozenset(self._index.numbers(request.args.get("q", ""), Filters.read(request.args)))

    def _known(self, text: object) -> str:
        """A view of a rendered application keeps its fragment."""
        url = _url(text)
        view = urls.with_fragment(url, f"#{str(text).partition('#')[2]}")
        return view if self._store.queue.get(urls.identity(view)) else url

    def page(self) -> Json:
        url = self._known(request.args.get("url"))
        if self._store.queue.get(urls.identity(url)) is None:
            abort(404, "The crawl has not met that URL.")
        told = story(self._store, self._tracker.read(), url)
        if page := told["page"]:
            if page["standing"] == Reason.NOINDEX:
                page["text"] = page["markdown"] = ""
            wanted = parse_query(request.args.get("q", ""), self._index.segmenter).chunks()
            page["formatted"] = reading.formatted(page["markdown"], wanted, page["lang"])
            page["is_cut"] = len(page["markdown"]) > reading.LONGEST
        return told

    def status(self) -> Json:
        return overview(self._store, self._tracker.read())

    def _named(self, numbers: list[int]) -> list[Json]:
        rows = self._store.pages.by_number(numbers).values()
        return [{"url": row.url, "title": row.title, "number": row.number} for row in rows]

    def effect(self) -> Json:
        """How the latest marks, or change of topic, have changed the collection."""
        is_busy, effect = self._relearner.busy, self._relearner.effect
        sides = {"in": effect.came, "out": effect.left} if effect and not is_busy else {}
        return {
            "learning": is_busy,
            "marked": len(self._store.metadata.marks()),
            "on_topic": self._tracker.read().counters.relevant,
            "kept": self._store.pages.count(KEPT),
            "effect": {
                side: {"count": len(numbers), "pages": self._named(numbers[:_LISTED])}
                for side, numbers in sides.items()
            },
        }

    def review(self) -> Json:
        progress, pages = self.effect(), self._store.pages
        doubtful = pages.publish(
            pages.least_sure(self._tracker.latest().threshold, _number("limit", 10, 1000))
        )
        cut = [
            page.as_dict() | {"text": page.text[:_EXCERPT], "markdown": page.markdown[:_EXCERPT]}
            for page in doubtful
        ]
        return progress | {"pages": cut}

    def marks(self) -> Json:
        marks = self._store.metadata.marks()
        return {
            "marks": [
                page | {"on_topic": marks[page["number"]]} for page in self._named(list(marks))
            ]
        }

    def mark(self) -> Json:
        body, store = request.get_json(), self._store
        if not isinstance(body, dict) or not isinstance(body.get("on_topic", 0), bool | None):
            abort(400, "Send a url, and on_topic as true, false or null.")
        if (row := store.pages.by_id(urls.identity(self._known(body.get("url"))))) is None:
            abort(404, "That is not a page of this crawl.")
        previous = store.metadata.marks().get(row.number)
        self._relearner.change(store, partial(steering.mark, store, {row.number: body["on_topic"]}))
        return {"marked": len(store.metadata.marks()), "previous": previous}

    def topic(self) -> Json:
        state = self._tracker.read()
        spec = state.setup.topic
        return {
            "keywords": spec.keywords,
            "about": spec.about,
            "not_about": spec.not_about,
            "strongest": topic_words(self._store, state),
        }

    def change_topic(self) -> Json:
        keywords, about, not_about = map(sent_text, ("keywords", "about", "not_about"))
        listed = None if keywords is None else phrases(keywords)
        self._relearner.change(
            self._store, partial(steering.change_topic, self._store, listed, about, not_about)
        )
        return self.topic()

    def add_seeds(self) -> Json:
        """The text is never taken for the name of a file."""
        seeds, bad = parse_urls(sent_text("seeds") or "")
        if bad or not seeds:
            abort(400, "Each seed must be an http or https URL.")
        return {
            "added": steering.add_seeds(self._store, seeds),
            "running": self._store.is_running(),
        }

    def block(self) -> Json:
        if not (domains := phrases(sent_text("domains") or "")):
            abort(400, "Name a domain to block.")
        return {"skipped": steering.block(self._store, domains)}

    def retry(self) -> Json:
        request.get_json()  # which a form on another site cannot send
        failed, hosts = steering.retry(self._store)
        return {"queued": failed, "woken": hosts, "running": self._store.is_running()}
