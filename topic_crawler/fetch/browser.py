"""Chromium, driven from a thread of its own: on Windows, Scrapy's event loop cannot start it."""

import asyncio
import sys
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypeVar

from topic_crawler.fetch.reply import Reply

_T = TypeVar("_T")
_PASSED_ON = ("content-type", "access-control-allow-origin")
_TO_CLOSE = 2.0  # seconds
_BATCHES, _TO_LOAD_MORE = 10, 15.0  # of a list that goes on; the second in seconds
_TO_REACT = 0.2  # seconds
_IN_PAGE = Path(__file__).with_name("in_page.js")


@dataclass(frozen=True)
class Asked:
    """A request that a page makes."""

    url: str
    method: str
    headers: dict[str, str]
    body: bytes
    resource_type: str


Answer = Callable[[Asked], Coroutine[Any, Any, Reply | None]]


async def _in_page(page: Any, step: str) -> Any:
    return await page.evaluate(_IN_PAGE.read_text("utf-8"), step)


async def _load_more(page: Any, answers: list[Future[Reply | None]]) -> None:
    """Scrolls down and presses Load more, for as long as the page grows, within bounds."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_TO_LOAD_MORE):
            for _ in range(_BATCHES):
                size, asked = await _in_page(page, "size"), len(answers)
                await _in_page(page, "askForMore")
                await asyncio.sleep(_TO_REACT)
                while asked < len(answers):
                    asked, waiting = len(answers), answers[asked:]
                    await asyncio.wait(list(map(asyncio.wrap_future, waiting)))
                    await asyncio.sleep(_TO_REACT)
                if await _in_page(page, "size") <= size:
                    return


class Browser:
    """Call it from the crawl's event loop, on which it also calls back."""

    def __init__(self, launch_options: Mapping[str, Any], user_agent: str) -> None:
        self._options, self._user_agent = launch_options, user_agent
        self._crawls_loop = asyncio.get_running_loop()
        if sys.platform == "win32":
            self._loop = asyncio.ProactorEventLoop()
        else:
            self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._starting = asyncio.Lock()
        self._playwright: Any = None
        self._chromium: Any = None

    async def _on_its_thread(self, work: Coroutine[Any, Any, _T]) -> _T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    async def load(self, url: str, answer: Answer) -> str:
        """The markup once the page is at rest, or a meta refresh if a script has left the page."""
        return await self._on_its_thread(self._load(url, answer))

    async def _started(self) -> Any:
        from playwright.async_api import async_playwright

        async with self._starting:
            self._playwright = self._playwright or await async_playwright().start()
            if self._chromium is None or not self._chromium.is_connected():
                self._chromium = await self._playwright.chromium.launch(**self._options)
        return self._chromium

    async def _load(self, url: str, answer: Answer) -> str:
        chromium = await self._started()
        context = await chromium.new_context(
            offline=True, service_workers="block", user_agent=self._user_agent
        )
        answers: list[Future[Reply | None]] = []
        left_for: asyncio.Future[str] = self._loop.create_future()

        async def route(intercepted: Any) -> None:
            with suppress(Exception, asyncio.CancelledError):  # the page may have closed meanwhile
                request = intercepted.request
                if answers and request.is_navigation_request() and request.frame == page.main_frame:
                    left_for.set_result(
                        f'<meta http-equiv="refresh" content="0;url={escape(request.url)}">'
                    )
                    return
                asked = Asked(
                    request.url,
                    request.method,
                    request.headers,
                    request.post_data_buffer or b"",
                    request.resource_type,
                )
                answers.append(asyncio.run_coroutine_threadsafe(answer(asked), self._crawls_loop))
                if (reply := await asyncio.wrap_future(answers[-1])) is None:
                    await intercepted.abort("aborted")
                else:
                    headers = {k: v for k, v in reply.text_headers() if k.lower() in _PASSED_ON}
                    await intercepted.fulfill(status=reply.status, headers=headers, body=reply.body)

        async def at_rest() -> str:
            await page.goto(url, timeout=0, wait_until="commit")
            await page.wait_for_load_state("networkidle", timeout=0)
            await _load_more(page, answers)
            await _in_page(page, "openShadowRoots")
            return str(await page.content())

        try:
            page = await context.new_page()
            await context.route("**", route)
            resting = asyncio.ensure_future(at_rest())
            resting.add_done_callback(lambda task: task.cancelled() or task.exception())
            await asyncio.wait([resting, left_for], return_when=asyncio.FIRST_COMPLETED)
            return (left_for if left_for.done() else resting).result()
        finally:
            with suppress(Exception):
                await context.close()

    async def close(self) -> None:
        async def stop() -> None:
            if self._playwright:
                await self._playwright.stop()

        with suppress(Exception):
            await asyncio.wait_for(self._on_its_thread(stop()), _TO_CLOSE)
        self._loop.call_soon_threadsafe(self._loop.stop)
