"""The state of a URL, and why it is in that state. Both are stored, so values never change."""

from enum import Enum, IntEnum, StrEnum, auto


class State(IntEnum):
    """Where a URL stands in the frontier."""

    QUEUED = 0
    LEASED = 1
    DONE = 2
    FAILED = 3
    SKIPPED = 4


class Reason(StrEnum):
    """Why a URL is done, has failed or was skipped."""

    # Done
    ON_TOPIC = "on topic"
    OFF_TOPIC = "off topic"
    DUPLICATE = "duplicate"
    NOINDEX = "noindex"
    EMPTY = "no text"
    GONE = "gone"
    REDIRECT = "redirect"
    LISTING = "sitemap or feed"
    EXAMPLE = "example"
    LANGUAGE = "other language"
    DROPPED = "dropped by pipeline"
    LIST = "list page"
    PART = "part of an article"
    PENDING = "waiting for your code"
    # Failed: worth another try later
    NOT_FOUND = "not found"
    SOFT_404 = "soft 404"
    REFUSED = "refused by server"
    SERVER_ERROR = "server error"
    RATE_LIMITED = "rate limited"
    NETWORK = "network error"
    TIMEOUT = "timed out"
    CERTIFICATE = "bad certificate"
    CHALLENGE = "captcha"
    ROBOTS_UNREACHABLE = "robots.txt unreachable"
    REDIRECT_LOOP = "too many redirects"
    BROKEN = "broken response"
    TOO_SLOW = "body too slow"
    MAINTENANCE = "under maintenance"
    INTERRUPTED = "interrupted"
    GATE = "behind a gate"
    BLANK = "blank response"
    # Skipped: by a rule or a limit
    ROBOTS = "forbidden by robots.txt"
    OUT_OF_SCOPE = "out of scope"
    TOO_DEEP = "too deep"
    TUNNEL = "tunnel too long"
    HOST_FULL = "host page limit"
    BLOCKED = "host blocked"
    PRIVATE = "private address"
    TRAP = "trap"
    DOCUMENT = "document"
    SCANNED = "scanned document"
    LOCKED = "locked document"
    DAMAGED = "damaged document"
    NOT_HTML = "not a web page"
    TOO_LARGE = "too large"
    TOO_COMPLEX = "too complex"
    NEEDS_JAVASCRIPT = "needs JavaScript"
    DEFERRED = "sitemap or feed in reserve"
    BAD_XML = "bad XML"
    BAD_LINK = "unusable link"
    IGNORED = "ignored by middleware"

    @property
    def state(self) -> State:
        """The state in which a URL ends for this reason."""
        if self in _DONE:
            return State.DONE
        return State.FAILED if self in _FAILED else State.SKIPPED


_DONE = {
    Reason.ON_TOPIC,
    Reason.OFF_TOPIC,
    Reason.DUPLICATE,
    Reason.NOINDEX,
    Reason.EMPTY,
    Reason.GONE,
    Reason.REDIRECT,
    Reason.LISTING,
    Reason.EXAMPLE,
    Reason.LANGUAGE,
    Reason.DROPPED,
    Reason.LIST,
    Reason.PART,
    Reason.PENDING,
}
_FAILED = {
    Reason.NOT_FOUND,
    Reason.SOFT_404,
    Reason.REFUSED,
    Reason.SERVER_ERROR,
    Reason.RATE_LIMITED,
    Reason.NETWORK,
    Reason.TIMEOUT,
    Reason.CERTIFICATE,
    Reason.CHALLENGE,
    Reason.ROBOTS_UNREACHABLE,
    Reason.REDIRECT_LOOP,
    Reason.BROKEN,
    Reason.TOO_SLOW,
    Reason.MAINTENANCE,
    Reason.INTERRUPTED,
    Reason.GATE,
    Reason.BLANK,
}


# Pages that are dropped for these reasons still have a text of their own.
BY_CHOICE = frozenset({Reason.LANGUAGE, Reason.LIST})


# A page that is dropped for these is not at its URL now, and may be fetched again.
ABSENT = frozenset({Reason.GONE, Reason.SOFT_404})
# What a fault in the network looks like
SILENCE = frozenset(
    {
        Reason.SERVER_ERROR,
        Reason.NETWORK,
        Reason.TIMEOUT,
        Reason.TOO_SLOW,
        Reason.ROBOTS_UNREACHABLE,
    }
)


class Stop(StrEnum):
    """Why a run ended."""

    BUDGET = "max_pages"
    EXHAUSTED = "finished"
    IMPORTED = "imported"
    HARVEST = "min_harvest"
    PAUSED = "hosts_paused"
    NO_SEED = "no_seed"
    TIME = "max_time"
    DISK = "max_disk"
    OFFLINE = "offline"
    FAULT = "store_error"


class Blame(Enum):
    """Whose fault a failure is."""

    URL = auto()
    HOST = auto()
    OURS = auto()  # the network, the proxy, or this machine


class FetchError(Exception):
    """A URL yields no page. `wait` is how long the server asked to be left alone, in seconds.

    `blame` is as far as the error itself shows; `crawl/diagnosis.py` may find out more.
    """

    def __init__(
        self, reason: Reason, detail: str = "", wait: float = 0.0, blame: Blame = Blame.URL
    ) -> None:
        super().__init__(reason, detail, wait, blame)
        self.reason, self.detail, self.wait, self.blame = reason, detail, wait, blame

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.reason, self.detail)))
