"""Edits that wait for the end of a run, to be told from counters or passed by the user's code.

A counter is a number that has risen, to different values, on nearly all of a site's revisited pages
that have its label. Where too few pages were revisited to tell, a few more are.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from topic_crawler.frontier.revisits import next_revisit, queue_again
from topic_crawler.ingest import changed_numbers, joining
from topic_crawler.ingest.edits import Difference, DoubtfulLine
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.events import Edit
from topic_crawler.store.pages import WITH_TEXT, Part, page_state
from topic_crawler.store.records import PageRow, Pending
from topic_crawler.store.store import Store

_PAGES_TO_JUDGE_A_LABEL = 3  # pages with a label, from which it can be judged
_TO_BECOME, _TO_STAY = 0.75, 0.25  # the share of them on which a counter has risen
_SEARCHED = 200  # of a host's latest pages, for more that have a label
_SHOWN_LINES, _SHOWN_LENGTH = 20, 1000


@dataclass(frozen=True)
class _Held:
    host: int
    run: float  # when the run that found it began
    difference: Difference

    def pack(self) -> str:
        return json.dumps([self.host, self.run, vars(self.difference)])

    @classmethod
    def unpack(cls, packed: str) -> Self:
        host, run, found = json.loads(packed)
        doubts = [DoubtfulLine(*doubt) for doubt in found["doubts"]]
        return cls(host, run, Difference(found["removed"], found["added"], doubts, found["facts"]))


@dataclass(frozen=True)
class _Findings:
    """What one host's revisits show of the labels that are in doubt."""

    counters: set[str]
    unknown: set[str]
    revisited: set[int]


def _shown(lines: Iterable[str]) -> list[str]:
    return [
        line[:_SHOWN_LENGTH] for line in list(dict.fromkeys(filter(None, lines)))[:_SHOWN_LINES]
    ]


class HeldEdits:
    """They are kept in the store, so a run that is killed leaves them to the next."""

    def __init__(self, store: Store, tracker: StateTracker) -> None:
        self._store, self._tracker = store, tracker
        self._began = store.db.now()
        self._asked: set[int] = set()  # hosts

    def report(
        self, batch: Batch, state: CrawlState, row: PageRow, article: int, found: Difference
    ) -> None:
        """Call it once the page's new version is saved in the batch."""
        if not found.doubts and not state.setup.user_code:
            edit = Edit(_shown(found.removed), _shown(found.added), found.facts)
            batch.save_edit(joining.first_page(batch, row, article), edit)
            return
        if state.setup.user_code:  # what it took out of the last version stays out
            shown = self._shown_text(joining.first_page(batch, row, article))
            doubts = [d if d.before in shown else d._replace(before="") for d in found.doubts]
            removed = [line if line in shown else "" for line in found.removed]
            facts = [fact for fact in found.facts if fact[1] in shown]
            found = Difference(removed, found.added, doubts, facts)
        held = _Held(row.host, self._began, found)
        if packed := self._store.pages.held_edits([row.number]).get(row.number):
            earlier = _Held.unpack(packed).difference
            both = (getattr(earlier, name) + getattr(found, name) for name in vars(found))
            held = replace(held, difference=Difference(*both))
        batch.save_part(Part.HELD_EDIT, row.number, held.pack())

    def _shown_text(self, row: PageRow) -> str:
        """Nothing is shown of a page that the user's code has never passed."""
        if row.pending == Pending.FIRST_VERSION:
            return ""
        (page,) = self._store.pages.publish([row])
        return f"{page.title}\n{page.published}\n{page.text}"

    def _by_host(self) -> dict[int, dict[int, _Held]]:
        found: defaultdict[int, dict[int, _Held]] = defaultdict(dict)
        for number, packed in self._store.pages.held_edits().items():
            held = _Held.unpack(packed)
            found[held.host][number] = held
        return found

    def _findings(self, host: int, edits: Mapping[int, _Held]) -> _Findings:
        pages = self._store.pages
        risen: defaultdict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
        for number, held in edits.items():
            for doubt in held.difference.doubts:
                for label, values in doubt.rises.items():
                    risen[label][number] = tuple(values)
        if not risen:
            return _Findings(set(self._remembered(host)), set(), set())
        labelled_pages = {label: set(on) for label, on in risen.items()}
        revisited = pages.revisited_since(host, min(held.run for held in edits.values()))
        for rows in pages.in_order(revisited):
            for number, text in pages.texts(row.number for row in rows).items():
                for label in changed_numbers.labels(text) & risen.keys():
                    labelled_pages[label].add(number)
        counters, unknown = set(self._remembered(host)), set()
        for label, on in risen.items():
            share, is_known = len(on) / len(labelled_pages[label]), label in counters
            if len(labelled_pages[label]) < _PAGES_TO_JUDGE_A_LABEL:
                unknown |= set() if is_known or share < 1 else {label}
            elif is_known and share < _TO_STAY:
                counters.remove(label)
            elif share >= _TO_BECOME and len(set(on.values())) > 1:
                counters.add(label)
        return _Findings(counters, unknown, set(revisited))

    def _remembered(self, host: int) -> list[str]:
        return self._store.metadata.get(f"counters {host}") or []

    def ask_for_evidence(self) -> bool:
        """Queues revisits of pages that have a label which is in doubt. Says whether it did."""
        wanted = []
        for host, edits in self._by_host().items():
            if host not in self._asked and (findings := self._findings(host, edits)).unknown:
                self._asked.add(host)
                wanted += self._pages_to_revisit(host, findings)
        if wanted:
            with self._store.batch() as batch:
                for record in self._store.queue.known(wanted).values():
                    queue_again(batch, record, 1.0)
        return bool(wanted)

    def _pages_to_revisit(self, host: int, findings: _Findings) -> list[int]:
        """The ids of pages that have not been fetched in this run, the longest unseen first."""
        pages = self._store.pages
        latest = f"host = ? AND fetched_at < ? AND {WITH_TEXT} ORDER BY number DESC LIMIT ?"
        rows = pages.where(latest, host, self._began, _SEARCHED)
        rows = [row for row in rows if row.number not in findings.revisited]
        rows.sort(key=lambda row: row.fetched_at)
        labels = {
            n: changed_numbers.labels(text)
            for n, text in pages.texts(r.number for r in rows).items()
        }
        wanted: list[int] = []
        for label in findings.unknown:
            wanted += islice(
                (row.id for row in rows if label in labels[row.number]), _PAGES_TO_JUDGE_A_LABEL
            )
        return wanted

    def release(self) -> None:
        """Records the edits, with every number that is not known to be a counter."""
        for host, found in self._by_host().items():
            with self._tracker.batch() as (batch, state):
                left = self._store.pages.held_edits(found)  # another worker may have been quicker
                edits = {number: _Held.unpack(packed) for number, packed in left.items()}
                counters = self._findings(host, edits).counters
                self._store.metadata.put(f"counters {host}", sorted(counters))
                for row in batch.numbered(edits):
                    self._release(batch, state, row, edits[row.number], counters)

    def _release(
        self, batch: Batch, state: CrawlState, row: PageRow, held: _Held, counters: set[str]
    ) -> None:
        first = joining.first_page(batch, row, self._store.pages.article_of(row.number) or 0)
        is_awaited = first.pending == Pending.NEW_VERSION and page_state(first) == Reason.ON_TOPIC
        if is_awaited and state.setup.user_code:
            return
        batch.save_part(Part.HELD_EDIT, row.number, None)
        found = held.difference
        real = [doubt for doubt in found.doubts if not doubt.rises.keys() <= counters]
        if not (real or found.is_sure):
            return
        removed = [*found.removed, *(doubt.before for doubt in real)]
        added = [*found.added, *(doubt.after for doubt in real)]
        facts = found.facts
        if state.setup.user_code:
            shown = self._shown_text(first)
            facts = [fact for fact in facts if fact[2] in shown]
            added = [line for line in added if line in shown]
        batch.save_edit(first, Edit(_shown(removed), _shown(added), facts))
        if not found.is_sure:
            self._note_change(batch, state, row, held.run)

    def _note_change(self, batch: Batch, state: CrawlState, row: PageRow, since: float) -> None:
        """Its revisit was taken to have found none."""
        queue = self._store.queue
        queue.relog_as_changed(row.id, since)
        if plan := queue.revisits([row.id]).get(row.id):
            before = replace(plan, pause=plan.pause / 2)
            unit = state.arguments.revisit
            batch.plan_revisit(row.id, next_revisit(row.id, before, True, batch.now, unit))
