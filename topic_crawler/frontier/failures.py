"""The failure policy. Every failure is the URL's, its host's, or our own side's.

Only the first kind spends a URL's tries. The second makes the host back off, and then pauses it.
The third costs nobody anything, and the crawl waits. `crawl/diagnosis.py` finds out which it is.
"""

import time
from dataclasses import dataclass

from topic_crawler.reasons import SILENCE, Blame, FetchError, Reason
from topic_crawler.store.records import Host, UrlRecord

PASSING = SILENCE | {Reason.RATE_LIMITED, Reason.MAINTENANCE, Reason.INTERRUPTED, Reason.BLANK}
WORTH_A_NEW_RUN = PASSING | {Reason.CHALLENGE, Reason.CERTIFICATE, Reason.GATE}
ALWAYS_THE_HOSTS = frozenset({Reason.RATE_LIMITED, Reason.ROBOTS_UNREACHABLE, Reason.CERTIFICATE})
MAYBE_THE_HOSTS = WORTH_A_NEW_RUN | {Reason.REFUSED, Reason.BROKEN, Reason.REDIRECT_LOOP}
REFUSALS = frozenset({Reason.REFUSED, Reason.CHALLENGE, Reason.CERTIFICATE})

_PAUSE = 900.0  # seconds, doubling with each further failure
_LONGEST_WAIT = 86400.0
_REPORTED_WAIT = 60.0
_QUICK_PROBES, _QUICK_PROBES_OF_A_NEW_HOST = 6, 2  # after 1, 2, 4 seconds and so on
_RETRY_PAUSE = 0.5  # seconds
_BLAMELESS_DECAY = 0.9  # of its score, so that the next probe is another URL
_LONGEST_BETWEEN_PROBES = 60.0
OUTAGE_WAITS = 9  # times `max_wait`, for an outage on our side


def has_tries_left(record: UrlRecord, error: FetchError, retries: int) -> bool:
    return error.reason in PASSING and record.tries < retries


def is_worth_a_new_run(record: UrlRecord, retries: int) -> bool:
    """A short ban can catch a URL or two, and pass before the host is suspected."""
    is_refused = record.reason == Reason.REFUSED and record.tries <= retries
    return is_refused or record.reason in WORTH_A_NEW_RUN


def may_retry(record: UrlRecord, error: FetchError, retries: int) -> bool:
    """Counts the try, if it is the URL that has failed."""
    if error.blame != Blame.URL:
        record.score = record.tier + (record.score - record.tier) * _BLAMELESS_DECAY
        return True
    again = has_tries_left(record, error, retries)
    record.tries += 1
    return again


def back_off(host: Host, error: FetchError | None, now: float, resting: bool) -> None:
    """`resting` says that the host was already backing off, so that this is the same failure."""
    if error is not None and error.blame == Blame.OURS:
        return
    if error is None or error.blame == Blame.URL:
        if not resting:
            host.failures, host.paused = 0, None
        if error is not None and error.reason in PASSING:
            host.next_at = max(host.next_at, now + _RETRY_PAUSE)
        return
    host.failures += not resting or not host.failures
    is_known_host = host.pages or error.reason == Reason.RATE_LIMITED
    quick = _QUICK_PROBES if is_known_host else _QUICK_PROBES_OF_A_NEW_HOST
    quick = 0 if error.reason in REFUSALS else quick
    doublings = min(host.failures - 1, 20)
    wait = 2.0**doublings if doublings < quick else _PAUSE * 2 ** (doublings - quick)
    wait = min(max(wait, error.wait), _LONGEST_WAIT)
    if wait > _REPORTED_WAIT:
        host.paused = str(error.reason)
    host.next_at = max(host.next_at, now + wait)


@dataclass
class Outage:
    """A fault on our side, during which one URL at a time is tried, ever more seldom."""

    cause: str
    since: float
    next_probe: float = 0.0

    def failed_again(self, max_wait: float) -> None:
        now = time.monotonic()
        pause = min((now - self.since) / 2, _LONGEST_BETWEEN_PROBES, max_wait)
        self.next_probe = now + max(1.0, pause)

    def is_hopeless(self, max_wait: float) -> bool:
        return time.monotonic() - self.since > OUTAGE_WAITS * max_wait
