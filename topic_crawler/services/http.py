"""One blocking request to a service that the user has named."""

import asyncio
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from topic_crawler import urls
from topic_crawler.arguments import USER_AGENT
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

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(once())
    with ThreadPoolExecutor(1) as thread:  # this one's event loop is in use
        return thread.submit(asyncio.run, once()).result()


def json_of(reply: Reply) -> dict[str, Any]:
    """Empty if the body is no JSON object."""
    try:
        found = json.loads(reply.body)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
