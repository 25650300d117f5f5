"""What a query is taken to mean: its spelling put right, its translations, and its completions."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import tantivy

from topic_crawler.collection.filters import Filters
from topic_crawler.collection.index_queries import Clause, Matcher, Translation, all_of
from topic_crawler.collection.indexed_words import MOST_WORDS, Vocabulary
from topic_crawler.collection.query import Query, parse_query, with_corrections
from topic_crawler.collection.spelling import Speller
from topic_crawler.collection.terms import PAIRED, Phrase
from topic_crawler.collection.translation import Translator
from topic_crawler.extraction.language.characters import HAN_RUN, simplify, written_like
from topic_crawler.extraction.language.lexicon import Floats, Numberer
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.embedding import embed

_SUGGESTIONS, _TRIED = 8, 16
_LAST_WORD = re.compile(rf"(?:[{PAIRED}]{{1,12}}|(?<![^\s\"“{PAIRED}])[^\W\d_{PAIRED}]{{1,30}})$")
_SMALL_INDEX = 3000  # pages, whose words are read again after every change
_STALE_AFTER = 60.0  # seconds
_OPEN_QUOTE = re.compile(r'^[^"“”＂]*(?:["“＂][^"“”＂]*["”＂][^"“”＂]*)*(["“＂])([^"“”＂]*)$')
_CONTEXT = 4  # Chinese characters before a completion, which a page must have with it


@dataclass
class Interpretation:
    """`corrected` is the query that was searched for, if that is not the one typed.

    `alternative` is another that may have been meant.
    """

    query: Query
    vector: Floats
    corrected: str | None = None
    alternative: str | None = None
    translations: list[Translation] = field(default_factory=list)

    def wanted(self) -> list[Phrase]:
        others = (other for each in self.translations for other in each.others)
        return self.query.wanted() + list(map(Phrase, others))


class Interpreter:
    """Every word that it offers is first seen to find a page, so its vocabulary may lag."""

    def __init__(self, schema: tantivy.Schema, segmenter: Segmenter) -> None:
        self._schema, self._segmenter, self._numberer = schema, segmenter, Numberer(segmenter)
        self._known: Vocabulary | None = None
        self._read_at, self._is_behind = 0.0, False

    def follow(self, searcher: tantivy.Searcher) -> None:
        self._searcher, self.matcher = searcher, Matcher(self._schema, searcher)
        self._is_behind = True

    def _vocabulary(self) -> Vocabulary:
        is_due = (
            self._searcher.num_docs < _SMALL_INDEX
            or time.monotonic() > self._read_at + _STALE_AFTER
        )
        if self._known is None or (self._is_behind and is_due):
            self._known = Vocabulary(
                self._searcher.terms_with_prefix("spellings", "", limit=MOST_WORDS)
            )
            self._read_at, self._is_behind = time.monotonic(), False
        return self._known

    def read(self, text: str, off_topic_too: bool, as_typed: bool) -> Interpretation:
        query = parse_query(text, self._segmenter)
        if as_typed or not query.words:
            return Interpretation(query, embed(self._numberer.ids(query.text)))
        speller = Speller(self.matcher, self._vocabulary(), self._segmenter, off_topic_too)
        corrected, alternative = (
            with_corrections(text, changes) if changes else None
            for changes in speller.readings(query)
        )
        query = parse_query(corrected, self._segmenter) if corrected else query
        translator = Translator(self.matcher, self._vocabulary(), self._numberer)
        translations = [] if query.phrases else list(translator.translations(query.words))
        vector = embed(self._numberer.ids(query.text))
        return Interpretation(query, vector, corrected, alternative, translations)

    def suggestions(self, text: str) -> list[str]:
        """The text with its last word completed, in ways that find a page with all its words."""
        if len(text) > 200 or not (last := _LAST_WORD.search(text)):
            return []
        start = simplify(last[0]).lower()
        quote = _OPEN_QUOTE.match(text)
        closing = quote[1].replace("“", "”") if quote else ""
        # Chinese has no spaces, so the word that is being typed may begin anywhere.
        for cut in range(len(start)) if HAN_RUN.fullmatch(start) else [0]:
            before = text[: last.start() + cut]
            apart, in_a_row = before, start[:cut][-_CONTEXT:]
            if quote:
                apart, in_a_row = before[: quote.start(1)], simplify(before[quote.end(1) :])
            words = self._completions(apart, in_a_row, start[cut:])
            if offered := list(islice(words, _SUGGESTIONS)):
                return [before + written_like(text, word) + closing for word in offered]
        return []

    def _completions(self, before: str, in_a_row: str, start: str) -> Iterator[str]:
        """Words that some page has with all that is `before`, and right after `in_a_row`."""
        matcher, query = self.matcher, parse_query(before, self._segmenter)
        query.words = [word for word in query.words if word.text.lower() not in STOP_WORDS]
        rest = matcher.limited(matcher.words(query, True), query, Filters())
        for word in self._vocabulary().completions(start, _TRIED):
            needed = [Clause.term_query(self._schema, "spellings", word, "basic")]
            needed += [matcher.phrase(Phrase(in_a_row + word))] if in_a_row.strip() else []
            if matcher.finds(all_of([*needed, rest]) if before.strip() else all_of(needed)):
                yield word
