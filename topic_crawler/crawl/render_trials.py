"""Which pages are worth a browser, by what it has added to others of their URL pattern."""

from dataclasses import dataclass

from topic_crawler import urls
from topic_crawler.fetch.lease import Lease
from topic_crawler.language.memo import Memo
from topic_crawler.parsing.parser import ParseResult

_TRIALS = 2  # for each pattern, and as many more for each page that gains
_MORE_TEXT = 1.2, 80  # so many times as much, and so many characters more
_MORE_LINKS = 2
_PATTERNS = 10_000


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
