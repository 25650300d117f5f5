"""Reading pages that need JavaScript, in Chromium, through Playwright.

The browser has no network of its own. Each thing it asks for is fetched by the crawl's downloader
and handed to it, so scope, proxy, robots.txt, delays, limits and the private-address rule all hold.
"""

import asyncio
import importlib.util
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.crawl.requests import reply_of, resource_request
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.fetch.browser import Asked, Browser
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Reply
from topic_crawler.fetch.statuses import redirect_target
from topic_crawler.ingest.parse_results import ParseResult
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.scope import Scope

_BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "msedge",
)
_NEEDED_FOR_TEXT = ("script", "xhr", "fetch")
_MAX_RESOURCES = 60
_PAGES_AT_ONCE = 2
_CACHED_BYTES = 50_000_000
_TRIALS = 2  # for each pattern, and as many more for each page that gains
_MORE_TEXT = 1.2, 80  # so many times as much, and so many characters more
_MORE_LINKS = 2
_PATTERNS = 10_000


def configure_browser(settings: BaseSettings) -> None:
    """Raises `CrawlError` if pages cannot be rendered here."""
    if importlib.util.find_spec("playwright") is None:
        raise CrawlError("Rendering needs the 'javascript' extra: install it, or leave render off.")
    named = settings.get("CHROMIUM_PATH")
    browser = next(filter(None, map(shutil.which, [named] if named else _BROWSERS)), None)
    if browser is None:
        raise CrawlError(
            "Rendering needs Chromium: put it on PATH, or name it with -s CHROMIUM_PATH=..."
        )
    sealed = [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        "--disable-quic",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]
    options = {
        "executable_path": browser,
        "args": sealed,
        "handle_sigint": False,
        "chromium_sandbox": _can_sandbox(),
    }
    settings.set(
        "PLAYWRIGHT_LAUNCH_OPTIONS",
        options | settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS"),
        "cmdline",
    )


def _can_sandbox() -> bool:
    """Chromium refuses to start its sandbox as root."""
    return not (hasattr(os, "geteuid") and os.geteuid() == 0)


class Renderer:
    """Runs a page's scripts, and fetches what they ask for."""

    def __init__(self, crawler: Crawler, arguments: Arguments, scope: Callable[[], Scope]) -> None:
        self._crawler, self._arguments, self._scope = crawler, arguments, scope
        self._browser: Browser | None = None
        self._places = asyncio.Semaphore(_PAGES_AT_ONCE)
        self._scripts: dict[str, Response] = {}  # a site's pages share their scripts

    async def render(self, shell: Response) -> Response:
        """The page once its scripts have run. No browser is started until a page needs one."""
        if self._browser is None:
            options = self._crawler.settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
            self._browser = Browser(options, self._arguments.user_agent)
        async with self._places:
            try:
                async with asyncio.timeout(self._arguments.timeout):
                    markup = await self._browser.load(shell.url, _Load(shell, self).answer)
            except Exception as error:
                cause = str(error).partition("\n")[0] or "it ran out of time"
                raise FetchError(Reason.NEEDS_JAVASCRIPT, f"rendering failed: {cause}") from error
        self._crawler.stats.inc_value("rendered")
        if 0 < self._arguments.max_bytes < len(markup):
            raise FetchError(Reason.TOO_LARGE, "once rendered")
        body = markup.encode(errors="replace")
        # A shell's validators say nothing of what its scripts fetch, so they are not kept.
        headers = {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Length": len(body),
            "X-Robots-Tag": shell.headers.getlist("X-Robots-Tag"),
        }
        return shell.replace(headers=headers, body=body, encoding="utf-8")

    async def resource(self, page_url: str, asked: Asked) -> Response | None:
        """What the browser asked for, by way of the downloader; None if the rules forbid it."""
        url, scope = urls.resolve(asked.url), self._scope()
        if asked.url in self._scripts:
            return self._scripts[asked.url]
        method, body = asked.method, asked.body
        for _ in range(self._arguments.max_redirects + 1):
            if not url or method not in ("GET", "POST"):
                return None
            if scope.screen_resource(url, chosen=urls.host(url) == urls.host(page_url)):
                return None
            headers = {k: v for k, v in asked.headers.items() if k in ("accept", "content-type")}
            request = resource_request(url).replace(method=method, body=body, headers=headers)
            response = await self._crawler.engine.download_async(request)
            if (target := redirect_target(url, reply_of(response))) is None:
                if asked.resource_type == "script" and response.status == 200:
                    self._remember(asked.url, response)
                return response
            url, method, body = target, "GET", b""
        return None

    def _remember(self, url: str, script: Response) -> None:
        if sum(len(known.body) for known in self._scripts.values()) > _CACHED_BYTES:
            self._scripts.clear()
        self._scripts[url] = script

    async def close(self) -> None:
        if self._browser is not None:
            await self._browser.close()


class _Load:
    """Answers one page's requests: the first with the page, and some others from the web."""

    def __init__(self, shell: Response, renderer: Renderer) -> None:
        self._shell: Response | None = shell
        self._url, self._renderer = shell.url, renderer
        self._left = _MAX_RESOURCES
        self._one_at_a_time = asyncio.Lock()

    async def answer(self, asked: Asked) -> Reply | None:
        if asked.resource_type == "stylesheet":  # it adds no text, but a script may wait for it
            return Reply(
                200, [(b"Content-Type", b"text/css"), (b"Access-Control-Allow-Origin", b"*")], b""
            )
        response, self._shell = self._shell, None
        if response is None and asked.resource_type in _NEEDED_FOR_TEXT and self._left:
            self._left -= 1
            async with self._one_at_a_time:
                with suppress(FetchError, IgnoreRequest):
                    response = await self._renderer.resource(self._url, asked)
        return None if response is None else reply_of(response)


@dataclass
class _Record:
    tried: int = 0
    gained: int = 0


def _is_much_more(length: int, before: int) -> bool:
    times, more = _MORE_TEXT
    return length > times * before + more


class RenderTrials:
    """A page that has some text of its own may still be completed by its scripts."""

    def __init__(self) -> None:
        self._records = Memo(lambda _: _Record(), _PATTERNS)

    def _of(self, lease: Lease) -> _Record:
        return self._records[urls.host(lease.url) + urls.pattern(lease.url)]

    def begin(self, lease: Lease, plain: ParseResult) -> bool:
        """Whether to render a page. Nothing is tried on a gate."""
        page, record = plain.page, self._of(lease)
        if not page.scripted or page.gate or page.forward:
            return False
        was_longer = lease.stored is not None and _is_much_more(lease.stored.length, len(page.text))
        is_due = (
            page.has_scripted_links or was_longer or record.tried < _TRIALS * (1 + record.gained)
        )
        record.tried += is_due
        return is_due

    def better(self, lease: Lease, plain: ParseResult, rendered: ParseResult) -> ParseResult:
        """The plain one, unless the browser has added to it."""
        host, known = urls.host(lease.url), set(plain.targets)
        new = sum(url not in known and urls.host(url) == host for url in rendered.targets)
        has_gained = new >= _MORE_LINKS or _is_much_more(
            len(rendered.page.text), len(plain.page.text)
        )
        self._of(lease).gained += has_gained
        is_better = (has_gained or plain.page.has_scripted_links) and not rendered.page.gate
        return rendered if is_better else plain
