"""The routes, and who may use them."""

import json
import mimetypes
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, cast

from flask import Flask, Response, abort, jsonify, render_template, request, send_file
from werkzeug.exceptions import HTTPException

from topic_crawler.app.web.guard import HEADERS, LIFETIME, SHARED, Guard
from topic_crawler.app.web.owner import OwnerViews
from topic_crawler.app.web.parameters import sent_text
from topic_crawler.app.web.public import PublicViews, SiteTitle
from topic_crawler.collection.export import WRITERS
from topic_crawler.collection.filters import QueryError
from topic_crawler.collection.selection import Selection
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.errors import CrawlError, unknown
from topic_crawler.model.dewey import dewey
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store
from topic_crawler.terminal import say

_OPEN_TO_ALL = ("static", "home", "about", "session", "opensearch", "completions", *SHARED)
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_IN_OUR_WORDS = {
    400: "The request is not valid JSON.",
    404: "There is no such page.",
    405: "That route does not take this method.",
    413: "That is too long to send.",
}
_ENDINGS = {
    "warc": "warc.gz",
    "chunks": "jsonl",
    "markdown": "zip",
}


@cache
def _chinese() -> dict[str, str]:
    script = Path(__file__).with_name("static").joinpath("chinese.js").read_text("utf-8")
    return dict(json.loads(script.partition("export default")[2].strip(";\n")))


def _error(message: str, status: int) -> tuple[Response, int]:
    """JSON for programs, and plain words for a reader who has followed a link."""
    if request.path.startswith("/api/") and request.accept_mimetypes.best != "text/html":
        return jsonify(error=message), status
    # Which of the two the reader has chosen is known only to the site's own scripts.
    both = filter(None, (message, _chinese().get(message)))
    return Response("\n".join(both), mimetype="text/plain"), status


def create_app(location: str, guard: Guard, site_title: SiteTitle | None = None) -> Flask:
    store = Store.open(location)
    store.db.waits_out_outages = False
    tracker, turn, name = open_tracker(store), threading.Lock(), Setup.load(store).name
    public = PublicViews(store, tracker, guard, site_title or SiteTitle())
    views = OwnerViews(store, tracker, public.index, location)
    for ending, kind in _MEDIA_TYPES.items():  # Windows may have others in its registry
        mimetypes.add_type(kind, ending)
    app = Flask(__name__, template_folder="static")
    app.config["MAX_CONTENT_LENGTH"] = 100_000

    @app.before_request
    def admit() -> None:
        guard.check_origin(request)
        if request.endpoint not in (None, *_OPEN_TO_ALL) and not guard.is_trusted(request):
            abort(403, "Only search is open here; the rest needs the server's token.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(HEADERS)
        if origin := guard.allowed_origin(request):
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Allow-Headers"] = "Content-Type"
            response.vary.add("Origin")
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Response, int]:
        is_ours = error.description != type(error).description
        usual = _IN_OUR_WORDS.get(error.code or 500, "The server could not do that.")
        return _error(str(error.description) if is_ours else usual, error.code or 500)

    @app.errorhandler(CrawlError)
    def failed(error: CrawlError) -> tuple[Response, int]:
        if isinstance(error, QueryError) or guard.is_trusted(request):
            return _error(str(error), 400)
        say(str(error))
        return _error("Search is not available just now. Please try again later.", 503)

    def in_turn(view: Callable[[], Any]) -> Any:
        """One request at a time has the connection to the store."""
        with turn:
            return store.db.persist(view)

    def add(method: str, route: str, view: Callable[[], Any], prefix: str = "/api/") -> None:
        app.add_url_rule(prefix + route, view.__name__, lambda: in_turn(view), methods=[method])

    for view in (
        public.search,
        public.suggest,
        public.new,
        views.page,
        views.status,
        views.rows,
        views.review,
        views.effect,
        views.marks,
        views.topic,
    ):
        add("GET", view.__name__, view)
    add("POST", "marks", views.mark)
    add("POST", "topic", views.change_topic)
    add("POST", "topic/check", views.check_topic)
    add("POST", "seeds", views.add_seeds)
    add("POST", "block", views.block)
    add("POST", "unblock", views.unblock)
    add("POST", "retry", views.retry)
    add("GET", "feed.atom", public.feed, prefix="/")
    add("GET", "opensearch.xml", public.opensearch, prefix="/")

    @app.get("/")
    def home() -> str:
        return render_template("index.html", **in_turn(public.site_title))

    @app.get("/suggestions.json")
    def completions() -> Response:
        """As OpenSearch wants them."""
        return jsonify([request.args.get("q", ""), in_turn(public.suggest)["suggestions"]])

    @app.get("/api/about")
    def about() -> Response:
        return jsonify(
            trusted=guard.is_trusted(request),
            crawl=name,
            dewey=dewey().names,
            **in_turn(public.site_title),
            **(
                {"has_responses": in_turn(store.pages.has_responses)}
                if guard.is_trusted(request)
                else {}
            ),
        )

    @app.post("/api/session")
    def session() -> Response:
        """Signs in, or with no token out. The cookie has no path, and so takes that of the API."""
        if (token := sent_text("token")) is not None and not guard.accepts(token):
            abort(403, "That is not the server's token.")
        guard.sessions.end(request.cookies.get(guard.cookie, ""))
        response = jsonify(trusted=token is not None)
        response.set_cookie(
            guard.cookie,
            "" if token is None else guard.sessions.begin(),
            max_age=0 if token is None else LIFETIME,
            path=None,
            secure=request.headers.get("Origin", "").startswith("https:"),
            httponly=True,
            samesite="Strict",
        )
        return response

    @app.get("/api/export")
    def export() -> Response:
        """The results of a search. It is written on a connection of its own, so nobody waits."""
        if (kind := request.args.get("format", "jsonl")) not in WRITERS:
            raise unknown("format", kind, WRITERS)
        if kind in ("seeds", "documents"):
            raise CrawlError(f"The {kind} format holds links, and not these pages: choose another.")
        selection = Selection(everything=True, numbers=tuple(in_turn(public.found_numbers)))
        with ExitStack() as unsent, Store.open(location) as opened:
            file = cast(BinaryIO, unsent.enter_context(tempfile.TemporaryFile()))
            WRITERS[kind](opened, selection, file)
            unsent.pop_all()
        file.seek(0)
        download = f"results.{_ENDINGS.get(kind, kind)}"
        return send_file(
            file, "application/octet-stream", as_attachment=True, download_name=download
        )

    return app
