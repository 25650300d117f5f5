"""Every argument of a crawl: its name, default, meaning, and how its text is read.

The spider, the command line, topic files and the reference all use this one list. It imports
nothing heavy, so that `--help` is quick.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar

from topic_crawler.errors import CrawlError, unknown
from topic_crawler.reasons import Reason

USER_AGENT = "topic-crawler/0.4 (focused crawler; obeys robots.txt)"
_BROWSER_WORDS = "mozilla applewebkit khtml gecko chrome safari firefox version mobile edg".split()
_T = TypeVar("_T")


def product_token(user_agent: str) -> str:
    """The crawler's own name, also where a browser's comes first."""
    names = re.findall(r"compatible;\s*([A-Za-z_-]+)", user_agent)
    names += re.findall(r"(?<!\S)[A-Za-z_-]+", re.sub(r"\([^()]*\)", " ", user_agent))
    names = [name.lower() for name in names]
    return next((name for name in names if name not in _BROWSER_WORDS), None) or (
        names[0] if names else "topic-crawler"
    )


def phrases(value: Any) -> tuple[str, ...]:
    """A list, or text with commas, semicolons or their Chinese forms between the items."""
    text = "\n".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return tuple(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,，、;；\n]", text)))))


def _several(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        raise ValueError("one piece of text")
    return str(value)


def _quantity(expected: str, units: Mapping[str, float]) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        text = str(value).strip().lower()
        match = re.fullmatch(r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+) ?([a-z]*)", text)
        if not match or match[2] not in units or not math.isfinite(float(match[1])):
            raise ValueError(expected)
        return float(match[1]) * units[match[2]]

    return read


seconds = _quantity(
    "a time such as 0.5, 90s, 10m, 2h or 7d", {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
)
_size = _quantity(
    "a size such as 500MB or 2GB", {"": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}
)


def _at_least(least: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        text = str(value).strip()
        if not re.fullmatch(r"\d{1,15}|\d{1,3}([,_]\d{3})+", text):
            raise ValueError(f"a whole number, {least} or more")
        if (number := int(text.replace(",", ""))) < least:
            raise ValueError(f"a whole number, {least} or more")
        return number

    return read


_count, _positive = _at_least(0), _at_least(1)


def _deadline(value: Any) -> float:
    if not (time := seconds(value)):
        raise ValueError("a time above zero")
    return time


def share(value: Any) -> float:
    expected = "a number from 0 to 1"
    if (number := _quantity(expected, {"": 1})(value)) > 1:
        raise ValueError(expected)
    return number


def _one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return choice

    return read


def _some_of(*choices: str) -> Callable[[Any], tuple[str, ...]]:
    return lambda value: tuple(map(_one_of(*choices), phrases(value)))


def _flag(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("true or false")
    return text in ("1", "true", "yes", "on")


def _pattern(value: Any) -> str:
    try:
        return re.compile(_text(value)).pattern
    except re.error as error:
        raise ValueError(f"a regular expression ({error})") from error


def _header_value(value: Any) -> str:
    if not str(value).isprintable():
        raise ValueError("text on one line")
    return str(value)


def _headers(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        value = [f"{name}: {text}" for name, text in value.items()]
    lines = [line for text in _several(value) for line in re.split(r"\n|\|(?= *[\w-]+: )", text)]
    matches = [re.fullmatch(r"\s*([\w-]+)\s*:\s*(.*?)\s*", line, re.A) for line in lines if line]
    if not all(matches):
        raise ValueError("'Name: value', with | between headers")
    return tuple((match[1], _header_value(match[2])) for match in matches if match)


def split_selector(selector: str) -> tuple[str, str]:
    """Its CSS, and the attribute that it asks for as Scrapy's selectors do, or else nothing.

    >>> split_selector("a.next::attr(href)"), split_selector("h1::text")
    (('a.next', 'href'), ('h1', ''))
    """
    found = re.fullmatch(r"(.*?)\s*(?:::text|::attr\(\s*([^()\s]+)\s*\))?", selector, re.S)
    return (found[1], found[2] or "") if found else (selector, "")


def _fields(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, list | tuple):
        value = "|".join(part if isinstance(part, str) else "=".join(part) for part in value)
    parts = re.split(r"\n|\|(?!=)", str(value))  # `[lang|=en]` is a selector
    matches = [re.fullmatch(r"\s*([^\W\d][\w-]*)\s*=\s*(\S.*?)\s*", p) for p in parts if p.strip()]
    if not all(matches):
        raise ValueError("'name=CSS selector', with | between fields")
    return tuple({match[1]: match[2] for match in matches if match}.items())


def _argument(default: _T, read: Callable[[Any], Any], meaning: str, saved: bool = True) -> _T:
    return field(default=default, metadata={"read": read, "help": meaning, "saved": saved})


@dataclass(frozen=True)
class Arguments:
    """Every option of a crawl, with its default."""

    # The topic
    seeds: tuple[str, ...] = _argument(
        (), _several, "URLs with commas between, or a file of them", False
    )
    whole: tuple[str, ...] = _argument(
        (), _several, "seeds whose sites or folders are collected as they are", False
    )
    keywords: tuple[str, ...] = _argument(
        (), phrases, "words or phrases, with commas between; +word is required, -word unwanted"
    )
    about: str = _argument("", _text, "the topic in a sentence or a paragraph", False)
    not_about: str = _argument("", _text, "what is not wanted, in words or a sentence", False)
    positives: tuple[str, ...] = _argument(
        (), _several, "on-topic examples: a folder of HTML or text files, or URLs", False
    )
    negatives: tuple[str, ...] = _argument(
        (), _several, "off-topic examples, given in the same way", False
    )
    dewey: str = _argument("", _text, "the topic's Dewey class, such as 598")
    model: str = _argument("", _text, "a topic model saved by `train`", False)
    dictionary: str = _argument("", _text, "a jieba user dictionary", False)
    threshold: float | None = _argument(
        None, share, "the least relevance that is on topic; by default 0.35"
    )
    topic: str = _argument("", _text, "a TOML file of these arguments", False)
    # The run
    out: str = _argument(
        "", _text, "the crawl's folder; by default under crawls/, named from the seeds", False
    )
    store: str = _argument(
        "", _text, "a PostgreSQL URL, for a crawl that many workers share", False
    )
    max_pages: int = _argument(1000, _count, "pages over the crawl's life; 0 for no limit")
    max_time: float = _argument(
        0.0, seconds, "stop this run after so long, such as 30m; 0 for no limit", False
    )
    max_disk: float = _argument(
        0.0, _size, "stop when the store is this large, such as 2GB; 0 for no limit", False
    )
    min_harvest: float = _argument(
        0.0, share, "stop when the recent harvest rate stays under this; 0 for never"
    )
    strategy: str = _argument(
        "hybrid",
        _text,
        "hybrid, bayes-hits, bayes, shark, best-first, pagerank, bfs, or an import path",
    )
    without: tuple[str, ...] = _argument((), phrases, "ranking signals to switch off")
    refresh: int | None = _argument(
        None, _count, "revisit what is due, and fetch at most this many new pages", False
    )
    revisit: float = _argument(86400.0, _deadline, "time until a page's first revisit")
    forget: tuple[str, ...] = _argument(
        (), _some_of("secrets", "code"), "go on without earlier runs' secrets or code", False
    )
    # Outside help
    advisor: str = _argument(
        "", _text, "an OpenAI-compatible API's base URL, or a class's import path"
    )
    advisor_model: str = _argument("", _text, "which of that API's models; by default its only one")
    advisor_budget: int | None = _argument(
        None, _count, "questions over the crawl's life; by default four for each page"
    )
    search_engine: str = _argument("", _text, "a SearXNG address, at which to find seeds")
    # Scope
    languages: tuple[str, ...] = _argument((), phrases, "keep only pages in these, such as zh,en")
    allowed_domains: tuple[str, ...] = _argument(
        (), phrases, "crawl only these domains and their subdomains"
    )
    blocked_domains: tuple[str, ...] = _argument((), phrases, "never crawl these domains")
    allow: str = _argument("", _pattern, "follow only URLs that match this regular expression")
    deny: str = _argument("", _pattern, "never follow URLs that match this one")
    max_depth: int | None = _argument(None, _count, "most links from a seed")
    max_tunnel: int | None = _argument(
        None, _count, "most off-topic pages in a row to follow links through"
    )
    max_host_pages: int = _argument(0, _count, "most pages from one host; 0 for no limit")
    allow_private: bool = _argument(False, _flag, "follow links to loopback and private addresses")
    # Requests
    delay: float = _argument(
        1.0, seconds, "seconds between requests to a host; 0 also allows several at once"
    )
    domain_hosts: int = _argument(
        5, _positive, "all hosts of a registered domain get at most so many hosts' rate of requests"
    )
    user_agent: str = _argument(
        USER_AGENT, _header_value, "the User-Agent header; add a way to reach you"
    )
    headers: tuple[tuple[str, str], ...] = _argument(
        (),
        _headers,
        "'Name: value', with | between headers; for the seeds' sites, and never saved",
        False,
    )
    cookies: str = _argument("", _text, "a browser's cookies.txt; only its path is saved")
    insecure_hosts: tuple[str, ...] = _argument(
        (), phrases, "hosts whose certificates are not checked"
    )
    render: bool = _argument(False, _flag, "read pages that need JavaScript in Chromium")
    # What is stored
    selector: str = _argument("", _text, "a CSS selector for the main text, used where it matches")
    fields: tuple[tuple[str, str], ...] = _argument(
        (), _fields, "fields of your own: 'name=CSS selector', with | between them"
    )
    documents: bool = _argument(True, _flag, "read PDF, Word, Excel and PowerPoint files")
    lists: bool = _argument(False, _flag, "also keep pages that only list other pages")
    raw: str = _argument(
        "all",
        _one_of("all", "relevant", "none"),
        "which raw responses to store: all, relevant or none",
    )
    dedup: str = _argument(
        "simhash", _text, "simhash, simhash-plain, shingling, imatch or spotsigs, and options"
    )
    keep: str = _argument(
        "first", _one_of("first", "original", "site"), "which copy stays: first, original or site"
    )
    copies: int = _argument(1, _positive, "how many copies of a text stay")
    # Limits
    max_bytes: float = _argument(10e6, _size, "size of a page after decompression; 0 for no limit")
    max_links: int = _argument(20_000, _positive, "distinct links on a page")
    max_nesting: int = _argument(5_000, _positive, "depth of a page's elements")
    max_url_length: int = _argument(4_096, _positive, "characters in a URL")
    max_redirects: int = _argument(20, _count, "redirects in a row")
    max_listings: int = _argument(100, _count, "sitemaps and feeds read for a host; 0 for none")
    trap_budget: int = _argument(
        40, _positive, "pages in a row with nothing new before a pattern of URLs is a trap"
    )
    timeout: float = _argument(
        60.0, _deadline, "time for a whole response, and again for reading or rendering it"
    )
    retries: int = _argument(2, _count, "further tries after a failure that may pass")
    max_wait: float = _argument(
        600.0,
        seconds,
        "end the run if no host will be ready within this time; nine times it if all fail",
    )
    lease_time: float = _argument(
        60.0, _deadline, "time after which a silent worker's URLs go to others"
    )

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Raises `CrawlError` for an unknown name or an unusable value."""
        known = {entry.name: entry for entry in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in known:
                raise unknown("argument", name, known)
            if value is None or value == "":
                continue
            try:
                values[name] = known[name].metadata["read"](value)
            except ValueError as error:
                shown = "" if name == "headers" else f", not '{value}'"
                raise CrawlError(f"The argument {name} must be {error}{shown}.") from error
        return cls(**values)

    @property
    def deadline(self) -> float:
        """Seconds after which a page is taken from a component that has not given it back."""
        return 10 * (self.timeout + self.delay)

    def wants_language(self, lang: str) -> bool:
        return not self.languages or lang in self.languages

    def unwanted(self, lang: str, kind: str) -> Reason | None:
        """Why a page is not to be kept, whatever it is about."""
        if not self.wants_language(lang):
            return Reason.LANGUAGE
        return Reason.LIST if kind == "list" and not self.lists else None

    def saved(self) -> dict[str, Any]:
        """What a crawl remembers for its next run."""
        return {e.name: getattr(self, e.name) for e in fields(self) if e.metadata["saved"]}
