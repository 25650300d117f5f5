"""The sites and sections that a crawl collects as they are, with no page judged."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Self

from topic_crawler import paging, urls
from topic_crawler.inputs.job import Job

_SECTION_LINKS = 3  # into its own folder, which tell a section's first page from an article


def folder_of(url: str) -> str:
    return urls.folders_above(url)[-1]


def _joined(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set().union(*groups)))


def is_inside(url: str, folders: Container[str]) -> bool:
    return any(folder in folders for folder in urls.folders_above(url))


@dataclass(frozen=True)
class Whole:
    """Folders, such as `a.test/` or `a.test/docs/`."""

    named: tuple[str, ...] = ()  # by the argument `whole`
    homes: tuple[str, ...] = ()  # of the seeds, if all are home pages and nothing else was given
    is_confined: bool = False  # whether the crawl stays in the named ones

    @classmethod
    def of(cls, job: Job) -> Self:
        others = set(job.seeds) - set(job.whole)
        are_homes = not job.names_a_subject and all(map(urls.is_folder_index, others))
        return cls(
            named=_joined(map(folder_of, job.whole)),
            homes=_joined(map(folder_of, others)) if are_homes else (),
            is_confined=bool(job.whole) and not others and not job.names_a_subject,
        )

    def resumed(self, job: Job) -> Self:
        whole = replace(self, named=_joined(self.named, map(folder_of, job.whole)))
        return replace(whole, is_confined=False) if job.names_a_subject else whole.beside(job.seeds)

    def beside(self, seeds: Iterable[str]) -> Self:
        """A seed elsewhere lets the crawl go there."""
        stays = self.is_confined and all(is_inside(seed, self.named) for seed in seeds)
        return replace(self, is_confined=stays)

    def with_hosts(self, hosts: Iterable[str]) -> Self:
        return replace(self, homes=_joined(self.homes, (folder_of(f"http://{h}/") for h in hosts)))

    def moved(self, seed: str, target: str) -> Self:
        """A seed's redirect names its folder anew. One that leads upwards does not widen it."""
        old, new = folder_of(seed), folder_of(target)
        if old.startswith(new) or is_inside(target, self.named + self.homes):
            return self
        if old in self.named:
            return replace(self, named=_joined(self.named, [new]))
        return replace(self, homes=_joined(self.homes, [new])) if old in self.homes else self

    def with_seed(self, url: str, links: Iterable[str], is_opening: bool) -> Self:
        """Once a seed has been read. If one of the first is no home page, they are all examples."""
        if not self.homes or is_inside(url, self.named):
            return self
        folder = folder_of(url)
        inside = {paging.list_key(link) for link in links if is_inside(link, [folder])}
        if urls.is_home(url) or (urls.is_folder_index(url) and len(inside) > _SECTION_LINKS):
            return (
                self if is_inside(url, self.homes) else replace(self, homes=(*self.homes, folder))
            )
        was_a_home = folder in self.homes
        return replace(self, homes=()) if is_opening and was_a_home else self
