"""What a run tells its user: where it is, the topic as understood, progress, and a summary."""

import asyncio
import shlex
import sys
from collections import Counter

from topic_crawler.crawl.run import Run
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.frontier import Stop
from topic_crawler.frontier.status import topic_words
from topic_crawler.reasons import Reason, State
from topic_crawler.store.pages import KEPT
from topic_crawler.store.records import Kind
from topic_crawler.terminal import count, say

_WHY = {
    Stop.BUDGET: "it reached its page budget. To go on, run it again with a larger max_pages",
    Stop.EXHAUSTED: "there is nothing left to fetch",
    Stop.PAUSED: "every host with URLs left is paused. Run it again later to resume",
    Stop.TIME: "it reached max_time. Run the same command to resume",
    Stop.DISK: "it reached max_disk. To go on, run it again with a larger one",
    Stop.FAULT: "of the error below. What was committed is safe: "
    "put it right, then run the same command to resume",
    "shutdown": "it was interrupted. Run the same command to resume",
}
_ADVICE = {Reason.CERTIFICATE: " (to crawl it all the same, name it in insecure_hosts)"}


class Report:
    def __init__(self, run: Run) -> None:
        self._run, self._store = run, run.frontier.store
        self._live = sys.stderr.isatty()
        self._task: asyncio.Task[None] | None = None

    def begin(self) -> None:
        earlier = self._run.frontier.pages_at_start
        verb = f"Resuming after {count(earlier, 'page')} in" if earlier else "Crawling into"
        say(f"{verb} {self._store.db.location}")
        self._task = asyncio.ensure_future(self._show_progress())

    async def topic(self) -> None:
        words = await self._run.call(topic_words, self._run.frontier.context)
        self._clear()
        say(f"Topic: {', '.join(words) or 'unclear, as the seeds have no text; give keywords'}")

    def _clear(self) -> None:
        if self._live:
            print(f"\r{' ' * 79}\r", end="", file=sys.stderr)

    async def _show_progress(self) -> None:
        """One line that redraws itself on a terminal, and a line a minute in a log."""
        run = self._run
        while True:
            await asyncio.sleep(0.3 if self._live else 60)
            counters = run.frontier.context.counters
            pages, relevant = counters["pages"], counters["relevant"]
            line = (
                f"{pages:,} pages | {relevant:,} on topic | "
                f"harvest {relevant / max(1, pages):.0%} | "
                f"queue {counters['waiting']:,} | {run.committed / run.elapsed:.1f} pages/s"
            )
            print(
                f"\r{line:79.79}" if self._live else f"{line}\n",
                end="",
                file=sys.stderr,
                flush=True,
            )

    def end(self, reason: str) -> None:
        """Raises `CrawlError` if no seed could be fetched."""
        if self._task:
            self._task.cancel()
        self._clear()
        if reason == Stop.NO_SEED:
            raise CrawlError(f"No seed could be fetched: {self._what_became_of_seeds()}.")
        run, store = self._run, self._store
        why = _WHY.get(reason, f"of {reason}")
        if run.arguments.refresh is not None and reason in (Stop.BUDGET, Stop.EXHAUSTED):
            why = "the refresh is done"
        say(f"Stopped because {why}.")
        if reason == Stop.FAULT:
            return
        counters, reasons = store.notes.counters(), Counter[str]()
        for state, name, number in store.queue.tally():
            reasons[name or ""] += number
            reasons["failed"] += number * (state == State.FAILED)
        pages = counters["pages"]
        say(
            f"{count(pages, 'page')} ({run.committed:,} in this run, {run.elapsed:.0f} s), "
            f"{counters['relevant']:,} on topic "
            f"(harvest rate {counters['relevant'] / max(1, pages):.0%}), "
            f"{count(reasons[Reason.DUPLICATE], 'duplicate')}, {store.pages.count(KEPT):,} kept. "
            f"{reasons['failed']:,} failed, {counters['waiting']:,} waiting."
        )
        if run.arguments.refresh is not None:
            seen = store.queue.outcomes_since(store.db.now() - run.elapsed - 0.001)
            say(
                f"Revisits: {seen['unchanged']:,} unchanged, {seen['changed']:,} changed, "
                f"{seen[Reason.GONE]:,} gone."
            )
        self._remark(reasons[Reason.NEEDS_JAVASCRIPT])
        place = shlex.quote(store.db.location)
        say(
            f'Next:\n  topic-crawler search {place} "some words"\n'
            f"  topic-crawler serve {place}\n  topic-crawler export {place} > pages.jsonl"
        )

    def _remark(self, scripted: int) -> None:
        paused = self._store.hosts.paused()
        for host in paused[:5]:
            say(f"Paused {host.name}: {host.paused}{_ADVICE.get(Reason(host.paused or ''), '')}.")
        if len(paused) > 5:
            say(f"{len(paused) - 5:,} more hosts are paused; `topic-crawler status` lists them.")
        if scripted and not self._run.arguments.render:
            say(
                f"{count(scripted, 'page')} could not be read without JavaScript: "
                "install the 'javascript' extra and Chromium, and run again with render=true."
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
        return "; ".join(told) + (f"; and {len(ends) - 3} more" if len(ends) > 3 else "")
