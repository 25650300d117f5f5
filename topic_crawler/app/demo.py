"""A small invented web in two languages, and a proxy on loopback that serves it with no DNS.

It has the articles of `demo.toml`, reposts of two of them, and an endless calendar. It is for
showing and testing: no quality claim rests on it.
"""

import re
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from topic_crawler import urls

SEEDS = ["http://solar.test/", "http://guangfu.test/"]
KEYWORDS = ["solar", "photovoltaic", "光伏", "太阳能"]
_CALENDAR = re.compile(r"http://town\.test/calendar/(\d{4})/(\d\d?)")
_LINK = re.compile(r"\[([^]]+)\]\(([^)]+)\)")


def _page(url: str, title: str, text: str) -> str:
    paragraphs = "".join(
        f"<p>{_LINK.sub(_anchor, escape(part, False))}</p>" for part in text.split("|")
    )
    site = urls.host(url)
    return (
        f'<!doctype html><html><meta charset="utf-8"><title>{escape(title)} | {site}</title>'
        f"<nav>{site}</nav><main><h1>{escape(title)}</h1>{paragraphs}</main>"
        "<footer>An invented site, made for the topic-crawler demo.</footer></html>"
    )


def _anchor(link: re.Match[str]) -> str:
    return f'<a href="{link[2]}">{link[1]}</a>'


@cache
def articles() -> dict[str, tuple[str, bool]]:
    """From each URL to its HTML, and whether it is about solar power."""
    sides = tomllib.loads(Path(__file__).with_name("demo.toml").read_text(encoding="utf-8"))
    sides["on"]["digest.test"] = {
        path: [
            title,
            _LINK.sub(r"\1", text) + ("|Source: " if text.isascii() else "|来源：") + "news.test",
        ]
        for path, (title, text) in sides["on"]["news.test"].items()
    }
    return {
        (url := f"http://{host}/{path}"): (_page(url, title, text), side == "on")
        for side, hosts in sides.items()
        for host, pages in hosts.items()
        for path, (title, text) in pages.items()
    }


def html_of(url: str) -> str | None:
    if month := _CALENDAR.fullmatch(url):
        year, number = divmod(int(month[1]) * 12 + int(month[2]), 12)
        text = f"Nothing is planned for this month yet.|[Next month](/calendar/{year}/{number + 1})"
        return _page(url, f"Events in {month[1]}-{month[2]}", text)
    return articles().get(url, (None,))[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        html = html_of(self.path)
        body = (html or "Not found").encode()
        self.send_response(200 if html else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def demo_proxy() -> Iterator[str]:
    """Yields the proxy's URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
