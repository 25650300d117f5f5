"""What a run tells its user: where it is, the topic as understood, progress, and a summary."""

import asyncio
import shlex
import time
from collections import Counter
from dataclasses import replace

from topic_crawler.crawl.progress import about_unreached, by_site, completeness, in_sentences
from topic_crawler.crawl.status import GUESSED, about_whole, topic_words
from topic_crawler.crawl.tasks import StoreCalls
from topic_crawler.crawl.writer import Writer
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.gates import GATES
from topic_crawler.frontier.failures import Outage
from topic_crawler.page import timestamp
from topic_crawler.reasons import Reason, State, Stop
from topic_crawler.store.crawl_state import Latest
from topic_crawler.store.pages import KEPT, LEFT_OUT_AS_LISTS
from topic_crawler.store.records import Kind
from topic_crawler.store.store import Store
from topic_crawler.terminal import ProgressLine, count, duration, say

_WHY = {
    Stop.BUDGET: "it reached its page budget. To go on, run it again with a larger max_pages",
    Stop.EXHAUSTED: "there is nothing left to fetch",
    Stop.HARVEST: "its harvest rate stayed under min_harvest. To go on, give a lower one",
    Stop.PAUSED: "every host with URLs left is paused. Run it again later to resume",
    Stop.TIME: "it reached max_time. Run the same command to resume",
    Stop.DISK: "it reached max_disk. To go on, run it again with a larger one",
    Stop.FAULT: "of the error below. What was committed is safe: "
    "put it right, then run the same command to resume",
    "shutdown": "it was interrupted. Run the same command to resume",
}
_NAMED_HOSTS = 5
_WITH_COOKIES = "pass the gate in your browser, give its cookies.txt as cookies"
_ADVICE = {
    Reason.GATE: f" (to crawl it, {_WITH_COOKIES})",
    Reason.CERTIFICATE: " (to crawl it all the same, name it in insecure_hosts)",
    Reason.PRIVATE: " (to crawl it all the same, give allow_private)",
}


_WORTH_TELLING = 60.0  # seconds
_REDRAW = 0.3  # seconds


class Report:
    """Prints a run's progress and its summary."""

    def __init__(self, store: Store, latest: Latest, calls: StoreCalls, writer: Writer) -> None:
        self._store, self._latest, self._calls, self._writer = store, latest, calls, writer
        self._arguments = latest().arguments
        self._line = ProgressLine()
        self._started = time.monotonic()
        self._has_told_topic = False
        self.missing_from_feed = 0

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def begin(self, longest_time: float | None) -> None:
        """`longest_time` is how many seconds the crawl is ready to wait for its best hosts."""
        earlier = self._latest().counters.pages
        verb = f"Resuming after {count(earlier, 'page')} in" if earlier else "Crawling into"
        say(f"{verb} {self._store.db.location}")
        setup = self._latest().setup
        if setup.topic.about:
            wanted = ", ".join(setup.topic.terms(setup.segmenter()))
            unwanted = ", ".join(setup.topic.unwanted_terms(setup.segmenter()))
            say(f"Read as: {wanted}{f'; but not {unwanted}' * bool(unwanted)}")
        if longest_time and longest_time >= _WORTH_TELLING and self._arguments.refresh is None:
            say(
                "It waits for the hosts with the best links, so as to waste none of its pages. "
                f"That takes up to about {duration(longest_time)}."
            )

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_REDRAW)
            await self.tell_topic()
            self._line.show(self._progress())

    async def tell_topic(self) -> None:
        if (snapshot := self._latest().snapshot) and not self._has_told_topic:
            self._has_told_topic = True
            self._line.clear()
            if folders := self._latest().setup.whole_folders:
                say(about_whole(folders))
                if not self._latest().setup.topic.names_a_subject:
                    return
            words = await self._calls(topic_words, self._store, self._latest())
            self._line.clear()
            say(f"Topic: {', '.join(words) or 'unclear, as the seeds have no text'}")
            if not words or snapshot.is_guessed:
                say(GUESSED)

    def _progress(self) -> str:
        counters = self._latest().counters
        pages, relevant = counters.pages, counters.relevant
        return (
            f"{pages:,} pages | {relevant:,} on topic | harvest {relevant / max(1, pages):.0%} | "
            f"queue {counters.waiting:,} | {self._writer.new_pages / self._elapsed:.1f} pages/s"
        )

    def failed(self) -> None:
        self._line.clear()
        say(f"Stopped because {_WHY[Stop.FAULT]}.")

    def end(self, reason: str, outage: Outage | None) -> None:
        """Raises `CrawlError` if no seed, or in the end nothing at all, could be fetched."""
        self._line.clear()
        if reason == Stop.NO_SEED:
            raise CrawlError(f"No seed could be fetched: {self._what_became_of_seeds()}.")
        if reason == Stop.OFFLINE:
            raise CrawlError(
                f"Gave up waiting, as no host can be reached ({outage and outage.cause}): "
                "run the same command to resume."
            )
        store = self._store
        why = _WHY.get(reason, f"of {reason}. Run the same command to resume")
        if self._arguments.refresh is not None and reason in (Stop.BUDGET, Stop.EXHAUSTED):
            why = "the refresh is done"
        say(f"Stopped because {why}.")
        counters, reasons = store.metadata.counters(), Counter[str]()
        for url_state, name, number in store.queue.tally():
            reasons[name or ""] += number
            reasons["failed"] += number * (url_state == State.FAILED)
        pages, new = counters.pages, self._writer.new_pages
        say(
            f"{count(pages, 'page')} ({new:,} in this run, {self._elapsed:.0f} s), "
            f"{counters.relevant:,} on topic "
            f"(harvest rate {counters.relevant / max(1, pages):.0%}), "
            f"{count(reasons[Reason.DUPLICATE], 'duplicate')}, {store.pages.count(KEPT):,} kept. "
            f"{reasons['failed']:,} failed, {counters.waiting:,} waiting."
        )
        if self._arguments.refresh is None:
            state = replace(self._latest(), counters=counters)
            for sentence in in_sentences(completeness(store, state), pages):
                say(sentence)
            for sentence in about_unreached(by_site(store)):
                say(sentence)
        else:
            seen = store.queue.outcomes_since(store.db.now() - self._elapsed - 0.001)
            say(
                f"Revisits: {seen['unchanged']:,} unchanged, {seen['changed']:,} changed, "
                f"{seen[Reason.GONE]:,} gone."
            )
            if kept := seen[Reason.GATE]:
                say(
                    f"Left as stored: {count(kept, 'page')} now behind a login or a consent form. "
                    "New cookies may let the crawl in."
                )
        for seed in [seed for seed in store.queue.failed(3) if seed.kind == Kind.SEED]:
            say(f"The seed {seed.url} failed: {seed.reason}.")
        if lists := store.pages.count(LEFT_OUT_AS_LISTS):
            say(
                f"Left out as lists of other pages: {count(lists, 'on-topic page')}. "
                "To keep them, run again with lists=true (--lists), which needs no new fetch."
            )
        if self.missing_from_feed:
            say(f"The feed lacks {self.missing_from_feed:,} earlier pages, which `export` has.")
        self._remark(reasons[Reason.NEEDS_JAVASCRIPT])
        if private := reasons[Reason.PRIVATE]:
            say(f"{count(private, 'URL')} led to a private address; allow_private follows those.")
        place = shlex.quote(store.db.location)
        if self._arguments.refresh is not None:
            began = timestamp(store.db.now() - self._elapsed - 1)[:19]
            say(f"To see what is new: topic-crawler changes {place} --since {began}Z")
            return
        say(
            f'Next:\n  topic-crawler search {place} "some words"\n'
            f"  topic-crawler serve {place}\n  topic-crawler export {place} > pages.jsonl"
        )

    def _name_gates(self) -> None:
        gated = self._store.queue.gated()
        for host, pages, example in gated[:_NAMED_HOSTS]:
            details = (detail for _, _, detail in reversed(self._store.queue.history(example)))
            gate = next((detail for detail in details if detail in GATES), "a gate")
            say(f"{host} has {count(pages, 'page')} behind {gate}.")
        if len(gated) > _NAMED_HOSTS:
            say(f"So have {len(gated) - _NAMED_HOSTS:,} more hosts.")
        if gated:
            say(f"To read those: {_WITH_COOKIES}, and run again.")

    def _remark(self, scripted: int) -> None:
        self._name_gates()
        paused = self._store.hosts.paused()
        for host in paused[:_NAMED_HOSTS]:
            say(f"Paused {host.name}: {host.paused}{_ADVICE.get(Reason(host.paused or ''), '')}.")
        if (more := len(paused) - _NAMED_HOSTS) > 0:
            say(f"{more:,} more hosts are paused; `topic-crawler status` lists them.")
        if scripted and not self._arguments.render:
            say(
                f"{count(scripted, 'page')} could not be read without JavaScript: "
                "install the 'javascript' extra and Chromium, and run again with render=true."
            )

        if (lists := self._latest().counters.scripted_lists) and not self._arguments.render:
            say(
                f"On {count(lists, 'page')}, a script writes a list or its pager. "
                "A crawl with render=true would follow all their links."
            )

    def _what_became_of_seeds(self) -> str:
        seeds, queue = self._store.queue.special(Kind.SEED), self._store.queue
        ends = [seed for seed in seeds if seed.reason != Reason.REDIRECT] or seeds
        told = []
        for seed in ends[-3:]:
            detail = next((d for _, _, d in reversed(queue.history(seed.id))), "")
            advice = _ADVICE.get(Reason(seed.reason), "") if seed.reason else ""
            advice = (
                " (run again with render=true)"
                if seed.reason == Reason.NEEDS_JAVASCRIPT
                else advice
            )
            cause = ", ".join(filter(None, (seed.reason or "its host is paused", detail)))
            told.append(f"{seed.url} ({cause}){advice}")
        return ("; ".join(told) or "the search engine found none") + (
            f"; and {len(ends) - 3} more" if len(ends) > 3 else ""
        )
