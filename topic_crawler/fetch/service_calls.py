"""One blocking request to a service that the user has named."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from topic_crawler import urls
from topic_crawler.arguments import USER_AGENT
from topic_crawler.extraction.result import printable
from topic_crawler.fetch.background import on_a_thread
from topic_crawler.fetch.bodies import Limits
from topic_crawler.fetch.client import Client
from topic_crawler.fetch.proxies import environment_proxy
from topic_crawler.fetch.reply import Reply

_MAX_BYTES = 5_000_000


def request(url: str, timeout: float, headers: Mapping[str, str], body: Any = None) -> Reply:
    """Posts `body` as JSON, if there is one. It follows no redirect. Raises `FetchError`."""
    scheme, host, _, _ = urls.split(url)
    proxy = None if urls.is_private(urls.hostname(host)) else environment_proxy(scheme, host)
    defaults = {
        "User-Agent": USER_AGENT,
        "Accept": "application/json",
        "Content-Type": "application/json",
    }
    limits = Limits(timeout, _MAX_BYTES, is_page=False, private_too=True)
    method, data = ("GET", b"") if body is None else ("POST", json.dumps(body).encode())

    async def once() -> Reply:
        client = Client(cookies=False)
        try:
            return await client.fetch(url, defaults | dict(headers), proxy, limits, method, data)
        finally:
            await client.close()

    # This thread's event loop may be in use, and a signal must be able to end the wait.
    return on_a_thread(lambda: asyncio.run(once())).result()


def json_of(reply: Reply) -> dict[str, Any]:
    """Empty if the body is no JSON object."""
    try:
        found = json.loads(reply.body)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def complaint_of(reply: Reply) -> str:
    """The status, and the server's own message where it has one in a usual place."""
    said: Any = json_of(reply)
    for name in ("error", "detail", "message"):
        said = said.get(name, said) if isinstance(said, dict) else said
    if not said and b"<" not in reply.body:
        said = reply.body.decode(errors="replace")
    words = " ".join(printable(said).split()).rstrip(".") if isinstance(said, str) else ""
    return f"status {reply.status}{': ' * bool(words)}{words}"
