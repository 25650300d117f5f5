"""Ranking: BM25 over title, text and incoming anchors, blended with relevance and authority."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import tantivy
from tantivy import Occur

from topic_crawler.frontier.scope import domain
from topic_crawler.inputs.times import read_date
from topic_crawler.language.characters import is_chinese
from topic_crawler.language.stems import LATIN
from topic_crawler.search.index import Index, title_tag
from topic_crawler.search.query import Query, parse_query
from topic_crawler.search.snippets import snippet
from topic_crawler.search.terms import CHUNK, Phrase
from topic_crawler.store.pages import day_of

_FIELDS = {"title": 3.0, "text": 1.0, "anchors": 1.0}
_WORD_FIELDS = {"title_words": 2.0, "text_words": 1.0}
_WHOLE_TITLE = 30.0  # added to BM25 when the query is a page's title
_RELEVANCE, _AUTHORITY = 0.2, 0.1  # the most that each adds, as a share of the text's score
_BLENDED = 300  # hits; later ones keep their order by text alone
_FACETS, _FACET_VALUES = ("site", "dewey", "lang"), 8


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


@dataclass(frozen=True)
class Filters:
    site: str = ""
    lang: str = ""
    dewey: str = ""
    after: date | None = None
    before: date | None = None
    off_topic_too: bool = False


@dataclass
class Results:
    total: int = 0
    hits: list[Hit] = field(default_factory=list)
    partial: bool = False  # no page had all the words, so these have some
    facets: dict[str, list[tuple[str, int]]] = field(default_factory=dict)


def _any(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Should, query) for query in queries])


def _all(queries: Iterable[tantivy.Query]) -> tantivy.Query:
    return tantivy.Query.boolean_query([(Occur.Must, query) for query in queries])


class Search(Index):
    def _term(self, name: str, term: str) -> tantivy.Query:
        return tantivy.Query.term_query(
            self.schema, name, term, "basic" if name in ("tags", "characters", "lang") else "freq"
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

    def _build(self, query: Query, filters: Filters, all_words: bool) -> tantivy.Query:
        words = list(map(self._phrase, query.words))
        wanted = [*map(self._phrase, query.phrases), *(words if all_words else [_any(words)])]
        tags = [] if filters.off_topic_too else ["relevant:1"]
        tags += [f"site:{domain(filters.site)}"] if filters.site else []
        tags += [f"dewey:{filters.dewey}"] if filters.dewey else []
        limits = [self._term("tags", tag) for tag in tags]
        limits += [self._term("lang", filters.lang.lower())] if filters.lang else []
        if filters.after or filters.before:
            days = (filters.after or date.min).toordinal(), (filters.before or date.max).toordinal()
            limits.append(
                tantivy.Query.range_query(self.schema, "day", tantivy.FieldType.Integer, *days)
            )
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
            *(self._term("tags", f"site:{domain(s)}") for s in query.excluded_sites),
        ]
        return tantivy.Query.boolean_query(
            [(Occur.Must, part) for part in wanted or [tantivy.Query.all_query()]]
            + [(Occur.Must, tantivy.Query.const_score_query(limit, 0.0)) for limit in limits]
            + [(Occur.Should, bonus) for bonus in bonuses]
            + [(Occur.MustNot, part) for part in banned]
        )

    def find(
        self, text: str, filters: Filters, limit: int, offset: int = 0, facets: bool = False
    ) -> Results:
        """Call `catch_up` first. A blank query lists every page."""
        query = parse_query(text, self.segmenter)
        typed = query.filters
        if text.strip() and not (query.text or typed or query.excluded or query.excluded_sites):
            return Results()
        filters = replace(
            filters,
            site=typed.get("site", filters.site),
            lang=typed.get("lang", filters.lang),
            dewey=typed.get("dewey", filters.dewey),
            after=read_date(typed.get("after")) or filters.after,
            before=read_date(typed.get("before")) or filters.before,
        )
        searcher, results = self.searcher(), Results()
        depth = max(_BLENDED, min(offset + limit, searcher.num_docs))
        found = searcher.search(built := self._build(query, filters, True), depth)
        if not found.hits and len(query.words) > 1:
            found = searcher.search(built := self._build(query, filters, False), depth)
            results.partial = bool(found.hits)
        results.total = getattr(found, "count")  # noqa: B009 - its type stub lacks it

        addresses = [address for _, address in found.hits]
        numbers = np.array(searcher.fast_field_values("number", addresses), dtype=np.int64)
        relevance = np.array(searcher.fast_field_values("relevance", addresses), dtype=float)
        authority = np.append(self.authority, 0)[np.minimum(numbers - 1, len(self.authority))]
        lift = 1 + _RELEVANCE * relevance + _AUTHORITY * np.sqrt(authority)
        lift[_BLENDED:] = 1
        scores = np.array([score for score, _ in found.hits]) * lift
        best = np.argsort(-scores, kind="stable")[offset : offset + limit]
        results.hits = self._hits(
            dict(zip(numbers[best].tolist(), scores[best].tolist(), strict=True)), query
        )
        if facets:
            counted = searcher.aggregate(
                built, {n: {"terms": {"field": n, "size": _FACET_VALUES}} for n in _FACETS}
            )
            results.facets = {
                n: [(b["key"], b["doc_count"]) for b in counted[n]["buckets"] if b["key"]]
                for n in _FACETS
            }
        return results

    def _hits(self, scores: dict[int, float], query: Query) -> list[Hit]:
        pages = self._store.pages
        rows, texts = pages.by_number(scores), pages.whole_texts(scores)
        wanted = [
            chunk for phrase in query.words + query.phrases for chunk in CHUNK.findall(phrase.text)
        ]
        return [
            Hit(
                row.url,
                row.title,
                *snippet(texts[number], wanted, row.lang),
                round(score, 3),
                round(row.relevance, 4),
                row.lang,
                day_of(row).isoformat(),
                row.dewey,
                [copy.url for copy in pages.copies(number)],
            )
            for number, score in scores.items()
            if not (row := rows[number]).withheld
        ]
