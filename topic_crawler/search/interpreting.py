"""What a query is taken to mean: its spelling put right, its translations, and its completions."""

import re
import time
from dataclasses import dataclass, field

import numpy as np
import tantivy

from topic_crawler.language.characters import HAN_RUN, is_chinese, simplify
from topic_crawler.language.lexicon import Floats, Numberer
from topic_crawler.language.stopwords import STOP_WORDS
from topic_crawler.language.words import Segmenter
from topic_crawler.search.filters import Filters
from topic_crawler.search.matching import Clause, Matcher, all_of
from topic_crawler.search.query import Query, parse_query, with_corrections
from topic_crawler.search.terms import PAIRED, Phrase, is_paired
from topic_crawler.search.vocabulary import MOST_WORDS, Vocabulary
from topic_crawler.topic.embedding import embed

_SUGGESTIONS, _TRIED = 8, 16
_LAST_WORD = re.compile(rf"(?:[{PAIRED}]{{1,12}}|(?<![^\s\"“{PAIRED}])[^\W\d_{PAIRED}]{{1,30}})$")
_SMALL_INDEX = 3000  # pages, whose words are read again after every change
_STALE_AFTER = 60.0  # seconds
_MOST_CORRECTIONS = 5


@dataclass
class Interpretation:
    """`corrected` is the query that was searched for, if that is not the one typed."""

    query: Query
    vector: Floats
    corrected: str | None = None
    translations: dict[Phrase, dict[str, float]] = field(default_factory=dict)

    def wanted(self) -> list[Phrase]:
        others = (word for near in self.translations.values() for word in near)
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

    def _finds(self, clause: Clause, off_topic_too: bool = False) -> bool:
        limits = [] if off_topic_too else [self.matcher.tag("relevant:1")]
        unscored = Clause.const_score_query(all_of([clause, *limits]), 1.0)
        return bool(self._searcher.search(unscored, 1, count=False).hits)

    def _is_kept_word(self, word: str) -> bool:
        return self._finds(Clause.term_query(self._schema, "spellings", word, "basic"))

    def read(self, text: str, off_topic_too: bool, as_typed: bool) -> Interpretation:
        query, corrected = parse_query(text, self._segmenter), None
        if not as_typed and (corrections := self._corrections(query, off_topic_too)):
            corrected = with_corrections(text, corrections)
            query = parse_query(corrected, self._segmenter)
        numbers = self._numberer.ids(query.text)
        translations = {} if as_typed or query.phrases else self._translations(query)
        return Interpretation(query, embed(numbers), corrected, translations)

    def _corrections(self, query: Query, off_topic_too: bool) -> dict[str, str]:
        """For plain words that no page has. A camelCase name is not one."""
        found: dict[str, str] = {}
        for word in query.words:
            text = word.text
            is_plain = text.isalpha() and text[1:].islower() and not is_paired(text)
            if not is_plain or len(found) == _MOST_CORRECTIONS or self._is_kept_word(text.lower()):
                continue
            if not self._finds(self.matcher.word(word), off_topic_too):
                choices = self._vocabulary().corrections(text.lower())
                if right := next(filter(self._is_kept_word, choices), None):
                    found[text] = right
        return found

    def _translations(self, query: Query) -> dict[Phrase, dict[str, float]]:
        in_chinese = self._searcher.doc_freq("lang", "zh")
        found: dict[Phrase, dict[str, float]] = {}
        for into_chinese, pages in (
            (True, in_chinese),
            (False, self._searcher.num_docs - in_chinese),
        ):
            words = [
                word
                for word in query.words
                if pages > 0 and word.text.isalpha() and is_chinese(word.text) != into_chinese
            ]
            if not words:
                continue
            vectors = np.array([self._vector(word.text) for word in words])
            for word, near in zip(
                words, self._vocabulary().translations(vectors, into_chinese), strict=True
            ):
                if kept := {
                    other: cosine for other, cosine in near.items() if self._is_kept_word(other)
                }:
                    found[word] = kept
        return found

    def _vector(self, word: str) -> Floats:
        vector = embed(self._numberer.ids(word))
        if vector.any() or not is_chinese(word):
            return vector
        # A long word that has no vector is most often made of words that have.
        parts = " ".join(word[start : start + 2] for start in range(len(word) - 1))
        return embed(self._numberer.ids(parts))

    def suggestions(self, text: str) -> list[str]:
        """The text with its last word completed, in ways that find a page with all its words."""
        if len(text) > 200 or not (last := _LAST_WORD.search(text)):
            return []
        start = simplify(last[0]).lower()
        # Chinese has no spaces, so the word that is being typed may begin anywhere.
        cuts = range(len(start)) if HAN_RUN.fullmatch(start) else [0]
        offered: list[str] = []
        for cut in cuts:
            before = text[: last.start() + cut]
            query = parse_query(before, self._segmenter)
            query.words = [word for word in query.words if word.text.lower() not in STOP_WORDS]
            rest = self.matcher.limited(self.matcher.words(query, True), query, Filters())
            for word in self._vocabulary().completions(start[cut:], _TRIED):
                spelling = Clause.term_query(self._schema, "spellings", word, "basic")
                if self._finds(all_of([spelling, rest]) if before.strip() else spelling):
                    offered.append(before + word)
                if len(offered) == _SUGGESTIONS:
                    break
            if offered:
                break
        return offered
