"""What a failure means for a URL and for its host: try again, back off, pause, or give up."""

from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.records import Host, UrlRecord

PASSING = frozenset(
    {
        Reason.SERVER_ERROR,
        Reason.RATE_LIMITED,
        Reason.NETWORK,
        Reason.TIMEOUT,
        Reason.ROBOTS_UNREACHABLE,
    }
)
# What a later run tries again by itself.
WORTH_A_NEW_RUN = PASSING | {Reason.CHALLENGE, Reason.CERTIFICATE}

_PAUSE = 900.0  # seconds, doubling with each further failure
_LONGEST_WAIT = 86400.0
_REPORTED_WAIT = 60.0
_FAILURES_TO_PAUSE = {Reason.CERTIFICATE: 1, Reason.CHALLENGE: 3}
_FAILURES_OF_A_WORKING_HOST, _FAILURES_OF_A_NEW_HOST = 6, 3
_EXTRA_TRIES_WHEN_ASKED_TO_WAIT = 3


def may_retry(record: UrlRecord, error: FetchError, retries: int) -> bool:
    """Counts the try. While robots.txt cannot be read, the URL itself has not been tried."""
    if error.reason == Reason.ROBOTS_UNREACHABLE:
        return True
    record.tries += 1
    extra = _EXTRA_TRIES_WHEN_ASKED_TO_WAIT if error.reason == Reason.RATE_LIMITED else 0
    return error.reason in PASSING and record.tries <= retries + extra


def back_off(
    host: Host, record: UrlRecord, error: FetchError | None, now: float, resting: bool
) -> None:
    """`resting` says that the host was already backing off, so that this is the same failure."""
    if error is None or error.reason not in WORTH_A_NEW_RUN:
        if not resting:
            host.failures, host.paused = 0, None
        return
    reason, wait = error.reason, min(error.wait, _LONGEST_WAIT)
    # One broken page that fails again says nothing new about a host that has been working.
    about_host = not (record.tries and host.pages) or reason in (
        Reason.RATE_LIMITED,
        Reason.ROBOTS_UNREACHABLE,
    )
    if not wait:
        counts = about_host and (not resting or reason == Reason.CHALLENGE)
        host.failures += counts
        patient = host.pages or reason in (Reason.RATE_LIMITED, Reason.ROBOTS_UNREACHABLE)
        most = _FAILURES_OF_A_WORKING_HOST if patient else _FAILURES_OF_A_NEW_HOST
        excess = host.failures - _FAILURES_TO_PAUSE.get(reason, most)
        if excess >= 0:
            wait = min(_PAUSE * 2 ** min(excess, 10), _LONGEST_WAIT)
        else:
            wait = 2.0 ** (host.failures - 1) if counts and reason != Reason.SERVER_ERROR else 0.5
    if wait > _REPORTED_WAIT:
        host.paused = str(reason)
    host.next_at = max(host.next_at, now + wait)
