"""Ranking: BM25 over any of the words, refined for the best hits by meaning and by proximity."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from topic_crawler.collection.filters import FACET_FIELDS, Facets, Filters, as_query_error, facets
from topic_crawler.collection.index import Index, is_searchable
from topic_crawler.collection.index_queries import Clause, Translation, all_of
from topic_crawler.collection.interpretation import Interpretation, Interpreter
from topic_crawler.collection.query import parse_query
from topic_crawler.collection.snippets import Span, marked_spans, snippet
from topic_crawler.collection.terms import Phrase
from topic_crawler.collection.title_match import title_fit
from topic_crawler.errors import unknown
from topic_crawler.model.embedding import unit
from topic_crawler.page import page_id
from topic_crawler.store.pages import day_of
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_REFINED = 100  # hits; later ones keep their order by BM25 alone
# For a cosine or a fit of 1, as a share of the best hit's score
_MEANING, _TRANSLATED_MEANING, _TITLE, _FEEDBACK = 0.6, 1.0, 1.0, 1.0
_RELEVANCE, _AUTHORITY = 0.1, 0.05  # the most that each adds, as a share of a hit's score
_A_QUESTION = 5  # words, from which pages also gain for being like the first hits
_FIRST_HITS = 3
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
    unlisted: dict[str, int] = field(default_factory=dict)  # how many more values a facet has
    corrected: str | None = None  # the query that was searched for in place of the one typed
    alternative: str | None = None  # another that may have been meant
    translations: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class _Match:
    """A query's pages."""

    meaning: Interpretation
    clause: Clause
    is_partial: bool = False  # no page has all its words, in either language
    as_typed: Clause | None = None  # the pages that need no translation, if others do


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
        matcher, query = self.interpreter.matcher, meaning.query
        if query.is_noise:
            return _Match(meaning, Clause.empty_query())

        def clause(every: bool, translations: list[Translation]) -> Clause:
            words = matcher.with_title(matcher.words(query, every, translations), query)
            return matcher.limited(words, query, filters)

        complete = clause(True, meaning.translations)
        is_partial = len(query.words) > 1 and not matcher.finds(complete, off_topic_too=True)
        if sort != "relevance" and not is_partial:
            return _Match(meaning, complete)
        own = clause(True, []) if meaning.translations and not is_partial else None
        return _Match(meaning, clause(False, meaning.translations), is_partial, own)

    def off_topic_total(self, text: str, filters: Filters) -> int:
        """How many pages have all the words as typed, if none of them is on topic."""
        matcher, query = self.interpreter.matcher, parse_query(text, self.segmenter)
        everywhere = replace(filters, off_topic_too=True)
        clause = matcher.limited(matcher.words(query, every=True), query, everywhere)
        if filters.off_topic_too or query.is_noise or matcher.finds(clause):
            return 0
        return self._count(clause)

    def _count(self, clause: Clause) -> int:
        return int(cast(Any, self.searcher().search(clause, 1)).count)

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
        facet_values: int = 0,
        sort: str = "relevance",
        as_typed: bool = False,
    ) -> Results:
        """A blank query lists every page. `as_typed` forgoes corrections and translations."""
        match, searcher = self._match(text, filters, sort, as_typed), self.searcher()
        meaning, whole = match.meaning, match.clause
        ranked = self._ranked(match, sort, min(offset + limit, searcher.num_docs)) if limit else {}
        results = Results(
            hits=self._hits(dict(list(ranked.items())[offset : offset + limit]), meaning.wanted()),
            corrected=meaning.corrected,
            alternative=meaning.alternative,
            translations={each.term: list(each.others) for each in meaning.translations},
        )
        counted = searcher.aggregate(
            whole, FACET_FIELDS if facet_values else {"kind": FACET_FIELDS["kind"]}
        )
        results.total = sum(bucket["doc_count"] for bucket in counted["kind"]["buckets"])
        results.partial = bool(results.total) and match.is_partial
        if facet_values:

            def count_on_site(site: str) -> int:
                return self._count(all_of([self.interpreter.matcher.tag(f"site:{site}"), whole]))

            periods = {"date", "published"} & meaning.query.filters.keys()
            by_month = bool(filters.period or filters.published or periods)
            results.facets, results.unlisted = facets(
                counted, by_month, count_on_site, facet_values
            )
        return results

    def _ranked(self, match: _Match, sort: str, depth: int) -> dict[int, float]:
        """At least the first `depth` pages, with their scores."""
        depth = max(depth, _REFINED)
        if order := ORDERS[sort]:
            found = self.searcher().search(match.clause, depth, count=False, order_by_field=order)
            return dict.fromkeys(self._column("number", found.hits), 0.0)
        scores = self._scores(match.clause, match.meaning, depth)
        ranked = sorted(scores, key=lambda number: -scores[number])
        if match.as_typed and ranked:  # a translation never takes the first place from such a page
            among = all_of([match.as_typed, self.interpreter.matcher.among(ranked[:_REFINED])])
            own = self._column("number", self.searcher().search(among, _REFINED, count=False).hits)
            if own:
                first = max(own, key=lambda number: scores[number])
                scores[first] = scores[ranked[0]]
                ranked.insert(0, ranked.pop(ranked.index(first)))
        return {number: scores[number] for number in ranked}

    def _scores(self, clause: Clause, meaning: Interpretation, depth: int) -> dict[int, float]:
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
            scores[top] += scores.max() * self._likeness(hits[top], scores[top], meaning)
        places = np.minimum(np.array(numbers[top], dtype=int) - 1, len(self.authority))
        authority = np.append(self.authority, 0)[places]
        relevance = np.array(self._column("relevance", hits[top]), dtype=float)
        scores[top] *= 1 + _RELEVANCE * relevance + _AUTHORITY * np.sqrt(authority)
        return dict(zip(numbers, scores.tolist(), strict=True))

    def _likeness(
        self, hits: list[Any], scores: NDArray[np.float64], meaning: Interpretation
    ) -> NDArray[np.float64]:
        """Of each page to the query, by their vectors and by its title."""
        stored = [self.searcher().doc(address) for _, address in hits]
        packed = b"".join(document["vector"][0] for document in stored)
        vectors = np.frombuffer(packed, np.int8).reshape(len(hits), -1) / 127
        weight = _TRANSLATED_MEANING if meaning.translations else _MEANING
        likeness = weight * np.maximum(0, vectors @ meaning.vector)
        if len(meaning.query.words) >= _A_QUESTION:  # pseudo-relevance feedback
            first = np.argsort(-likeness * scores.max() - scores)[:_FIRST_HITS]
            likeness += _FEEDBACK * np.maximum(0, vectors @ unit(vectors[first].sum(axis=0)))
        if meaning.query.words:
            titles = [document["title_terms"][0].decode() for document in stored]
            matcher = self.interpreter.matcher
            likeness += _TITLE * title_fit(titles, meaning.query, meaning.translations, matcher)
        return np.asarray(likeness)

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
