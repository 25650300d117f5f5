"""The routes."""

import logging
import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from topic_crawler import urls
from topic_crawler.admin import steering
from topic_crawler.admin.status import overview, story
from topic_crawler.admin.steering import open_context
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.times import read_date
from topic_crawler.reasons import Reason
from topic_crawler.search.searching import Filters, Search
from topic_crawler.store.store import Store
from topic_crawler.topic.dewey import dewey
from topic_crawler.web.guard import HEADERS, Guard

_OPEN_TO_ALL = ("static", "home", "about", "search")
_EXCERPT = 1500
_View = Callable[[], dict[str, Any]]
logger = logging.getLogger(__name__)


class Relearner:
    """Judges the crawl's pages again after marks, in the background. Quick marks share one pass."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._lock = threading.Lock()
        self._wanted = self.busy = False

    def request(self) -> None:
        with self._lock:
            self._wanted = True
            if not self.busy:
                self.busy = True
                threading.Thread(target=self._work).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                self.busy, self._wanted = self._wanted, False
                if not self.busy:
                    return
            try:
                with Store.open(self._location) as store:
                    steering.relearn(open_context(store))
            except Exception as error:  # the marks are stored, and the next pass will use them
                logger.warning("Could not apply the marks: %s", error)


def _number(name: str, default: int, most: int) -> int:
    text = request.args.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) <= most):
        abort(400, f"{name} must be a whole number up to {most}.")
    return int(text)


def _url(text: object) -> str:
    return (isinstance(text, str) and urls.resolve(text)) or abort(
        400, "url must be an http or https URL."
    )


def create_app(location: str, guard: Guard) -> Flask:
    store = Store.open(location)
    store.db.patient = False
    context, relearner = open_context(store), Relearner(location)
    index, turn = Search(store, context.setup), threading.Lock()
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 100_000

    @app.before_request
    def admit() -> None:
        guard.check_origin(request)
        if (
            request.endpoint
            and request.endpoint not in _OPEN_TO_ALL
            and not guard.is_trusted(request)
        ):
            abort(403, "Only search is open here; the rest needs the server's token.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Response, int]:
        return jsonify(error=error.description), error.code or 500

    @app.errorhandler(CrawlError)
    def failed(error: CrawlError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400

    def api(route: str, method: str = "GET") -> Callable[[_View], None]:
        """A JSON route, which has the one connection to the store to itself."""

        def register(view: _View) -> None:
            def answer() -> Response:
                with turn:
                    return jsonify(store.db.persist(view))

            app.add_url_rule(f"/api/{route}", view.__name__, answer, methods=[method])

        return register

    @app.get("/")
    def home() -> Response:
        return app.send_static_file("index.html")

    @api("about")
    def about() -> dict[str, Any]:
        return {"trusted": guard.is_trusted(request), "dewey": dewey().names}

    @api("search")
    def search() -> dict[str, Any]:
        get = request.args.get
        filters = Filters(
            get("site", ""),
            get("lang", ""),
            get("dewey", ""),
            read_date(get("after")),
            read_date(get("before")),
        )
        index.catch_up()
        return asdict(
            index.find(
                get("q", ""),
                filters,
                _number("limit", 10, 100),
                _number("offset", 0, 100_000),
                facets=True,
            )
        )

    @api("page")
    def page() -> dict[str, Any]:
        url = _url(request.args.get("url"))
        if store.queue.get(urls.identity(url)) is None:
            abort(404, "The crawl has not met that URL.")
        context.follow()
        told = story(context, url)
        if told["page"] and told["page"]["standing"] == Reason.NOINDEX:
            told["page"]["text"] = ""
        return told

    @api("status")
    def status() -> dict[str, Any]:
        return overview(context)

    @api("review")
    def review() -> dict[str, Any]:
        context.follow()
        pages = store.pages.publish(
            store.pages.least_sure(context.threshold, _number("limit", 10, 1000))
        )
        return {
            "pages": [page.as_dict() | {"text": page.text[:_EXCERPT]} for page in pages],
            "marked": len(store.metadata.marks()),
            "on_topic": context.counters["relevant"],
            "learning": relearner.busy,
        }

    @api("marks", "POST")
    def marks() -> dict[str, Any]:
        body = request.get_json()
        if not isinstance(body, dict) or not isinstance(body.get("on_topic", 0), bool | None):
            abort(400, "Send a url, and on_topic as true, false or null.")
        row = store.pages.by_id(urls.identity(_url(body.get("url")))) or abort(
            404, "That is not a page of this crawl."
        )
        steering.mark(store, {row.number: body["on_topic"]})
        relearner.request()
        return {"marked": len(store.metadata.marks())}

    return app
