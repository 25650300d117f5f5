"""Committing imported pages. Each gets a lease, and then goes the way of a fetched one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from topic_crawler import urls
from topic_crawler.fetch.lease import Lease, identity
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.ingest.ingester import Ingester
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.results import Parsed
from topic_crawler.ingest.verdicts import judge
from topic_crawler.inputs.captures import NOT_A_PAGE, Capture
from topic_crawler.reasons import FetchError, Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.records import Kind, Revisit, UrlRecord
from topic_crawler.store.store import Store

_OUTDATED = "no later than another capture"
_ALWAYS_STORED = 500  # pages, from which the model learns what the rest of the source is like
Read = tuple[Capture, ParseResult | FetchError]


class CaptureIngester:
    """The latest capture of a URL wins. `skipped` counts the others by their reasons."""

    def __init__(
        self,
        store: Store,
        tracker: StateTracker,
        frontier: Frontier,
        ingester: Ingester,
        drops_off_topic: bool,
    ) -> None:
        self._store, self._tracker, self._ingester = store, tracker, ingester
        self._policy, self._drops_off_topic = frontier.policy, drops_off_topic
        examples = (store.queue.special(kind, 100_000) for kind in (Kind.POSITIVE, Kind.NEGATIVE))
        waiting = (each for found in examples for each in found if each.state == State.QUEUED)
        self._examples = {urls.identity(record.url): record for record in waiting}
        self.skipped = Counter[str]()
        self.pages = self.dropped = 0  # that were read, and of those not stored

    def _why_not(self, capture: Capture) -> str | None:
        if not capture.may_be_a_page or urls.split(capture.url)[2] == "/robots.txt":
            return NOT_A_PAGE.why
        if not self._tracker.scope().may_import(capture.url):
            return Reason.OUT_OF_SCOPE
        return None

    def _latest(self, captures: Sequence[Capture]) -> list[int]:
        """The places of those that are later than any stored or other capture of their URLs."""
        ids = [urls.identity(capture.url) for capture in captures]
        times, places = self._store.pages.fetch_times(ids), {}
        for place, (url_id, capture) in enumerate(zip(ids, captures, strict=True)):
            if capture.time > times.get(url_id, 0.0):
                times[url_id], places[url_id] = capture.time, place
        self.skipped[_OUTDATED] += len(captures) - len(places)
        return list(places.values())

    def worth_parsing(self, captures: Sequence[Capture]) -> list[tuple[Capture, RawResponse]]:
        reasons = list(map(self._why_not, captures))
        self.skipped.update(filter(None, reasons))
        pages = [capture for capture, reason in zip(captures, reasons, strict=True) if not reason]
        pages = [pages[place] for place in self._latest(pages)]
        hosts = [urls.number(urls.host(page.url)) for page in pages]
        templates = self._store.hosts.templates(set(hosts))
        known = self._store.queue.known([urls.identity(page.url) for page in pages])
        wanted = []
        for page, host in zip(pages, hosts, strict=True):
            url_id = urls.identity(page.url)
            record = replace(known.get(url_id) or UrlRecord(url_id, "", host), url=page.url)
            response = RawResponse(
                page.url,
                page.headers,
                page.body,
                templates=templates.get(host, b""),
                lease=Lease(record, captured_at=page.time),  # as it will have at its commit
                needs_markdown=False,
            )
            wanted.append((page, response))
        return wanted

    def _pages(self, outcomes: Sequence[Read]) -> list[tuple[Capture, ParseResult]]:
        pages = []
        for capture, content in outcomes:
            if isinstance(content, FetchError):
                self.skipped[content.reason] += 1
            elif content.is_listing or content.page.forward or content.page.gate:
                self.skipped[Reason.GATE if content.page.gate else NOT_A_PAGE.why] += 1
            else:
                pages.append((capture, content))
        return [pages[place] for place in self._latest([capture for capture, _ in pages])]

    def lease(self, outcomes: Sequence[Read]) -> list[Parsed]:
        """The pages that are to be stored."""
        pages = self._pages(outcomes)
        with self._tracker.batch() as (batch, state):
            results = self._results(batch, pages)
            if drops := self._drops_off_topic and state.counters.pages >= _ALWAYS_STORED:
                judge(state, results)
            wanted = []
            for result in results:
                record = result.lease.record
                is_off_topic = drops and not result.verdict.may_be_kept
                if not is_off_topic or result.lease.revisit or record.kind != Kind.PAGE:
                    batch.move_url(record, State.LEASED)
                    wanted.append(result)
                else:  # a crawl that goes on from here will not fetch it
                    record.evidence, record.anchors = b"", ""
                    batch.move_url(record, State.DONE, Reason.OFF_TOPIC)
            self._store.leases.take_these(self._policy, (each.lease.record for each in wanted))
        self.pages += len(pages)
        self.dropped += len(results) - len(wanted)
        return wanted

    def commit(self, results: Sequence[Parsed], positions: Mapping[str, bytes]) -> None:
        """The sources' `positions` are saved in the same transaction as these pages."""
        self._ingester.unsaved |= positions
        self._ingester.complete(results)

    def _results(self, batch: Batch, pages: Sequence[tuple[Capture, ParseResult]]) -> list[Parsed]:
        ids = [identity(capture.url, Kind.PAGE) for capture, _ in pages]
        batch.load_urls(ids)
        stored, results = self._store.pages.fetch_times(ids), []
        for url_id, (capture, content) in zip(ids, pages, strict=True):
            if (record := batch.url(url_id)) is None:
                record = UrlRecord(url_id, capture.url, urls.number(urls.host(capture.url)))
                batch.add_url(record)
            record.url, record.depth = capture.url, 0
            record.kind = int(Kind.SEED if record.kind == Kind.SEED else Kind.PAGE)
            pause = self._tracker.latest().arguments.revisit
            revisit = Revisit(url_id, capture.time, pause, "", "") if url_id in stored else None
            lease = Lease(record, revisit, captured_at=capture.time)
            results.append(Parsed(lease, content, capture.time))
            if example := self._examples.pop(url_id, None):
                results.append(Parsed(replace(lease, record=example, revisit=None), content))
        return results
