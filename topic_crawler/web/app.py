"""The routes, and who may use them."""

import mimetypes
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import BinaryIO, cast

from flask import Flask, Response, abort, jsonify, request, send_file
from werkzeug.exceptions import HTTPException

from topic_crawler.errors import CrawlError, unknown
from topic_crawler.export.formats import WRITERS
from topic_crawler.export.selection import Selection
from topic_crawler.state.setup import Setup
from topic_crawler.store.store import Store
from topic_crawler.topic.dewey import dewey
from topic_crawler.web.guard import HEADERS, Guard
from topic_crawler.web.views import Json, Views, sent_text

_OPEN_TO_ALL = ("static", "home", "about", "search", "session")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ENDINGS = {
    "warc": "warc.gz",
    "seeds": "txt",
    "documents": "jsonl",
    "chunks": "jsonl",
    "markdown": "zip",
}
_SIGNED_IN = 30 * 86400  # seconds


def create_app(location: str, guard: Guard) -> Flask:
    store = Store.open(location)
    store.db.patient = False
    views, turn, name = Views(store, location), threading.Lock(), Setup.load(store).name
    for ending, kind in _MEDIA_TYPES.items():  # Windows may have others in its registry
        mimetypes.add_type(kind, ending)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 100_000

    @app.before_request
    def admit() -> None:
        guard.check_origin(request)
        if request.endpoint not in (None, *_OPEN_TO_ALL) and not guard.is_trusted(request):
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

    def add(method: str, route: str, view: Callable[[], Json]) -> None:
        def answer() -> Response:
            with turn:
                return jsonify(store.db.persist(view))

        app.add_url_rule(f"/api/{route}", view.__name__, answer, methods=[method])

    for view in (
        views.search,
        views.page,
        views.status,
        views.review,
        views.effect,
        views.marks,
        views.topic,
    ):
        add("GET", view.__name__, view)
    add("POST", "marks", views.mark)
    add("POST", "topic", views.change_topic)
    add("POST", "seeds", views.add_seeds)
    add("POST", "block", views.block)
    add("POST", "retry", views.retry)

    @app.get("/")
    def home() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/about")
    def about() -> Response:
        return jsonify(
            trusted=guard.is_trusted(request),
            has_token=bool(guard.token),
            crawl=name,
            dewey=dewey().names,
        )

    @app.post("/api/session")
    def session() -> Response:
        """Signs in, or with no token out. The cookie has no path, and so takes that of the API."""
        if (token := sent_text("token")) is not None and not guard.accepts(token):
            abort(403, "That is not the server's token.")
        response = jsonify(trusted=token is not None)
        response.set_cookie(
            guard.cookie,
            "" if token is None else guard.session,
            max_age=0 if token is None else _SIGNED_IN,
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
        with turn:
            selection = Selection(numbers=store.db.persist(views.found_numbers))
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
