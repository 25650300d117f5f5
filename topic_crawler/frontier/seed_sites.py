"""Exploring every seed's site: a bandit over the sites, with a best link within each.

A site is a seed's host, without `www.`, and the hosts under it. The best few links of a site that
has had less than its share of the pages gain a bonus. It is the index of MOSS (Audibert and Bubeck,
2009): it falls with each page of that site, and rises as the crawl goes on elsewhere. A host that
the crawl finds is explored once it has given an on-topic page.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.records import Host, Tier, UrlRecord
from topic_crawler.store.store import Store

_EXPLORATION_WEIGHT = 0.3
# A site's first pages go before all else, as long as they are a small part of its share.
_A_REAL_LOOK, _AFFORDABLE = 6, 0.06
_CANDIDATES, LINKS_TO_EXPLORE = 20, 3  # links of a site, in one cycle
_MOST_FOUND = 200  # hosts beyond the seeds' sites, in one cycle


@dataclass
class Site:
    name: str
    hosts: list[Host] = field(default_factory=list)

    @property
    def pages(self) -> int:
        return sum(host.pages for host in self.hosts)

    def leading(self) -> list[Host]:
        """Its hosts that have URLs waiting, the best first."""
        return sorted((host for host in self.hosts if host.best >= 0), key=lambda host: -host.best)


def seed_sites(store: Store) -> list[Site]:
    """A host under two of them belongs to the nearer one."""
    names = (host.name.removeprefix("www.") for host in store.hosts.of_seeds())
    sites = {name: Site(name) for name in names}
    for host in store.hosts.in_seed_domains():
        name = host.name
        while name and name not in sites:
            name = name.partition(".")[2]
        if name:
            sites[name].hosts.append(host)
    return list(sites.values())


def bonus(site_pages: int, fair_share: float) -> float:
    """`fair_share` is the crawl's pages over its sites."""
    if site_pages < _A_REAL_LOOK and site_pages <= _AFFORDABLE * fair_share:
        return 1.0
    return _EXPLORATION_WEIGHT * math.sqrt(max(0.0, math.log(fair_share / site_pages)) / site_pages)


def underexplored_sites(store: Store, pages: int, most: int) -> tuple[list[Site], float]:
    """The sites that have had least, and the fair share."""
    sites = [site for site in seed_sites(store) if site.pages and site.leading()]
    of_seeds = {host.id for site in sites for host in site.hosts}
    found = store.hosts.promising(_A_REAL_LOOK, _MOST_FOUND)
    sites += [Site(host.name, [host]) for host in found if host.id not in of_seeds]
    fair_share = pages / max(1, len(sites))
    behind = [site for site in sites if site.pages < fair_share]
    return sorted(behind, key=lambda site: site.pages)[:most], fair_share


def score_exploration(
    store: Store,
    scorer: LinkScorer,
    state: CrawlState,
    sites: Sequence[Site],
    fair_share: float,
) -> list[UrlRecord]:
    """The best links of these sites, scored anew."""
    best = [store.queue.best_ids(_CANDIDATES, site.leading()) for site in sites]
    known = store.queue.known([identity for identities in best for identity in identities])
    links = {n: r for n, r in known.items() if r.tier == Tier.NORMAL and r.evidence}
    scorer.score(state, list(links.values()))
    for site, identities in zip(sites, best, strict=True):
        own = sorted((links[n] for n in identities if n in links), key=lambda r: -r.score)
        for ahead, record in enumerate(own[:LINKS_TO_EXPLORE]):
            record.score = min(1.0, record.score + bonus(site.pages + ahead, fair_share))
    return list(links.values())
