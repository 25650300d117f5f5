"""The headers of each request. A secret goes only to the origin that it was given for."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from urllib.parse import unquote_to_bytes

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.inputs.cookies import Cookie, read_cookies
from topic_crawler.scope import Scope

ACCEPT = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
PASSWORD, COOKIE_FILE = "password", "cookies"  # as names of secrets, beside those of headers
# These describe the client. Any other header may say who the user is.
_HARMLESS = frozenset(
    """Accept Accept-Charset Accept-Encoding Accept-Language Cache-Control Connection Dnt From
    Pragma Priority Upgrade-Insecure-Requests User-Agent""".split()
)
_HARMLESS_PREFIXES = ("Sec-Ch-", "Sec-Fetch-", "Sec-Gpc")


def _covering_origin(url: str, origins: Container[str]) -> str | None:
    """The origin that covers a URL. What was given for http holds for https, but not in reverse."""
    candidates = urls.origin(url), f"http://{urls.host(url)}"
    return next((origin for origin in candidates if origin in origins), None)


def _domain(host: str) -> str:
    return urls.registered_domain(urls.hostname(host))


def _languages(codes: Sequence[str]) -> str:
    """Any other is taken too, as a site might otherwise answer 406."""
    return ", ".join([*codes, "*;q=0.1"])


def _basic(login: str) -> str:
    user, _, password = login.partition(":")
    return f"Basic {b64encode(unquote_to_bytes(f'{user}:{password}')).decode()}"


class RequestHeaders:
    """Says which headers each URL is sent."""

    def __init__(
        self,
        defaults: Mapping[str, str],
        arguments: Arguments,
        logins: Mapping[str, str],
        scope: Callable[[], Scope],
    ) -> None:
        """`logins` has a user name and password for some origins."""
        wanted = {"Accept-Language": _languages(arguments.languages)} if arguments.languages else {}
        stated = {
            **wanted,
            **defaults,
            "User-Agent": arguments.user_agent,
            **dict(arguments.headers),
        }
        headers = {name.title(): str(value) for name, value in stated.items() if value is not None}
        self._harmless = {
            name: value
            for name, value in headers.items()
            if name in _HARMLESS or name.startswith(_HARMLESS_PREFIXES)
        }
        self._secret = {k: v for k, v in headers.items() if k not in self._harmless}
        self._logins = {origin: _basic(login) for origin, login in logins.items()}
        self._scope = scope
        self._cookies: defaultdict[str, list[Cookie]] = defaultdict(list)  # by registered domain
        for cookie in read_cookies(arguments.cookies) if arguments.cookies else ():
            self._cookies[urls.registered_domain(cookie.domain)].append(cookie)
        # Each header that must not follow a redirect to another origin, with its value
        self.secrets = [
            *self._secret.items(),
            *(("Authorization", value) for value in self._logins.values()),
        ]

    def _cookies_of(self, host: str) -> list[Cookie]:
        """A browser's file has cookies of every site, and only those of the seeds' are used."""
        domain = _domain(host)
        cookies = [cookie for cookie in self._cookies.get(domain, ()) if cookie.is_for_host(host)]
        seeds = self._scope().seed_origins if cookies else ()
        return cookies if any(_domain(urls.host(seed)) == domain for seed in seeds) else []

    def for_url(self, url: str) -> Mapping[str, str]:
        if not self.secrets and not self._cookies:
            return self._harmless
        headers = self._harmless.copy()
        if _covering_origin(url, self._scope().seed_origins):
            headers |= self._secret
        if origin := _covering_origin(url, self._logins):
            headers["Authorization"] = self._logins[origin]
        if pairs := [c.pair for c in self._cookies_of(urls.host(url)) if c.is_for(url)]:
            headers["Cookie"] = "; ".join(filter(None, [*pairs, headers.get("Cookie")]))
        return headers

    def secret_names(self, url: str) -> set[str]:
        """Which secrets the URL is sent."""
        if not self.secrets and not self._cookies:
            return set()
        names = set(self._secret) if _covering_origin(url, self._scope().seed_origins) else set()
        names |= {COOKIE_FILE} if self._cookies_of(urls.host(url)) else set()
        return names | {PASSWORD} if _covering_origin(url, self._logins) else names
