"""How each seed's site has done, as plain data and in words."""

from collections.abc import Iterator, Sequence
from typing import Any

from topic_crawler.frontier.seed_sites import Site, seed_sites
from topic_crawler.store.store import Store
from topic_crawler.terminal import count

YIELDING, DRY, LOOKED_AT = "yielding", "run dry", "looked at"
NOT_REACHED, FAILED = "not reached", "gave no page"
_A_LOOK = 3  # pages, with the seed
_LATELY = 20  # pages
_NAMED = 5  # sites, in a sentence


def _state(site: Site, waiting: int, since_on_topic: int | None) -> str:
    """`since_on_topic` counts its pages after the last that was; it is None if none was."""
    if not waiting:
        return DRY if site.pages else FAILED
    if site.pages < _A_LOOK:
        return NOT_REACHED
    if since_on_topic is None:
        return LOOKED_AT
    return YIELDING if since_on_topic < _LATELY else DRY


def by_site(store: Store) -> list[dict[str, Any]]:
    """Those with the most kept pages first."""
    sites = seed_sites(store)
    groups = [[host.id for host in site.hosts] for site in sites]
    yields = store.pages.yields_by_host()
    waiting = store.queue.waiting_by_host([host for group in groups for host in group])
    of_sites = [[yields[host] for host in group if host in yields] for group in groups]
    lasts = [max((last for _, last in each), default=0) for each in of_sites]
    since = store.pages.count_after(list(zip(groups, lasts, strict=True)), _LATELY)
    rows = []
    for place, site in enumerate(sites):
        left = sum(waiting.get(host, 0) for host in groups[place])
        rows.append(
            {
                "site": site.name,
                "pages": site.pages,
                "kept": sum(kept for kept, _ in of_sites[place]),
                "waiting": left,
                "state": _state(site, left, since[place] if lasts[place] else None),
            }
        )
    return sorted(rows, key=lambda row: (-row["kept"], -row["pages"]))


def about_unreached(sites: Sequence[dict[str, Any]]) -> Iterator[str]:
    """`sites` is from `by_site`."""
    names = [site["site"] for site in sites if site["state"] == NOT_REACHED]
    if names and len(sites) > 1:
        more = f", and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        yield (
            f"The crawl did not get far enough to look at {count(len(names), 'site')}: "
            f"{', '.join(names[:_NAMED])}{more}."
        )
