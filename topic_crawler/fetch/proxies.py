"""Which proxy a request goes through, by the variables that curl reads."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import quote, unquote
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from topic_crawler import urls
from topic_crawler.errors import CrawlError

SOCKS = ("socks4", "socks4a", "socks5", "socks5h", "socks")


@lru_cache(maxsize=4096)
def environment_proxy(scheme: str, host: str) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(host):
        return None
    for entry in proxies.get("no", "").replace(",", " ").split():
        with suppress(ValueError):  # it is a name, and not an address or a range of them
            if ip_address(urls.hostname(host).strip("[]")) in ip_network(entry.strip("[]"), False):
                return None
    return proxy


@lru_cache(maxsize=256)
def proxy_url(written: str) -> URL:
    """People write a password as it is, with any `#`, `/` or `@`. Raises `ValueError`."""
    scheme, _, rest = (
        written.strip().partition("://") if "://" in written else ("http", "", written)
    )
    credentials, _, address = rest.rpartition("@")
    user, _, password = (quote(unquote(part), safe="") for part in credentials.partition(":"))
    try:
        url = URL(f"{scheme}://{f'{user}:{password}@' if credentials else ''}{address}")
        is_usable = url.host and url.scheme in ("http", "https", *SOCKS) and url.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:  # a library's own message might quote the password
        raise ValueError("the proxy is not an http, https or socks URL with a host and a port")
    return url


def check_proxies() -> None:
    for scheme, written in getproxies().items():
        try:
            if scheme in ("http", "https", "all"):
                proxy_url(written)
        except ValueError as error:
            raise CrawlError(f"Cannot use {scheme}_proxy: {error}.") from None
