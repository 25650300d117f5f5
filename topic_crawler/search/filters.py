"""What narrows a search, and the counts by which it can be narrowed further."""

import calendar
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.times import read_date

Facets = dict[str, list[tuple[str, int]]]
_FACET_VALUES, _DATE_VALUES = 8, 12
_EVERY_VALUE = 60_000
FACET_FIELDS = {
    name: {"terms": {"field": name, "size": _EVERY_VALUE}}
    for name in ("site", "dewey", "lang", "kind", "month")
}


@dataclass(frozen=True)
class Filters:
    """What a hit must be, besides matching the words."""

    site: str = ""
    lang: str = ""
    dewey: str = ""
    after: date | None = None
    before: date | None = None
    off_topic_too: bool = False
    kind: str = ""
    period: str = ""  # a year, or a month such as 2024-03
    excluded_sites: tuple[str, ...] = ()

    @classmethod
    def read(cls, values: Mapping[str, str]) -> Self:
        """From the names that a query and an address use."""
        return cls(
            site=values.get("site", ""),
            lang=values.get("lang", "").lower(),
            dewey=values.get("dewey", ""),
            after=read_date(values.get("after")),
            before=read_date(values.get("before")),
            kind=values.get("kind", "").lower(),
            period=values.get("date", ""),
            excluded_sites=tuple(filter(None, values.get("not_site", "").split(","))),
        )

    def days(self) -> tuple[date, date]:
        """The first and the last that are allowed."""
        first, last = self.after or date.min, self.before or date.max
        if not self.period:
            return first, last
        if not (found := re.fullmatch(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?", self.period, re.A)):
            raise CrawlError(f"'{self.period}' is not a year or a month: write it as 2024-01.")
        year, months = int(found[1]), (int(found[2] or 1), int(found[2] or 12))
        end = date(year, months[1], calendar.monthrange(year, months[1])[1])
        return max(first, date(year, months[0], 1)), min(last, end)


def facets(aggregated: Mapping[str, Any], by_month: bool) -> Facets:
    """Each count is of the hits that remain when its value is added as a filter."""
    counts = {
        name: Counter(
            {bucket["key"]: bucket["doc_count"] for bucket in field["buckets"] if bucket["key"]}
        )
        for name, field in aggregated.items()
    }
    periods: Counter[str] = Counter()
    for month, count in counts.pop("month").items():
        periods[month if by_month else month[:4]] += count
    found = {name: values.most_common(_FACET_VALUES) for name, values in counts.items()}
    # A site's filter takes in its subdomains.
    hosts = counts["site"].items()
    sites = [
        (site, sum(count for host, count in hosts if site in host and urls.within(host, site)))
        for site, _ in found["site"]
    ]
    found["site"] = sorted(sites, key=lambda pair: -pair[1])
    return found | {"date": sorted(periods.items(), reverse=True)[:_DATE_VALUES]}
