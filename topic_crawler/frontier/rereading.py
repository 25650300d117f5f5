"""Reading stored responses again, with today's extractor and what is now known of their sites."""

from collections.abc import Mapping, Sequence

from topic_crawler.frontier import boilerplate, series
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.duplicates import DuplicateIndex
from topic_crawler.frontier.parser import Parser, ParseResult, RawResponse
from topic_crawler.reasons import BY_CHOICE, FetchError, Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.pages import Part
from topic_crawler.store.records import PageRow

AT_ONCE = 50
Responses = Mapping[int, RawResponse | None]  # by page number; None where none was stored
_BY_ITS_TEXT = (None, Reason.EMPTY, *BY_CHOICE)


class Rereader:
    def __init__(self, context: Context, duplicates: DuplicateIndex) -> None:
        self._context, self._store, self._duplicates = context, context.store, duplicates

    def responses(self, numbers: Sequence[int] | None = None) -> Responses:
        """By default, those of some pages that still have their site's boilerplate."""
        pages = self._store.pages
        rows = pages.by_number(pages.to_reread(AT_ONCE) if numbers is None else numbers)
        lines = self._store.hosts.lines({row.host for row in rows.values()})
        responses: dict[int, RawResponse | None] = dict.fromkeys(rows)
        for number, row in rows.items():
            if row.withheld != Reason.GONE and (stored := pages.response(number)):
                known = boilerplate.boilerplate_of(lines[row.host].boilerplate)
                responses[number] = RawResponse(row.url, *stored, boilerplate=known)
        return responses

    def apply(self, responses: Responses, outcomes: Sequence[ParseResult | FetchError]) -> int:
        """There is an outcome for each response. A page that cannot be read now stays as it was.

        Returns how many pages changed.
        """
        read = [(number, response) for number, response in responses.items() if response]
        changed = 0
        with self._store.batch() as batch:
            for number in responses:
                batch.save_part(Part.REREAD, number, None)
            for (number, response), content in zip(read, outcomes, strict=True):
                if isinstance(content, ParseResult):
                    (row,) = batch.numbered([number])
                    changed += self._rewrite(batch, row, content)
                    if not row.is_duplicate and not content.series.has_pager:
                        boilerplate.observe(batch, row, content.page.edges, response.boilerplate)
            batch.count("rewrites", changed)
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

    def _rewrite(self, batch: Batch, row: PageRow, content: ParseResult) -> bool:
        pages, page, number = self._store.pages, content.page, row.number
        batch.save_part(Part.MARKDOWN, number, page.markdown)
        before = row.title, row.kind, row.published, row.lang, pages.texts([number])[number]
        is_changed = before != (page.title, page.kind, page.published, page.lang, page.text)
        if is_changed:
            self._duplicates.leave(batch, row)
            row.title, row.kind, row.published, row.lang = (
                page.title,
                page.kind,
                page.published,
                page.lang,
            )
            row.source, row.dewey, row.changed_at = page.source, content.dewey, batch.now
            if row.withheld in _BY_ITS_TEXT:
                reason = (
                    self._context.arguments.unwanted(row.lang, row.kind)
                    if page.text
                    else Reason.EMPTY
                )
                row.withheld = reason and str(reason)
            if page.text and row.withheld != Reason.NOINDEX:
                check = self._duplicates.check(content.sketch, itself=number)
                self._duplicates.place(batch, row, content.sketch, check)
            features = pages.features([number])[number]
            features.profile = content.profile
            batch.save_features(features)
            batch.save_part(Part.TEXT, number, page.text)
            batch.save_page(row)
        if content.series.article:
            series.join(batch, row, content.series)
        return is_changed
