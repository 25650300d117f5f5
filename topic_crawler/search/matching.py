"""A query and its filters, as queries of tantivy."""

from collections.abc import Iterable, Mapping
from datetime import date

import tantivy
from tantivy import Occur

from topic_crawler.language.characters import is_chinese
from topic_crawler.language.stems import LATIN
from topic_crawler.search.fields import title_tag
from topic_crawler.search.filters import Filters
from topic_crawler.search.query import Query
from topic_crawler.search.terms import Phrase

_FIELDS = {"title": 1.0, "text": 1.0, "anchors": 0.5}
_WORD_FIELDS = {"title_words": 1.0, "text_words": 0.5}
_OTHER_FORM = 0.5
_TOGETHER = 0.3  # for two words that stand as they do in the query
_IDENTIFIER, _WHOLE_TITLE = 10.0, 30.0  # added to BM25
Clause = tantivy.Query


def any_of(clauses: Iterable[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Should, clause) for clause in clauses])


def all_of(clauses: Iterable[Clause]) -> Clause:
    return Clause.boolean_query([(Occur.Must, clause) for clause in clauses])


class Matcher:
    """Builds clauses for one state of the index."""

    def __init__(self, schema: tantivy.Schema, searcher: tantivy.Searcher) -> None:
        self._schema, self._searcher = schema, searcher
        # A query does not show its language, so it is stemmed for each that the index has.
        self._languages = ["", *(lang for lang in LATIN if searcher.doc_freq("lang", lang))]

    def _term(self, name: str, term: str) -> Clause:
        option = "basic" if name in ("tags", "characters", "forms") else "freq"
        return Clause.term_query(self._schema, name, term, option)

    def tag(self, tag: str, score: float = 0.0) -> Clause:
        return Clause.const_score_query(self._term("tags", tag), score)

    def phrase(self, phrase: Phrase) -> Clause:
        needed = [self._term("characters", character) for character in phrase.characters]
        variants = dict.fromkeys(tuple(phrase.positions(lang)) for lang in self._languages)

        def within(name: str, positions: tuple[tuple[int, str], ...]) -> Clause:
            if len(positions) == 1:
                return self._term(name, positions[0][1])
            return Clause.phrase_query(self._schema, name, list(positions))

        matches = [
            Clause.boost_query(within(name, positions), boost)
            for positions in filter(None, variants)
            for name, boost in _FIELDS.items()
        ]
        return all_of([*needed, *[any_of(matches)] * bool(matches)])

    def word(self, word: Phrase) -> Clause:
        """Unlike a phrase, it also finds a part of a name, and its spellings with accents."""
        forms = [form for form in word.forms if self._searcher.doc_freq("forms", form)]
        if not forms:
            return self.phrase(word)
        # A form is rarer than its word, and must not count for more.
        others = Clause.const_score_query(
            any_of(self._term("forms", f) for f in forms), _OTHER_FORM
        )
        return any_of([self.phrase(word), others])

    def limited(self, clause: Clause, query: Query, filters: Filters) -> Clause:
        """The query's phrases, exclusions and filters must hold, and so must those beside it."""
        needed = [clause, *map(self.phrase, query.phrases)]
        banned = list(map(self.phrase, query.excluded))
        needed += [] if filters.off_topic_too else [self.tag("relevant:1")]
        for each in (filters, Filters.read(query.filters)):
            needed += [any_of(map(self.tag, tags)) for tags in each.required_tags()]
            banned += map(self.tag, each.banned_tags())
            if each.after or each.before:
                days = (each.after or date.min).toordinal(), (each.before or date.max).toordinal()
                between = Clause.range_query(self._schema, "day", tantivy.FieldType.Integer, *days)
                needed.append(Clause.const_score_query(between, 0.0))
        return Clause.boolean_query(
            [(Occur.Must, part) for part in needed] + [(Occur.MustNot, part) for part in banned]
        )

    def words(self, query: Query, every: bool) -> Clause:
        """Beside a phrase, which a hit must have, words only raise it."""
        clauses = list(map(self.word, query.words))
        if every and clauses:
            return all_of(clauses)
        anything = [Clause.const_score_query(Clause.all_query(), 0.0)]
        return any_of(clauses + anything * (bool(query.phrases) or not clauses))

    def translated(self, translations: Mapping[Phrase, Mapping[str, float]], every: bool) -> Clause:
        """Pages that are not in a word's own language, by the best of its translations."""
        clauses = []
        for word, others in translations.items():
            best = Clause.disjunction_max_query(
                [Clause.boost_query(self.phrase(Phrase(o)), near) for o, near in others.items()],
                0.3,
            )
            occur = Occur.MustNot if is_chinese(word.text) else Occur.Must
            clauses.append(Clause.boolean_query([(Occur.Must, best), (occur, self.tag("lang:zh"))]))
        return all_of(clauses) if every else any_of(clauses)

    def refinements(self, query: Query, numbers: list[int]) -> Clause:
        """What these pages gain for words that stand together, and for exact forms."""
        gains = [Clause.boost_query(self.phrase(pair), _TOGETHER) for pair in query.pairs]
        for word in query.words:
            if word.is_identifier:
                exact = self._term("forms", word.text.lower())
                gains.append(Clause.const_score_query(exact, _IDENTIFIER))
            elif is_chinese(word.text):
                gains += [
                    Clause.boost_query(self._term(name, word.text), boost)
                    for name, boost in _WORD_FIELDS.items()
                ]
        among = Clause.const_score_query(
            Clause.term_set_query(self._schema, "number", numbers), 0.0
        )
        return Clause.boolean_query(
            [(Occur.Must, among), *((Occur.Should, gain) for gain in gains)]
        )

    def with_title(self, clause: Clause, query: Query) -> Clause:
        whole_title = self.tag(title_tag(query.text), _WHOLE_TITLE if query.text else 0.0)
        return Clause.boolean_query([(Occur.Must, clause), (Occur.Should, whole_title)])
