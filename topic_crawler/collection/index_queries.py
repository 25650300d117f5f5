"""A query and its filters, as queries of tantivy."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import tantivy
from tantivy import Occur

from topic_crawler.collection.filters import Filters
from topic_crawler.collection.index_fields import title_tag
from topic_crawler.collection.query import Query
from topic_crawler.collection.terms import Phrase
from topic_crawler.extraction.language.characters import is_chinese
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.language.stems import LATIN

_FIELDS = {"title": 1.0, "text": 1.0, "anchors": 0.5}
_TITLE = {"title": 1.0}
_OWN_WORDS = {"title": 1.0, "text": 1.0}
_WORD_FIELDS = {"title_words": 1.0, "text_words": 0.5}
_OTHER_FORM = 0.5
_TOGETHER = 0.3  # for two words that stand as they do in the query
_IDENTIFIER, _WHOLE_TITLE = 10.0, 30.0  # added to BM25
_TRANSLATED, _FURTHER_SENSE = 0.8, 0.1
_SURELY_KEPT = 100  # pages with a word; the count takes in some that have left
_MOST_GLOSSES, _REMEMBERED = 5, 50_000
Clause = tantivy.Query
Positions = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class Translation:
    """`others` has each one's weight, and `covers` the share of each query word that it renders."""

    term: str
    others: dict[str, float]
    covers: dict[Phrase, float]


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
        self._in_chinese = searcher.doc_freq("lang", "zh")
        self._pages_with = Memo(self._count_pages, _REMEMBERED)
        self._variants = Memo(self._in_each_language, _REMEMBERED)
        self._has_pair = Memo(self._is_term, _REMEMBERED)
        self._finds_phrase = Memo(lambda text: self.finds(self.phrase(Phrase(text))), _REMEMBERED)
        self._finds_other = Memo(self._is_on_a_kept_page, _REMEMBERED)

    def has_pages(self, in_chinese: bool) -> bool:
        return self._in_chinese > 0 if in_chinese else self._searcher.num_docs > self._in_chinese

    def finds(self, clause: Clause, off_topic_too: bool = False) -> bool:
        limits = [] if off_topic_too else [self.tag("relevant:1")]
        unscored = Clause.const_score_query(all_of([clause, *limits]), 1.0)
        return bool(self._searcher.search(unscored, 1, count=False).hits)

    def finds_phrase(self, text: str) -> bool:
        return self._finds_phrase[text]

    def finds_translation(self, text: str) -> bool:
        return self._finds_other[text]

    def _is_on_a_kept_page(self, text: str) -> bool:
        if self._searcher.doc_freq("spellings", text) > _SURELY_KEPT:
            return True
        return self.finds(self._in_language(self._other(text), is_chinese(text)))

    def finds_title(self, words: Iterable[Phrase]) -> bool:
        return self.finds(all_of(self.phrase(word, _TITLE) for word in words))

    def _is_term(self, term: str) -> bool:
        return any(self._searcher.doc_freq(name, term) for name in ("text", "title"))

    def has_pairs(self, run: str) -> bool:
        """Whether each two neighbours in a run of Chinese are in the index. This is quick."""
        return all(self._has_pair[run[n : n + 2]] for n in range(len(run) - 1))

    def pages_with(self, text: str) -> int:
        """At most."""
        return self._pages_with[text]

    def titles_with(self, text: str) -> int:
        """At most."""
        return self._rarest(Phrase(text), "title")

    def _count_pages(self, text: str) -> int:
        if len(text) == 1:
            return self._searcher.doc_freq("text_words", text)
        return self._rarest(Phrase(text), "text") or self.titles_with(text)

    def _rarest(self, phrase: Phrase, name: str) -> int:
        counts = (
            min((self._searcher.doc_freq(name, term) for _, term in positions), default=0)
            for positions in self.variants(phrase)
        )
        return max(counts)

    def idf(self, word: Phrase) -> float:
        return math.log(1 + self._searcher.num_docs / (1 + self.pages_with(word.text)))

    def glosses(self, start: str) -> list[tuple[str, int]]:
        return self._searcher.terms_with_prefix("glosses", start, limit=_MOST_GLOSSES)

    def variants(self, phrase: Phrase) -> list[Positions]:
        return self._variants[phrase.text]

    def _in_each_language(self, text: str) -> list[Positions]:
        return list(dict.fromkeys(tuple(Phrase(text).positions(lang)) for lang in self._languages))

    def _term(self, name: str, term: str) -> Clause:
        option = "basic" if name in ("tags", "characters", "forms") else "freq"
        return Clause.term_query(self._schema, name, term, option)

    def tag(self, tag: str, score: float = 0.0) -> Clause:
        return Clause.const_score_query(self._term("tags", tag), score)

    def phrase(self, phrase: Phrase, fields: Mapping[str, float] = _FIELDS) -> Clause:
        needed = [self._term("characters", character) for character in phrase.characters]

        def within(name: str, positions: Positions) -> Clause:
            if len(positions) == 1:
                return self._term(name, positions[0][1])
            return Clause.phrase_query(self._schema, name, list(positions))

        matches = [
            Clause.boost_query(within(name, positions), boost)
            for positions in filter(None, self.variants(phrase))
            for name, boost in fields.items()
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

    def words(self, query: Query, every: bool, translations: Sequence[Translation] = ()) -> Clause:
        """Beside a phrase, which a hit must have, words only raise it."""
        if every and query.words:
            return all_of(self._in_either_language(word, translations) for word in query.words)
        clauses = [*map(self.word, query.words), *self._translated(translations)]
        anything = [Clause.const_score_query(Clause.all_query(), 0.0)]
        return any_of(clauses + anything * (bool(query.phrases) or not clauses))

    def _in_either_language(self, word: Phrase, translations: Sequence[Translation]) -> Clause:
        its_own = [each for each in translations if word in each.covers]
        return any_of([self.word(word), *self._translated(its_own)])

    def _other(self, text: str) -> Clause:
        """A long Chinese word counts as one, as an English word does."""
        if not is_chinese(text):
            return self.phrase(Phrase(text), _OWN_WORDS)
        if len(text) == 1:
            return any_of(self._term(name, text) for name in _WORD_FIELDS)
        return Clause.boost_query(self.phrase(Phrase(text), _OWN_WORDS), (len(text) - 1) ** -0.5)

    def _in_language(self, clause: Clause, chinese: bool) -> Clause:
        occur = Occur.Must if chinese else Occur.MustNot
        return Clause.boolean_query([(Occur.Must, clause), (occur, self.tag("lang:zh"))])

    def _translated(self, translations: Sequence[Translation]) -> Iterator[Clause]:
        """Each term counts by its best translation, and only on pages of the other language."""
        for chinese in (True, False):
            terms = [
                Clause.disjunction_max_query(
                    [
                        Clause.boost_query(self._other(other), _TRANSLATED * weight)
                        for other, weight in each.others.items()
                    ],
                    _FURTHER_SENSE,
                )
                for each in translations
                if is_chinese(each.term) != chinese
            ]
            if terms:
                yield self._in_language(any_of(terms), chinese)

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
        return Clause.boolean_query(
            [(Occur.Must, self.among(numbers)), *((Occur.Should, gain) for gain in gains)]
        )

    def among(self, numbers: list[int]) -> Clause:
        return Clause.const_score_query(Clause.term_set_query(self._schema, "number", numbers), 0.0)

    def with_title(self, clause: Clause, query: Query) -> Clause:
        whole_title = self.tag(title_tag(query.text), _WHOLE_TITLE if query.text else 0.0)
        return Clause.boolean_query([(Occur.Must, clause), (Occur.Should, whole_title)])
