"""The counts by which a search can be narrowed."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from topic_crawler import urls
from topic_crawler.search.filters import UNDATED

Facets = dict[str, list[tuple[str, int]]]
_MOST_VALUES, _EVERY_VALUE = 40, 60_000
FACET_FIELDS = {
    name: {"terms": {"field": name, "size": _EVERY_VALUE}}
    for name in ("site", "dewey", "lang", "kind", "month")
}


def facets(
    aggregated: Mapping[str, Any], by_month: bool, count_on_site: Callable[[str], int]
) -> Facets:
    """Each count is of the hits that remain when its value is added as a filter."""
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
    found = {name: values.most_common(_MOST_VALUES) for name, values in counts.items()}
    # A site's filter takes in its subdomains, and one hit may have copies on several of them.
    hosts = "\n".join(counts["site"])
    sites = [
        (site, count_on_site(site) if _has_subdomains(site, hosts) else count)
        for site, count in found["site"]
    ]
    found["site"] = sorted(sites, key=lambda pair: -pair[1])
    dates = sorted(periods.items(), reverse=True)[:_MOST_VALUES]
    return found | {"date": dates + [(UNDATED, undated)] * bool(undated)}


def _has_subdomains(site: str, hosts: str) -> bool:
    """Or other ports."""
    is_possible = f".{site}" in hosts or f"{site}:" in hosts
    return is_possible and any(host != site and urls.within(host, site) for host in hosts.split())
