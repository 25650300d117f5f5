"""The part of a page's own text that best shows why it is a hit."""

import re
from collections.abc import Sequence

from topic_crawler.language.words import CHUNK, HAN, HAN_RUN, fold, is_chinese, simplify, stem

Span = tuple[int, int]
_WIDTH = 220  # characters, or half as many in Chinese
_SEARCHED = 50_000
_MOST_MATCHES = 200


def _matches(text: str, wanted: Sequence[str]) -> list[tuple[int, int, str]]:
    chinese = sorted((word for word in wanted if is_chinese(word)), key=len, reverse=True)
    stems = {stem(fold(word)) for word in wanted if not is_chinese(word)}
    found = []
    if chinese:
        matches = re.finditer("|".join(chinese), simplify(text))
        found += [(*match.span(), match[0]) for match in matches]
    if stems:
        # Stemming changes only a word's end, so its start picks the few words worth stemming.
        starts = {
            re.escape(form[: max(1, len(form) - 2)])
            for form in (*stems, *wanted)
            if not is_chinese(form)
        }
        for start in re.finditer(rf"(?<![^\W_{HAN}])(?:{'|'.join(starts)})", text, re.I):
            word = CHUNK.match(text, start.start())
            if word and (form := stem(fold(word[0]))) in stems:
                found.append((*word.span(), form))
                if len(found) > _MOST_MATCHES:
                    break
    return sorted(found)[:_MOST_MATCHES]


def snippet(text: str, wanted: Sequence[str]) -> tuple[str, list[Span]]:
    """An excerpt, and where in it the wanted words are."""
    text = text[:_SEARCHED]
    width = _WIDTH // 2 if len("".join(HAN_RUN.findall(text[:200]))) > 40 else _WIDTH
    matches, lead = _matches(text, wanted), width // 5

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
