"""What a query with slips was meant to be, by the collection's own words.

A reading is likelier the commoner its slip is, the more pages and titles have its word, and above
all if a title, or else a page, has it with the query's other words.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

from topic_crawler.collection.index_queries import Matcher, all_of
from topic_crawler.collection.indexed_words import Vocabulary
from topic_crawler.collection.query import Query
from topic_crawler.collection.terms import Phrase, is_paired
from topic_crawler.extraction.language.cedict import cedict, loose_pinyin
from topic_crawler.extraction.language.characters import HAN_RUN, fold
from topic_crawler.extraction.language.lexicon import lexicon
from topic_crawler.extraction.language.vocabulary import WITH_VECTORS
from topic_crawler.extraction.language.words import Segmenter

_EVERYDAY = 3e-6  # a word that is so frequent in general text is seldom a slip
_PAGES_A_TITLE = 20  # that a title counts as
_IN_ONE_TITLE, _ON_ONE_PAGE = 9.0, 5.0  # added to a reading's log-likelihood
_FAR_BEHIND = 7.0  # a second reading is not offered if it is so much less likely
_BEYOND_DOUBT = 5.0  # a log-likelihood, by which a word that a page has is put right
_MOST_SLIPS, _READINGS_A_WORD, _MOST_WEIGHED = 5, 4, 12
_SHORT_QUERY = 4  # words
_RARE = 2  # pages
_SHORT_RUN, _LONGEST_RUN, _LONGEST_WORD = 8, 40, 4  # Chinese characters

Changes = dict[str, str]  # from what was typed


class Choice(NamedTuple):
    """One reading of what was typed, with its log-likelihood."""

    likelihood: float
    typed: str
    meant: str


class Readings(NamedTuple):
    """The likeliest, which is empty if the query is right as typed, and another to offer."""

    best: Changes
    second: Changes


@dataclass
class Speller:
    """For one search."""

    matcher: Matcher
    vocabulary: Vocabulary
    segmenter: Segmenter
    off_topic_too: bool

    def readings(self, query: Query) -> Readings:
        words = [word for word in query.words if _may_have_a_slip(word)]
        unknown = [w for w in words if not self._is_found(w) and not _is_everyday(w.text)]
        choices = [self._of_word(word.text) for word in unknown[:_MOST_SLIPS]]
        choices += [self._of_a_pages_slip(word.text) for word in words[:_MOST_SLIPS]]
        if self.matcher.has_pages(in_chinese=True):
            choices += map(self._of_run, list(dict.fromkeys(query.runs))[:_MOST_SLIPS])
        if choices := list(filter(None, choices)):
            return self._weigh(query, choices)
        if len(query.words) == len(words) == 1:
            offered = self._of_a_rare_word(words[0].text)[:1]
            return Readings({}, {choice.typed: choice.meant for choice in offered})
        return self._by_a_title(query, words)

    def _is_found(self, *words: Phrase) -> bool:
        return self.matcher.finds(all_of(map(self.matcher.word, words)), self.off_topic_too)

    def _choice(self, typed: str, meant: str, cost: float) -> Choice:
        pages, titles = self.vocabulary.pages_with(meant), self.matcher.titles_with(meant)
        return Choice(math.log1p(pages + _PAGES_A_TITLE * titles) - cost, typed, meant)

    def _of_word(self, typed: str) -> list[Choice]:
        near = self.vocabulary.near(fold(typed)) or self._from_pinyin(typed)
        ranked = sorted((self._choice(typed, *pair) for pair in near.items()), reverse=True)
        found = (each for each in ranked if self.matcher.finds_phrase(each.meant))
        return list(islice(found, _READINGS_A_WORD))

    def _from_pinyin(self, typed: str) -> dict[str, float]:
        """One Chinese word or two, which were typed while the input method was off."""
        if not self.matcher.has_pages(in_chinese=True):
            return {}
        sound, words_for = loose_pinyin(typed), self.vocabulary.sounding
        pairs = (product(words_for(sound[:n]), words_for(sound[n:])) for n in range(len(sound)))
        joined = ["".join(pair) for found in pairs for pair in islice(found, _MOST_WEIGHED)]
        return dict.fromkeys([*words_for(sound), *joined], 0.0)

    def _of_run(self, run: str) -> list[Choice]:
        """An input method gives other characters of the same sound."""
        if not 1 < len(run) <= _LONGEST_RUN or self._is_found(Phrase(run)) or run in cedict():
            return []
        found: dict[str, Choice] = {}
        for start, other in self._same_sounds(run):
            meant = run[:start] + other + run[start + len(other) :]
            around = meant[max(0, start - 1) : start + len(other) + 1]
            is_possible = len(run) <= _SHORT_RUN and self.matcher.has_pairs(around)
            if meant not in found and is_possible and self.matcher.finds_phrase(meant):
                found[meant] = self._choice(run, meant, len(other) - _ON_ONE_PAGE)
            elif meant not in found and (word := self._mended_word(run, meant, start)):
                found[meant] = self._choice(run, word, len(other))._replace(meant=meant)
        return sorted(found.values(), reverse=True)[:_READINGS_A_WORD]

    def _same_sounds(self, run: str) -> Iterator[tuple[int, str]]:
        for start, character in enumerate(run):
            is_usual = self.matcher.has_pairs(run[max(0, start - 1) : start + 2])
            if is_usual and len(run) > _SHORT_RUN:
                continue
            yield from ((start, other) for other in sorted(cedict().homophones(character)))
            for end in range(start + 2, min(start + _LONGEST_WORD, len(run)) + 1):
                words = self.vocabulary.sounding(cedict().sound(typed := run[start:end]))
                alike = (word for word in words if len(word) == len(typed))
                yield from ((start, word) for word in alike if word[0] != character)

    def _mended_word(self, run: str, meant: str, place: int) -> str:
        """The word that a reading makes at this place, of characters that made none as typed."""
        shortest = 2 if len(run) <= _SHORT_RUN else 3  # a sentence has many chances to make one
        for size in range(_LONGEST_WORD, shortest - 1, -1):
            for start in range(max(0, place - size + 1), min(place, len(run) - size) + 1):
                typed, word = run[start : start + size], meant[start : start + size]
                if (
                    self.vocabulary.pages_with(word)
                    and run.replace(typed, word) == meant
                    and not self.matcher.has_pairs(typed)
                    and self._is_stray(run, start, start + size)
                    and self.matcher.titles_with(word)
                    and self.matcher.finds_phrase(word)
                ):
                    return word
        return ""

    def _is_stray(self, run: str, start: int, end: int) -> bool:
        """Whether no word of the dictionary, and no longer name, takes in these characters."""
        done = 0
        for word in self.segmenter.cut(run):
            first, done = done, done + len(word)
            is_whole = len(word) > 1 and (word in cedict() or first < start or done > end)
            if first < end and done > start and is_whole:
                return False
        return True

    def _words_of(self, query: Query, changes: Changes) -> list[Phrase]:
        kept = [w for w in query.words if not any(_is_part(w.text, typed) for typed in changes)]
        meant = (self.segmenter.cut(t) if is_paired(t) else [t] for t in changes.values())
        return [*kept, *(Phrase(word) for words in meant for word in words)]

    def _cooccurrence(self, words: Sequence[Phrase]) -> float:
        if len(words) < 2 or not self.matcher.finds(all_of(map(self.matcher.word, words))):
            return 0.0
        return _IN_ONE_TITLE if self.matcher.finds_title(words) else _ON_ONE_PAGE

    def _weigh(self, query: Query, choices: list[list[Choice]]) -> Readings:
        readings = [
            (sum(each.likelihood for each in reading), {c.typed: c.meant for c in reading})
            for reading in islice(product(*choices), _READINGS_A_WORD**_MOST_SLIPS)
        ]
        readings.sort(key=lambda reading: -reading[0])
        if len(readings) == 1:
            return Readings(readings[0][1], {})
        weighed = [
            (likelihood + self._cooccurrence(self._words_of(query, changes)), changes)
            for likelihood, changes in readings[:_MOST_WEIGHED]
        ]
        (most, best), (less, second) = sorted(weighed, key=lambda reading: -reading[0])[:2]
        return Readings(best, second if less > most - _FAR_BEHIND else {})

    def _of_a_rare_word(self, typed: str) -> list[Choice]:
        """Some page may have made the same slip, though hardly in its title."""
        is_rare = 0 < self.vocabulary.pages_with(fold(typed)) <= _RARE and not _is_everyday(typed)
        choices = self._of_word(typed) if is_rare and not self.matcher.titles_with(typed) else []
        return [choice for choice in choices if self.matcher.titles_with(choice.meant)]

    def _of_a_pages_slip(self, typed: str) -> list[Choice]:
        is_a_word = lexicon().number(fold(typed)) < WITH_VECTORS
        choices = [] if is_a_word else self._of_a_rare_word(typed)
        return [choice for choice in choices if choice.likelihood > _BEYOND_DOUBT]

    def _by_a_title(self, query: Query, words: list[Phrase]) -> Readings:
        """A slip may give a real word. It shows where no page has all the words as typed."""
        if not 1 < len(query.words) <= _SHORT_QUERY or not words or self._is_found(*query.words):
            return Readings({}, {})
        choices = (choice for word in words for choice in self._of_word(word.text))
        for choice in sorted(choices, reverse=True):
            changes = {choice.typed: choice.meant}
            if self.matcher.finds_title(self._words_of(query, changes)):
                return Readings(changes, {})
        return Readings({}, {})


def _may_have_a_slip(word: Phrase) -> bool:
    return word.text.isalnum() and not word.text[0].isdigit() and not is_paired(word.text)


def _is_everyday(word: str) -> bool:
    number = lexicon().number(fold(word))
    return number < WITH_VECTORS and bool(lexicon().frequency[number] > _EVERYDAY)


def _is_part(word: str, typed: str) -> bool:
    return word == typed or (word in typed and HAN_RUN.match(typed) is not None)
