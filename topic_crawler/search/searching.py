"""Ranking: BM25 over any of the words, refined for the best hits by meaning and by proximity."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from topic_crawler.errors import unknown
from topic_crawler.page import page_id
from topic_crawler.search.facets import FACET_FIELDS, Facets, facets
from topic_crawler.search.filters import Filters, as_query_error
from topic_crawler.search.index import Index, is_searchable
from topic_crawler.search.interpreting import Interpretation, Interpreter
from topic_crawler.search.matching import Clause, all_of, any_of
from topic_crawler.search.snippets import Span, marked_spans, snippet
from topic_crawler.search.terms import Phrase
from topic_crawler.state.setup import Setup
from topic_crawler.store.pages import day_of
from topic_crawler.store.store import Store

_REFINED = 100  # hits; later ones keep their order by BM25 alone
_MEANING, _TRANSLATED_MEANING = 0.6, 1.5  # for a cosine of 1, as a share of the best hit's score
_RELEVANCE, _AUTHORITY = 0.1, 0.05  # the most that each adds, as a share of a hit's score
_TRANSLATED = 0.6
_OWN_FIRST = 10  # so many pages that have all the words as typed come before any translation
ORDERS = {"relevance": None, "date": "newest", "oldest": "oldest", "added": "number"}


@dataclass(frozen=True)
class Hit:
    """`highlights` are the start and end, in `snippet`, of each match.

    `date` is `published`, or else the day on which the page was fetched.
    """

    url: str
    title: str
    snippet: str
    highlights: list[tuple[int, int]]
    score: float
    relevance: float
    lang: str
    date: str
    dewey: str | None
    duplicates: list[str]
    kind: str = "article"
    id: str = ""
    published: str | None = None
    author: str | None = None
    description: str | None = None
    title_highlights: list[Span] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)


@dataclass
class Results:
    """One page of hits, with their total and facets."""

    total: int = 0
    hits: list[Hit] = field(default_factory=list)
    partial: bool = False  # no page has all the words, so these have some
    facets: Facets = field(default_factory=dict)
    corrected: str | None = None  # the query that was searched for in place of the one typed
    translations: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class _Match:
    """A query's pages: by its own words, and by their translations."""

    meaning: Interpretation
    own: Clause
    translated: Clause | None
    complete: list[int]  # the best of those that have all its own words

    @property
    def whole(self) -> Clause:
        return any_of([self.own, self.translated]) if self.translated else self.own


class Search(Index):
    """Answers queries on one crawl. Call `catch_up` first."""

    def __init__(self, store: Store, setup: Setup) -> None:
        super().__init__(store, setup)
        self.interpreter = Interpreter(self.schema, self.segmenter)

    def catch_up(self) -> bool:
        if has_changed := super().catch_up():
            self.interpreter.follow(self.searcher())
        return has_changed

    def _column(self, name: str, hits: list[Any]) -> list[Any]:
        return self.searcher().fast_field_values(name, [address for _, address in hits])

    def _match(self, text: str, filters: Filters, sort: str, as_typed: bool) -> _Match:
        """In an order other than relevance, weak hits would lead, so all the words are needed."""
        if sort not in ORDERS:
            with as_query_error():
                raise unknown("order", sort, ORDERS)
        meaning = self.interpreter.read(text, filters.off_topic_too, as_typed)
        matcher, query, searcher = self.interpreter.matcher, meaning.query, self.searcher()
        if query.is_noise:
            return _Match(meaning, Clause.empty_query(), None, [])

        def clauses(every: bool) -> tuple[Clause, Clause | None]:
            own = matcher.with_title(matcher.words(query, every), query)
            other = meaning.translations and matcher.translated(meaning.translations, every)
            return matcher.limited(own, query, filters), (
                matcher.limited(other, query, filters) if isinstance(other, Clause) else None
            )

        own, translated = clauses(every=True)
        needs_them = len(query.words) > 1 or translated or sort != "relevance"
        complete = searcher.search(own, _OWN_FIRST, count=False).hits if needs_them else []
        match = _Match(meaning, own, translated, self._column("number", complete))
        if sort == "relevance" or not searcher.search(match.whole, 1, count=False).hits:
            match.own, match.translated = clauses(every=False)
        return match

    def numbers(
        self, text: str, filters: Filters, sort: str = "relevance", as_typed: bool = False
    ) -> list[int]:
        """Of every page that matches, in order."""
        match = self._match(text, filters, sort, as_typed)
        return list(self._ranked(match, sort, self.searcher().num_docs + 1))

    def find(
        self,
        text: str,
        filters: Filters,
        limit: int,
        offset: int = 0,
        with_facets: bool = False,
        sort: str = "relevance",
        as_typed: bool = False,
    ) -> Results:
        """A blank query lists every page. `as_typed` forgoes corrections and translations."""
        match, searcher = self._match(text, filters, sort, as_typed), self.searcher()
        meaning, whole = match.meaning, match.whole
        ranked = self._ranked(match, sort, min(offset + limit, searcher.num_docs)) if limit else {}
        results = Results(
            hits=self._hits(dict(list(ranked.items())[offset : offset + limit]), meaning.wanted()),
            corrected=meaning.corrected,
            translations={word.text: list(near) for word, near in meaning.translations.items()},
        )
        counted = searcher.aggregate(
            whole, FACET_FIELDS if with_facets else {"kind": FACET_FIELDS["kind"]}
        )
        results.total = sum(bucket["doc_count"] for bucket in counted["kind"]["buckets"])
        lacks_words = len(meaning.query.words) > 1 and not match.complete
        results.partial = bool(results.total) and lacks_words and not meaning.translations
        if with_facets:

            def count_on_site(site: str) -> int:
                on_site = all_of([self.interpreter.matcher.tag(f"site:{site}"), whole])
                return int(cast(Any, searcher.search(on_site, 1)).count)

            periods = {"date", "published"} & meaning.query.filters.keys()
            by_month = bool(filters.period or filters.published or periods)
            results.facets = facets(counted, by_month, count_on_site)
        return results

    def _ranked(self, match: _Match, sort: str, depth: int) -> dict[int, float]:
        """At least the first `depth` pages, with their scores."""
        depth = max(depth, _REFINED)
        if order := ORDERS[sort]:
            found = self.searcher().search(match.whole, depth, count=False, order_by_field=order)
            return dict.fromkeys(self._column("number", found.hits), 0.0)
        scores = self._scores(match.own, match.meaning, depth, _MEANING)
        if match.translated:
            others = self._scores(match.translated, match.meaning, depth, _TRANSLATED_MEANING)
            own = [scores[number] for number in match.complete if number in scores]
            best = max(others.values(), default=0.0)
            scale = min(_TRANSLATED, 0.99 * min(own) / best) if own and best else _TRANSLATED
            for number, score in others.items():
                scores[number] = (
                    max(scores.get(number, 0.0), scale * score)
                    if own
                    else scores.get(number, 0.0) + scale * score
                )
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))

    def _scores(
        self, clause: Clause, meaning: Interpretation, depth: int, weight: float
    ) -> dict[int, float]:
        """Refining only ever raises a score, so the refined hits stay before the rest."""
        searcher, query = self.searcher(), meaning.query
        hits = searcher.search(clause, depth, count=False).hits
        numbers = self._column("number", hits)
        scores, top = np.array([score for score, _ in hits], dtype=float), slice(_REFINED)
        if not query.text:
            scores[:] = 1
        elif hits:
            refinements = self.interpreter.matcher.refinements(query, numbers[top])
            gained = searcher.search(refinements, _REFINED, count=False).hits
            gains = dict(
                zip(self._column("number", gained), (gain for gain, _ in gained), strict=True)
            )
            scores[top] += [gains.get(number, 0.0) for number in numbers[top]]
            packed = b"".join(searcher.doc(address)["vector"][0] for _, address in hits[top])
            vectors = np.frombuffer(packed, np.int8).reshape(len(hits[top]), -1) / 127
            scores[top] += weight * scores.max() * np.maximum(0, vectors @ meaning.vector)
        places = np.minimum(np.array(numbers[top], dtype=int) - 1, len(self.authority))
        authority = np.append(self.authority, 0)[places]
        relevance = np.array(self._column("relevance", hits[top]), dtype=float)
        scores[top] *= 1 + _RELEVANCE * relevance + _AUTHORITY * np.sqrt(authority)
        return dict(zip(numbers, scores.tolist(), strict=True))

    def show(self, numbers: list[int], text: str) -> list[Hit]:
        """These pages as hits for a query."""
        wanted = self.interpreter.read(text, off_topic_too=False, as_typed=False).wanted()
        return self._hits(dict.fromkeys(numbers, 0.0), wanted)

    def _hits(self, scores: dict[int, float], wanted: list[Phrase]) -> list[Hit]:
        pages = self._store.pages
        stored = pages.by_number(scores).values()
        rows, texts = {row.number: row for row in pages.shown(stored)}, pages.shown_texts(stored)
        copies, facts = pages.urls_of_copies(scores), pages.shown_facts(stored)
        return [
            Hit(
                row.url,
                row.title,
                *snippet(texts[number], wanted, row.lang),
                score=round(score, 3),
                relevance=round(row.relevance, 4),
                lang=row.lang,
                date=day_of(row).isoformat(),
                dewey=row.dewey,
                duplicates=copies.get(number, []),
                kind=row.kind,
                id=page_id(row.id),
                published=row.published,
                author=row.author,
                description=row.description,
                title_highlights=marked_spans(row.title, wanted, row.lang),
                facts=facts[number],
            )
            for number, score in scores.items()
            if is_searchable(row := rows[number])
        ]
