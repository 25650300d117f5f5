"""The part of a page's own text that best shows why it is a hit."""

import re
from collections.abc import Sequence

from topic_crawler.language.characters import simplify
from topic_crawler.language.stems import spelling
from topic_crawler.search.terms import CHUNK, PAIRED, PAIRED_RUN, is_paired, word_term

Span = tuple[int, int]
_WIDTH = 220  # characters, or half as many in Chinese
_SEARCHED = 50_000
_MAX_MATCHES = 200


def matches_in(text: str, wanted: Sequence[str], lang: str) -> list[tuple[int, int, str]]:
    paired = sorted((word for word in wanted if is_paired(word)), key=len, reverse=True)
    stems = {word_term(word, lang) for word in wanted if not is_paired(word)}
    found = []
    if paired:
        matches = re.finditer("|".join(paired), simplify(text))
        found += [(*match.span(), match[0]) for match in matches]
    if stems:
        # Stemming changes only a word's end, so its start picks the few words worth stemming.
        starts = {
            re.escape(form[: max(1, len(form) - 2)])
            for form in (*map(spelling, stems), *wanted)
            if not is_paired(form)
        }
        for start in re.finditer(rf"(?<![^\W_{PAIRED}])(?:{'|'.join(starts)})", text, re.I):
            word = CHUNK.match(text, start.start())
            if word and (form := word_term(word[0], lang)) in stems:
                found.append((*word.span(), form))
                if len(found) > _MAX_MATCHES:
                    break
    return sorted(found)[:_MAX_MATCHES]


def snippet(text: str, wanted: Sequence[str], lang: str = "") -> tuple[str, list[Span]]:
    """An excerpt, and where in it the wanted words are."""
    text = text[:_SEARCHED]
    width = _WIDTH // 2 if len("".join(PAIRED_RUN.findall(text[:200]))) > 40 else _WIDTH
    matches, lead = matches_in(text, wanted, lang), width // 5

    def variety(first: int) -> int:
        reach = matches[first][0] + width - lead
        return len({form for _, end, form in matches[first : first + 12] if end <= reach})

    anchor = matches[max(range(len(matches)), key=variety)][0] if matches else 0
    start = max(0, min(anchor - lead, len(text) - width))
    if start and (space := re.search(r"[\s。，]", text[start:anchor])):
        start += space.end()
    end = min(len(text), start + width)
    if end < len(text) and (gap := text.rfind(" ", end - 20, end)) > anchor:
        end = gap
    prefix = "…" * bool(start)
    shift, spans = len(prefix) - start, list[Span]()
    for begin, finish, _ in matches:
        if start <= begin and finish <= end:
            if spans and spans[-1][1] >= begin + shift:
                spans[-1] = spans[-1][0], finish + shift
            else:
                spans.append((begin + shift, finish + shift))
    return prefix + re.sub(r"\s", " ", text[start:end]) + "…" * (end < len(text)), spans
