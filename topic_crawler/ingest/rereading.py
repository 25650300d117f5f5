"""Reading stored responses again, with today's extractor and what is now known of their sites."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from topic_crawler.arguments import Arguments
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.ingest import joining
from topic_crawler.ingest.duplicates import DuplicateIndex
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.parser import Parser
from topic_crawler.ingest.template_learning import learn_template
from topic_crawler.reasons import ABSENT, BY_CHOICE, FetchError, Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.pages import Part
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store

AT_ONCE = 50
_MOST_TURNS = 10  # reading one page again can call for others, and that must end
_FEW_LINES = 0.1  # of a text
Responses = Mapping[int, RawResponse | None]  # by page number; None where none was stored
_REASONS_FROM_TEXT = (None, Reason.EMPTY, *BY_CHOICE)


def _differs_much(row: PageRow, text: str, page: ExtractedPage) -> bool:
    """Whether the model is to be fitted again, and every page judged again, for this reading."""
    lines = set(text.splitlines()) ^ set(page.text.splitlines())
    is_alike = sum(map(len, lines)) <= _FEW_LINES * len(text)
    return not is_alike or (row.title, row.kind, row.lang) != (page.title, page.kind, page.lang)


class Rereader:
    """Replaces stored pages by what a parser now makes of their responses."""

    def __init__(self, store: Store, arguments: Arguments, duplicates: DuplicateIndex) -> None:
        self._store, self._arguments, self._duplicates = store, arguments, duplicates
        self._turns = Counter[int]()  # by page number, since the crawl last grew
        self._last_page = 0

    def responses(self, numbers: Sequence[int] | None = None) -> Responses:
        """By default, those of some pages that their template would now read differently."""
        pages = self._store.pages
        rows = pages.by_number(pages.to_reread(AT_ONCE) if numbers is None else numbers)
        templates = self._store.hosts.templates({row.host for row in rows.values()})
        responses: dict[int, RawResponse | None] = dict.fromkeys(rows)
        if rows and (last := pages.last()) != self._last_page:
            self._last_page = last
            self._turns.clear()
        self._turns.update(rows.keys() if numbers is None else ())
        for number, row in rows.items():
            is_wanted = row.drop_reason not in ABSENT and self._turns[number] <= _MOST_TURNS
            if is_wanted and (stored := pages.response(number)):
                responses[number] = RawResponse(
                    row.url,
                    *stored,
                    templates=templates[row.host],
                    needs_markdown=bool(row.relevant or numbers),
                )
        return responses

    def apply(self, responses: Responses, outcomes: Sequence[ParseResult | FetchError]) -> int:
        """There is an outcome for each response. A page that cannot be read now stays as it was.

        Returns how many pages changed.
        """
        read = [number for number, response in responses.items() if response]
        changed, pages = 0, self._store.pages
        with self._store.batch() as batch:
            texts = pages.texts(read)
            self._duplicates.begin()
            for number in responses:
                batch.save_part(Part.REREAD, number, None)
            for number, content in zip(read, outcomes, strict=True):
                if isinstance(content, ParseResult):
                    (row,) = batch.numbered([number])
                    batch.count(rewrites=_differs_much(row, texts[number], content.page))
                    changed += self._rewrite(batch, row, texts[number], content)
                    learn_template(batch, row, content.use)
        return changed

    def reread(self, parser: Parser, numbers: Sequence[int] | None = None) -> int:
        """In this process. Returns how many pages changed."""
        changed = 0
        while responses := self.responses(numbers):
            changed += self.apply(
                responses, parser.parse_all(list(filter(None, responses.values())))
            )
            if numbers is not None:
                break
        return changed

    def _rewrite(self, batch: Batch, row: PageRow, text: str, content: ParseResult) -> bool:
        pages, page, number = self._store.pages, content.page, row.number
        batch.save_markdown(number, page)
        is_changed = (row.metadata(), text) != (page.metadata(), page.text)
        if is_changed:
            self._duplicates.leave(batch, row)
            for name, value in page.metadata().items():
                setattr(row, name, value)
            row.updated_at = batch.now
            row.note_new_version()
            if row.drop_reason in _REASONS_FROM_TEXT:
                reason = self._arguments.unwanted(row.lang, row.kind) if page.text else Reason.EMPTY
                row.drop_reason = reason and str(reason)
            if page.text and row.drop_reason != Reason.NOINDEX:
                self._duplicates.place(batch, row, content.sketch)
            features = pages.features([number])[number]
            features.profile = content.profile
            features.entries = np.array(content.entries, dtype="<i8").tobytes()
            batch.save_features(features)
            batch.save_part(Part.TEXT, number, page.text)
        batch.save_page(row)  # also if it is unchanged, so that the outbox looks at it again
        if content.multipage.article:
            joining.join(batch, row, content.multipage)
        return is_changed
