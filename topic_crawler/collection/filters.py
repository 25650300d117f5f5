"""What narrows a search, and the facets that count the hits for each choice."""

import calendar
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any, Self

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.characters import simplify
from topic_crawler.inputs.times import read_date
from topic_crawler.scope import domain

UNDATED = "undated"
NAMES = ("site", "lang", "dewey", "kind", "date", "published", "after", "before")
EXCLUDABLE = NAMES[:-2]
_KINDS = {"文章": "article", "列表": "list", "文档": "document", "帖子": "thread"}
_PERIOD = re.compile(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?", re.A)
_MOST_VALUES = 50
Facets = dict[str, list[tuple[str, int]]]
USUAL_VALUES, EVERY_VALUE = 40, 60_000
FACET_FIELDS = {
    name: {"terms": {"field": name, "size": EVERY_VALUE}}
    for name in ("site", "dewey", "lang", "kind", "month")
}


class QueryError(CrawlError):
    """A fault in what was asked, which may be told to whoever asked."""


@contextmanager
def as_query_error() -> Iterator[None]:
    try:
        yield
    except CrawlError as error:
        raise QueryError(str(error)) from error


@dataclass(frozen=True)
class Filters:
    """What a hit must be, besides matching the words.

    A text may hold several values, with commas between, of which a hit must have one.
    """

    site: str = ""
    lang: str = ""
    dewey: str = ""
    after: date | None = None
    before: date | None = None
    off_topic_too: bool = False
    kind: str = ""
    period: str = ""  # a year or a month, in which it was published or else fetched
    published: str = ""  # the same, by the day of publication alone
    excluded: tuple[tuple[str, str], ...] = ()  # each a filter's name and its values

    def __post_init__(self) -> None:
        if self.after and self.before and self.after > self.before:
            raise QueryError(f"The dates run backwards, from {self.after} to {self.before}.")

    @classmethod
    def read(cls, values: Mapping[str, str]) -> Self:
        """From the names that a query and an address use."""
        with as_query_error():
            return cls(
                site=values.get("site", ""),
                lang=values.get("lang", ""),
                dewey=values.get("dewey", ""),
                after=read_day(values.get("after"), is_end=False),
                before=read_day(values.get("before"), is_end=True),
                kind=values.get("kind", ""),
                period=values.get("date", ""),
                published=values.get("published", ""),
                excluded=tuple(
                    (name, text) for name in EXCLUDABLE if (text := values.get(f"not_{name}"))
                ),
            )

    def required_tags(self) -> list[list[str]]:
        """A hit has one tag of each list."""
        texts = self.site, self.lang, self.dewey, self.kind, self.period, self.published
        return list(filter(None, map(_tags, EXCLUDABLE, texts)))

    def banned_tags(self) -> list[str]:
        """A page is not excluded for the site of one of its copies."""
        tags = [tag for name, text in self.excluded for tag in _tags(name, text)]
        return [f"own-{tag}" if tag.startswith("site:") else tag for tag in tags]


def read_day(text: str | None, is_end: bool) -> date | None:
    """A year or a month stands for its first day, or its last."""
    if not (period := _PERIOD.fullmatch(text or "")):
        return read_date(text)
    year, month = int(period[1]), int(period[2] or (12 if is_end else 1))
    return date(year, month, calendar.monthrange(year, month)[1] if is_end else 1)


def _tags(name: str, text: str) -> list[str]:
    values = filter(None, map(str.strip, text.split(",")[:_MOST_VALUES]))
    with as_query_error():
        return [_tag(name, value) for value in values]


def _tag(name: str, value: str) -> str:
    if name == "site":
        return f"site:{domain(value)}"
    value = value.lower()
    if name == "lang":
        return f"lang:{_language(value)}"
    if name == "kind" and value not in (*_KINDS, *_KINDS.values()):
        raise CrawlError(f"'{value}' is not a kind: write article, thread, list or document.")
    if name in ("date", "published"):
        if value == UNDATED:
            return f"published:{UNDATED}"
        if not _PERIOD.fullmatch(value):
            raise CrawlError(f"'{value}' is not a year or a month: write it as 2024-01.")
    return f"{name}:{_KINDS.get(value, value)}"


@cache
def _language_codes() -> dict[str, str]:
    """By each language's names in English and Chinese."""
    from babel import Locale

    listed = (pair for tag in ("en", "zh") for pair in Locale(tag).languages.items())
    codes = {name.lower(): code.partition("_")[0] for code, name in listed}
    # 英语 is also written 英文.
    return {name.replace("语", "文"): code for name, code in codes.items()} | codes | {"汉语": "zh"}


def _language(value: str) -> str:
    if code := re.fullmatch("([a-z]{2,3})(?:[-_].*)?", value):
        return code[1]
    if named := _language_codes().get(simplify(value)):
        return named
    raise CrawlError(f"'{value}' is not a language: write its code, such as zh or en.")


def facets(
    aggregated: Mapping[str, Any], by_month: bool, count_on_site: Callable[[str], int], most: int
) -> tuple[Facets, dict[str, int]]:
    """Each count is of the hits that remain when its value is added as a filter.

    It also says how many values each facet has beyond the `most` that it lists.
    """
    counts = {
        name: Counter(
            {bucket["key"]: bucket["doc_count"] for bucket in field["buckets"] if bucket["key"]}
        )
        for name, field in aggregated.items()
    }
    undated = counts["month"].pop(UNDATED, 0)
    periods: Counter[str] = Counter()
    for month, count in counts.pop("month").items():
        periods[month if by_month else month[:4]] += count
    found = {name: values.most_common(most) for name, values in counts.items()}
    # A site's filter takes in its subdomains, and one hit may have copies on several of them.
    wider = _domains_above(counts["site"])
    sites = [
        (site, count_on_site(site) if site in wider else count) for site, count in found["site"]
    ]
    found["site"] = sorted(sites, key=lambda pair: -pair[1])
    dates = sorted(periods.items(), reverse=True)[:most]
    sizes = {name: len(values) for name, values in (counts | {"date": periods}).items()}
    unlisted = {name: size - most for name, size in sizes.items() if size > most}
    return found | {"date": dates + [(UNDATED, undated)] * bool(undated)}, unlisted


def _domains_above(hosts: Iterable[str]) -> set[str]:
    """Those whose filter takes in one of these hosts as a subdomain, or as another port."""
    found = set()
    for host in hosts:
        if ":" in host:
            found.add(host := urls.hostname(host))
        while (host := host.partition(".")[2]) and host not in found:
            found.add(host)
    return found
