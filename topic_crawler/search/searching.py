"""Ranking: BM25 over title, text and incoming anchors, blended with relevance and authority."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, cast

import numpy as np
import tantivy
from tantivy import Occur

from topic_crawler.errors import unknown
from topic_crawler.language.characters import is_chinese
from topic_crawler.language.stems import LATIN
from topic_crawler.scope import domain
from topic_crawler.search.filters import FACET_FIELDS, Facets, Filters, facets
from topic_crawler.search.index import Index, title_tag
from topic_crawler.search.query import Query, parse_query
from topic_crawler.search.snippets import snippet
from topic_crawler.search.terms import Phrase
from topic_crawler.store.pages import day_of

_FIELDS = {"title": 3.0, "text": 1.0, "anchors": 1.0}
_WORD_FIELDS = {"title_words": 2.0, "text_words": 1.0}
_WHOLE_TITLE = 30.0  # added to BM25 when the query is a page's title
_RELEVANCE, _AUTHORITY = 0.2, 0.1  # the most that each adds, as a share of the text's score
_BLENDED = 300  # hits; later ones keep their order by text alone
ORDERS = {"relevance": None, "date": tantivy.Order.Desc, "oldest": tantivy.Order.Asc}


@dataclass(frozen=True)
class Hit:
    """`highlights` are the start and end, in `snippet`, of each match."""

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


@dataclass
class Results:
    """One page of hits, with their total and facets."""

    total: int = 0
    hits: list[Hit] = field(default_factory=list)
    partial: bool = False  # no page had all the words, so these have some
    facets: Facets = field(default_factory=dict)


def _any(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, query) for query in queries])


def _all(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Must, query) for query in queries])


class Search(Index):
    """Answers queries on one crawl."""

    def _term(self, name: str, term: str) -> tantivy.Query:
        return tantivy.Query.term_query(
            self.schema,
            name,
            term,
            "basic" if name in ("tags", "characters", "lang", "kind") else "freq",
        )

    def _phrase(self, phrase: Phrase) -> tantivy.Query:
        """A query does not show its language, so it is stemmed for each that the index has."""
        needed = [self._term("characters", character) for character in phrase.characters]
        searcher = self.searcher()
        languages = ["", *(lang for lang in LATIN if searcher.doc_freq("lang", lang))]
        variants = dict.fromkeys(tuple(phrase.positions(lang)) for lang in languages)

        def within(name: str, positions: tuple[tuple[int, str], ...]) -> tantivy.Query:
            if len(positions) == 1:
                return self._term(name, positions[0][1])
            return tantivy.Query.phrase_query(self.schema, name, list(positions))

        if matches := [
            tantivy.Query.boost_query(within(name, positions), boost)
            for positions in filter(None, variants)
            for name, boost in _FIELDS.items()
        ]:
            needed.append(_any(matches))
        return _all(needed)

    def _limits(self, filters: Filters) -> Iterator[tantivy.Query]:
        tags = {"site": filters.site and domain(filters.site), "dewey": filters.dewey}
        yield from (self._term("tags", f"{name}:{value}") for name, value in tags.items() if value)
        fields = {"lang": filters.lang.lower(), "kind": filters.kind}
        yield from (self._term(name, value) for name, value in fields.items() if value)
        if (days := filters.days()) != (date.min, date.max):
            first, last = (day.toordinal() for day in days)
            yield tantivy.Query.range_query(
                self.schema, "day", tantivy.FieldType.Integer, first, last
            )

    def _build(self, query: Query, filters: Filters, all_words: bool) -> tantivy.Query:
        """The filters in the query and those beside it must all hold."""
        words = list(map(self._phrase, query.words))
        wanted = [*map(self._phrase, query.phrases), *(words if all_words else [_any(words)])]
        limits = [*self._limits(filters), *self._limits(Filters.read(query.filters))]
        limits += [] if filters.off_topic_too else [self._term("tags", "relevant:1")]
        excluded_sites = (*query.excluded_sites, *filters.excluded_sites)
        bonuses = (
            [
                tantivy.Query.const_score_query(
                    self._term("tags", title_tag(query.text)), _WHOLE_TITLE
                )
            ]
            if wanted
            else []
        )
        bonuses += [
            tantivy.Query.boost_query(self._term(name, word.text), boost)
            for word in query.words
            for name, boost in _WORD_FIELDS.items()
            if is_chinese(word.text)
        ]
        banned = [
            *map(self._phrase, query.excluded),
            *(self._term("tags", f"site:{domain(s)}") for s in excluded_sites),
        ]
        return tantivy.Query.boolean_query(
            [(Occur.Must, part) for part in wanted or [tantivy.Query.all_query()]]
            + [(Occur.Must, tantivy.Query.const_score_query(limit, 0.0)) for limit in limits]
            + [(Occur.Should, bonus) for bonus in bonuses]
            + [(Occur.MustNot, part) for part in banned]
        )

    def _match(
        self, text: str, filters: Filters, depth: int, sort: str
    ) -> tuple[Query, tantivy.Query, Any, bool]:
        """The query as parsed and as built, its first hits, and whether they lack some word."""
        if sort not in ORDERS:
            raise unknown("order", sort, ORDERS)
        query, searcher = parse_query(text, self.segmenter), self.searcher()
        order: dict[str, Any] = (
            {"order_by_field": "day", "order": ORDERS[sort]} if sort != "relevance" else {}
        )
        is_noise = query.rest and not (
            query.text or query.filters or query.excluded or query.excluded_sites
        )
        built = tantivy.Query.empty_query() if is_noise else self._build(query, filters, True)
        found = searcher.search(built, depth, **order)
        if found.hits or len(query.words) < 2:
            return query, built, found, False
        found = searcher.search(built := self._build(query, filters, False), depth, **order)
        return query, built, found, bool(found.hits)

    def numbers(self, text: str, filters: Filters) -> list[int]:
        """Of every page that matches."""
        found = self._match(text, filters, self.searcher().num_docs + 1, "relevance")[2]
        numbers = self.searcher().fast_field_values(
            "number", [address for _, address in found.hits]
        )
        return cast(list[int], numbers)

    def find(
        self,
        text: str,
        filters: Filters,
        limit: int,
        offset: int = 0,
        with_facets: bool = False,
        sort: str = "relevance",
    ) -> Results:
        """Call `catch_up` first. A blank query lists every page."""
        searcher = self.searcher()
        depth = max(_BLENDED, min(offset + limit, searcher.num_docs))
        query, built, found, is_partial = self._match(text, filters, depth, sort)
        results = Results(found.count, partial=is_partial)

        addresses = [address for _, address in found.hits]
        numbers = np.array(searcher.fast_field_values("number", addresses), dtype=np.int64)
        relevance = np.array(searcher.fast_field_values("relevance", addresses), dtype=float)
        authority = np.append(self.authority, 0)[np.minimum(numbers - 1, len(self.authority))]
        lift = 1 + _RELEVANCE * relevance + _AUTHORITY * np.sqrt(authority)
        lift[_BLENDED:] = 1
        scores = np.array([score if sort == "relevance" else 0 for score, _ in found.hits]) * lift
        best = np.argsort(-scores, kind="stable")[offset : offset + limit]
        results.hits = self._hits(
            dict(zip(numbers[best].tolist(), scores[best].tolist(), strict=True)), query
        )
        if with_facets:
            by_month = bool(filters.period or "date" in query.filters)
            results.facets = facets(searcher.aggregate(built, FACET_FIELDS), by_month)
        return results

    def _hits(self, scores: dict[int, float], query: Query) -> list[Hit]:
        pages = self._store.pages
        rows, texts = pages.by_number(scores), pages.whole_texts(scores)
        return [
            Hit(
                row.url,
                row.title,
                *snippet(texts[number], query.chunks(), row.lang),
                round(score, 3),
                round(row.relevance, 4),
                row.lang,
                day_of(row).isoformat(),
                row.dewey,
                [copy.url for copy in pages.copies(number)],
                row.kind,
            )
            for number, score in scores.items()
            if not (row := rows[number]).withheld
        ]
