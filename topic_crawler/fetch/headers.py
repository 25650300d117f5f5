"""The headers of each request. The user's credentials go only to the hosts that the user named."""

from collections.abc import Callable, Mapping

from topic_crawler.arguments import Arguments
from topic_crawler.scope import Scope

ACCEPT = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
_CREDENTIALS = ("authorization", "cookie", "key", "token", "secret")


class RequestHeaders:
    """Says which headers each host is sent."""

    def __init__(
        self, defaults: Mapping[str, str], arguments: Arguments, scope: Callable[[], Scope]
    ) -> None:
        stated = {**defaults, "User-Agent": arguments.user_agent, **dict(arguments.headers)}
        self._all = {
            name.title(): str(value) for name, value in stated.items() if value is not None
        }
        self.credentials = {
            name: value
            for name, value in self._all.items()
            if any(word in name.lower() for word in _CREDENTIALS)
        }
        self._public = {k: v for k, v in self._all.items() if k not in self.credentials}
        self._scope = scope

    def for_host(self, host: str) -> Mapping[str, str]:
        return self._all if self._scope().is_named(host) else self._public
