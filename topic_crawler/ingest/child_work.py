"""What a crawl's child process does with a batch: parse, judge, and compare versions."""

from collections.abc import Sequence

from topic_crawler.ingest.comparisons import Comparison
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.results import Parsed
from topic_crawler.ingest.verdicts import judge
from topic_crawler.store.crawl_state import CrawlState

Work = RawResponse | Comparison


class BatchReader:
    """It judges pages by the `state` that it was last given."""

    def __init__(self, options: ParserOptions) -> None:
        self._parser = Parser(options)
        self.state: CrawlState | None = None

    def _judge(self, pages: list[tuple[RawResponse, ParseResult]]) -> None:
        if self.state:
            judge(self.state, [Parsed(raw.lease, content) for raw, content in pages if raw.lease])

    def __call__(self, batch: Sequence[Work]) -> list[object]:
        responses = [work for work in batch if isinstance(work, RawResponse)]
        parsed = iter(self._parser.parse_all(responses, self._judge))
        return [
            work.difference() if isinstance(work, Comparison) else next(parsed) for work in batch
        ]
