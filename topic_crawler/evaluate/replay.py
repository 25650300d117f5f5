"""One crawl of a frozen web, through the same frontier as a live one, with no clock or network."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from topic_crawler.evaluate.webs import FrozenWeb
from topic_crawler.frontier.frontier import Frontier, Stop
from topic_crawler.frontier.reading import Reader, Reading
from topic_crawler.frontier.visits import Visit
from topic_crawler.inputs.request import Request
from topic_crawler.page import robots, urls
from topic_crawler.reasons import Reason, Refusal
from topic_crawler.store.database import SQLite
from topic_crawler.store.records import Kind
from topic_crawler.store.store import Store


@dataclass
class Replay:
    web: FrozenWeb
    frontier: Frontier
    reader: Reader

    @classmethod
    def start(cls, web: FrozenWeb, request: Request, store: Store | None = None) -> Self:
        """Without a store, the crawl is held in memory."""
        arguments = replace(
            request.arguments, delay=0.0, raw="all" if store else "none", retries=0, max_wait=0.0
        )
        frontier = Frontier(store or Store(SQLite(None)), replace(request, arguments=arguments))
        return cls(web, frontier, frontier.context.setup.reader())

    def visits(self) -> Iterator[Visit]:
        """Crawls to the end, and yields each visit just before its commit."""
        frontier = self.frontier
        rules: dict[str, robots.Robots] = {}
        while True:
            if lesson := frontier.lesson():
                frontier.adopt(lesson, lesson.learn())
                while frontier.rescore():
                    pass
            visits = frontier.lease(1, Counter())
            if not visits and isinstance(stop := frontier.outlook(), Stop):
                frontier.close(stop)
                return
            for visit in visits:
                self._fetch(visit, rules)
                yield visit
                frontier.commit([visit])

    def _fetch(self, visit: Visit, rules: dict[str, robots.Robots]) -> None:
        url, host = visit.url, urls.host(visit.url)
        if host not in rules:
            found = self.web.get(f"http://{host}/robots.txt")
            body = found.body if found and found.status == 200 else b""
            rules[host] = robots.Robots(url, body, self.frontier.context.arguments.user_agent)
        visit.sitemaps = rules[host].sitemaps
        listing = visit.entry.kind == Kind.LISTING
        outcome = (
            self.web.read(url, self.reader, listing)
            if rules[host].allows(url)
            else Refusal(Reason.ROBOTS)
        )
        if isinstance(outcome, Reading):
            visit.reading = outcome
        elif isinstance(outcome, str):
            visit.moved_to = outcome
        else:  # a frozen web never recovers, so there is nothing to wait for
            is_challenge = outcome.reason == Reason.CHALLENGE
            visit.refusal = Refusal(Reason.REFUSED) if is_challenge else outcome
