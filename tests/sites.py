"""Invented pages, and a loopback server that serves them and records each request."""

import contextlib
import itertools
import random
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUBJECTS = {
    "solar": """solar panel photovoltaic sunlight electricity inverter battery grid silicon cell
    voltage kilowatt rooftop energy power module array current watt storage renewable turbine""",
    "cooking": """flour butter oven recipe sauce garlic onion simmer dough bake roast pepper salad
    dessert sugar cream pastry chicken tomato vinegar noodle spice""",
}
FILLER = """morning village paper window river market letter garden season corner bridge yellow
teacher mountain evening journey harbour picture number forest museum travel winter summer island
button ladder pocket candle basket valley meadow castle whistle blanket lantern compass
anchor""".split()


def prose(subject, seed, length=90):
    """Distinct text on a subject. One seed always gives the same text."""
    chance, words = random.Random(f"{subject}{seed}"), SUBJECTS[subject].split()
    filler = chance.sample(FILLER, 7)
    chosen = [chance.choice(words if chance.random() < 0.65 else filler) for _ in range(length)]
    return " ".join(f"{word} of the" if n % 7 == 3 else word for n, word in enumerate(chosen)) + "."


def page(title, text="", links=(), head=""):
    """`links` holds URLs, or pairs of a URL and its anchor."""
    pairs = [link if isinstance(link, tuple) else (link, "solar panel") for link in links]
    items = "".join(f'<li><a href="{url}">{anchor}</a></li>' for url, anchor in pairs)
    return f"<html><head><title>{title}</title>{head}</head><body><p>{text}</p><ul>{items}</ul>"


def solar(seed, links=(), head=""):
    return page(f"Solar {seed}", prose("solar", seed), links, head)


def cooking(seed, links=()):
    return page(f"Cooking {seed}", prose("cooking", seed), links)


def tree(size, hosts=("a.test",)):
    """A finite site in which each page links to three more, and back to the first."""
    urls = [f"http://{hosts[n % len(hosts)]}/{n or ''}" for n in range(size)]
    return {
        url: (cooking if n % 5 == 4 else solar)(n, [*urls[3 * n + 1 : 3 * n + 4], urls[0]])
        for n, url in enumerate(urls)
    }


@dataclass
class Reply:
    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    wait: float = 0.0


def redirect(target, **headers):
    return Reply(status=302, headers={"Location": target, **headers})


def in_turn(*replies):
    """Answers with each reply once, and then with the last."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Seen:
    url: str
    at: float
    headers: dict
    status: int = 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        self.url = self.path if "://" in self.path else site.address + self.path
        seen = Seen(self.url, time.monotonic(), dict(self.headers))
        site.log.append(seen)
        reply = site.pages.get(self.url) or site.otherwise
        if callable(reply) and (reply := reply(self)) is None:  # it wrote to the socket itself
            self.close_connection = True
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        seen.status = reply.status
        time.sleep(reply.wait or site.latency)
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "text/html",
            "Content-Length": len(body),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):  # the crawler may hang up in mid-reply
        pass


class Site(contextlib.AbstractContextManager):
    """A proxy for any host, and a server for its own address.

    A page is HTML, a `Reply`, or a function of the request's handler.
    """

    def __init__(self, pages=None, tls=None):
        self.pages, self.log, self.latency = pages or {}, [], 0.0
        self.otherwise = Reply(status=404)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.address = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fetched(self, prefix=""):
        """The URLs asked for, in order, without robots.txt and a guess at a sitemap."""
        urls = (seen.url for seen in self.log)
        asked = (url for url in urls if url.startswith(prefix) and not url.endswith("/robots.txt"))
        return [url for url in asked if url in self.pages or not url.endswith("/sitemap.xml")]

    def gaps(self, prefix):
        times = [seen.at for seen in self.log if seen.url.startswith(prefix)]
        return [later - earlier for earlier, later in itertools.pairwise(times)]
