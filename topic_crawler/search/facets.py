"""The counts by which a search can be narrowed."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from topic_crawler import urls
from topic_crawler.search.filters import UNDATED

Facets = dict[str, list[tuple[str, int]]]
USUAL_VALUES, EVERY_VALUE = 40, 60_000
FACET_FIELDS = {
    name: {"terms": {"field": name, "size": EVERY_VALUE}}
    for name in ("site", "dewey", "lang", "kind", "month")
}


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
