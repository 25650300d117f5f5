"""The headers of each request. A secret goes only to the origin that it was given for."""

from base64 import b64encode
from collections.abc import Callable, Container, Mapping
from urllib.parse import unquote_to_bytes

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.scope import Scope

ACCEPT = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
PASSWORD = "password"  # as the name of a secret, beside those of headers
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
        stated = {**defaults, "User-Agent": arguments.user_agent, **dict(arguments.headers)}
        headers = {name.title(): str(value) for name, value in stated.items() if value is not None}
        self._harmless = {
            name: value
            for name, value in headers.items()
            if name in _HARMLESS or name.startswith(_HARMLESS_PREFIXES)
        }
        self._secret = {k: v for k, v in headers.items() if k not in self._harmless}
        self._logins = {origin: _basic(login) for origin, login in logins.items()}
        self._scope = scope
        # Each header that must not follow a redirect to another origin, with its value
        self.secrets = [
            *self._secret.items(),
            *(("Authorization", value) for value in self._logins.values()),
        ]

    def for_url(self, url: str) -> Mapping[str, str]:
        if not self.secrets:
            return self._harmless
        headers = self._harmless.copy()
        if _covering_origin(url, self._scope().seed_origins):
            headers |= self._secret
        if origin := _covering_origin(url, self._logins):
            headers["Authorization"] = self._logins[origin]
        return headers

    def secret_names(self, url: str) -> set[str]:
        """Which secrets the URL is sent."""
        if not self.secrets:
            return set()
        names = set(self._secret) if _covering_origin(url, self._scope().seed_origins) else set()
        return names | {PASSWORD} if _covering_origin(url, self._logins) else names
