"""Which URLs a crawl may fetch."""

import re
from collections.abc import Iterable

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.doctypes import type_by_path
from topic_crawler.errors import CrawlError
from topic_crawler.reasons import Reason

_MEDIA = re.compile(
    r"\.(?:jpe?g|png|gif|webp|avif|bmp|tiff?|ico|svg|mp[34]|m4[av]|wav|flac|ogg|avi|mov|mkv|wmv"
    r"|webm|flv|swf|zip|rar|7z|tgz|bz2|xz|exe|msi|dmg|apk|iso|deb|rpm|woff2?|ttf)$",
    re.I,
)
# What a wider scope, or a better path to the URL, can undo.
BY_PATH = frozenset({Reason.TOO_DEEP, Reason.TUNNEL, Reason.TRAP})
BY_SCOPE = BY_PATH | {Reason.OUT_OF_SCOPE, Reason.HOST_FULL, Reason.PRIVATE, Reason.BLOCKED}


def domain(text: str) -> str:
    """A domain as people write it, perhaps as a URL or with `*.` in front."""
    url = urls.resolve(text if "://" in text else f"http://{text.lstrip('*.')}")
    if url is None:
        raise CrawlError(f"'{text}' is not a domain name.")
    return urls.host(url)


def about_a_path(argument: str, text: str) -> str | None:
    """A remark for a domain that was given with a path, which does not narrow it."""
    if not re.search(r"/[^/\s]", text.split("://")[-1]):
        return None
    pattern = "allow" if argument == "allowed_domains" else "deny"
    return f"{text} in {argument} stands for all of {domain(text)}; for a path, give {pattern}."


class Scope:
    """The rules on hosts and URLs. A new seed or block makes a new scope."""

    def __init__(
        self,
        arguments: Arguments,
        named_hosts: frozenset[str],
        seed_origins: frozenset[str],
        blocked: Iterable[str] = (),
        folders: Iterable[str] = (),
    ) -> None:
        """`named_hosts` are those of the user's seeds and examples.

        If there are `folders`, no link is followed out of them.
        """
        self._folders = frozenset(folders)
        self._arguments, self.seed_origins = arguments, seed_origins
        self._allowed = list(map(domain, arguments.allowed_domains))
        self._insecure = list(map(domain, arguments.insecure_hosts))
        self._named_hosts = named_hosts
        self._blocked = list(map(domain, (*self._arguments.blocked_domains, *blocked)))

    def may_be_private(self, host: str) -> bool:
        return self._arguments.allow_private or host in self._named_hosts

    def is_blocked(self, host: str) -> bool:
        return any(urls.within(host, name) for name in self._blocked)

    def is_insecure(self, host: str) -> bool:
        return host in self._insecure or urls.hostname(host) in self._insecure

    def screen_host(self, host: str, chosen: bool = False) -> Reason | None:
        """`chosen` is for a URL that the user gave, which is in scope wherever it lies."""
        if self.is_blocked(host):
            return Reason.BLOCKED
        if host.endswith(urls.MADE_UP):
            return Reason.OUT_OF_SCOPE
        if urls.is_private(urls.hostname(host)) and not self.may_be_private(host):
            return Reason.PRIVATE
        return None if chosen or self._is_allowed(host) else Reason.OUT_OF_SCOPE

    def _is_allowed(self, host: str) -> bool:
        return not self._allowed or any(urls.within(host, name) for name in self._allowed)

    def _is_denied(self, url: str) -> bool:
        return bool(self._arguments.deny and re.search(self._arguments.deny, url))

    def _is_outside(self, url: str) -> bool:
        if self._arguments.allow and not re.search(self._arguments.allow, url):
            return True
        return bool(self._folders) and self._folders.isdisjoint(urls.folders_above(url))

    def may_import(self, url: str) -> bool:
        """Nothing is fetched, so the page may come from any address."""
        host = urls.host(url)
        is_wanted = self._is_allowed(host) and not self.is_blocked(host)
        return is_wanted and not (self._is_denied(url) or self._is_outside(url))

    def screen_resource(self, url: str, chosen: bool = False) -> Reason | None:
        """For sitemaps, feeds and what a browser loads, which need not match `allow`."""
        reason = self.screen_host(urls.host(url), chosen)
        return reason or (Reason.OUT_OF_SCOPE if self._is_denied(url) else None)

    def screen(self, url: str, depth: int = 0, tunnel: int = 0) -> Reason | None:
        """Why a link is not to be followed, or None."""
        arguments, path = self._arguments, urls.split(url)[2]
        if reason := self.screen_resource(url):
            return reason
        if (kind := type_by_path(path)) and not (arguments.documents and kind.reader):
            return Reason.DOCUMENT
        if _MEDIA.search(path):
            return Reason.NOT_HTML
        if self._is_outside(url):
            return Reason.OUT_OF_SCOPE
        if arguments.max_depth is not None and depth > arguments.max_depth:
            return Reason.TOO_DEEP
        if arguments.max_tunnel is not None and tunnel > arguments.max_tunnel:
            return Reason.TUNNEL
        return None

    def screen_redirect(self, source: str, target: str, chosen: bool) -> Reason | None:
        """A URL that the user gave may move within its site, with or without `www.`."""
        old, new = (urls.host(url).removeprefix("www.") for url in (source, target))
        if chosen and old == new:
            return self.screen_host(urls.host(target), chosen)
        return self.screen_resource(target) if chosen else self.screen(target)
