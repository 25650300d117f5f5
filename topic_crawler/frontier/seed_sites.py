"""The seeds' sites. Each is a seed's host, without `www.`, and the hosts under it."""

from dataclasses import dataclass, field

from topic_crawler.store.records import Host
from topic_crawler.store.store import Store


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
