"""Rebuilds vocabulary.npy, vectors.npy and translations.npy. It takes 20 minutes on two cores.

    uv run --with sentence-transformers python models/build.py

Each word goes once through two sentence encoders. The multilingual one puts both languages in one
space. The English one knows English better; a Chinese word gets its half by a linear map, fitted
on the English words. The halves are joined, centred for each language, and reduced by PCA.
A common word of another language takes the vector of the English word nearest to it.
"""

from pathlib import Path

import numpy as np
import wordfreq

from topic_crawler.extraction.language.characters import simplify
from topic_crawler.extraction.language.frequencies import stem_frequencies
from topic_crawler.extraction.language.stems import TAGGED, stem
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.vocabulary import stem_hash

HERE = Path(__file__).parent
ENGLISH_WORDS, CHINESE_WORDS, TAGGED_WORDS, DIMENSIONS = 64_000, 64_000, 30_000, 160
TRANSLATED_WORDS, TRANSLATIONS, SURE = 11_000, 20_000, 0.55
CROWD, COMMON = 5, 1500
MULTILINGUAL = "paraphrase-multilingual-MiniLM-L12-v2"


def english() -> list[tuple[str, str, float]]:
    """Stem, its commonest spelling, and its frequency."""
    spelling = {}
    for word in wordfreq.get_frequency_dict("en", "large"):
        if word not in STOP_WORDS:
            spelling.setdefault(stem(word), word)
    commonest = stem_frequencies("en").most_common(ENGLISH_WORDS)
    return [(key, spelling[key], total) for key, total in commonest]


def chinese() -> list[tuple[str, str, float]]:
    words = stem_frequencies("zh").most_common()
    usable = [(w, w, own) for w, own in words if w not in STOP_WORDS and simplify(w) == w]
    return usable[:CHINESE_WORDS]


def write_vocabulary(with_vectors: list[tuple[str, str, float]]) -> None:
    stems = [key for key, _, _ in with_vectors]
    for lang in TAGGED:
        stems += [key for key, _, _ in tagged(lang)]
    np.save(HERE / "vocabulary.npy", np.array(list(map(stem_hash, stems)), dtype="<u8"))


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def encode(model: str, words: list[tuple[str, str, float]]) -> np.ndarray:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(f"sentence-transformers/{model}", device="cpu")
    rows = unit(encoder.encode([word for _, word, _ in words], batch_size=512))
    return unit(rows - np.average(rows, axis=0, weights=[f**0.5 for _, _, f in words]))


def tagged(lang: str) -> list[tuple[str, str, float]]:
    spelling = {}
    for word in wordfreq.get_frequency_dict(lang, "small"):
        spelling.setdefault(stem(f"{lang}:{word}"), word)
    commonest = stem_frequencies(lang).most_common(TAGGED_WORDS)
    return [(key, spelling[key], total) for key, total in commonest]


def without_doubtful(numbers: np.ndarray) -> np.ndarray:
    """Words that the encoder does not know crowd round a few rare English ones."""
    is_crowded = (np.bincount(numbers)[numbers] > CROWD) & (numbers > COMMON)
    is_much_rarer = numbers > 2 * np.arange(len(numbers)) + 2 * COMMON
    return numbers * ~(is_crowded | is_much_rarer)


def write_translations(english_rows: np.ndarray) -> None:
    """`english_rows` are the multilingual encoder's, for the commonest English words."""
    numbers = []
    for words in map(tagged, TAGGED):
        own = np.zeros(len(words), dtype="<u2")
        alike = encode(MULTILINGUAL, words[:TRANSLATED_WORDS]) @ english_rows.T
        # Among near synonyms, the commoner word is the likelier translation.
        nearest = (alike - 0.02 * np.log(np.arange(len(english_rows)) + 100)).argmax(axis=1)
        is_sure = alike[np.arange(len(alike)), nearest] >= SURE
        own[: len(alike)] = (nearest + 1) * is_sure
        numbers.append(without_doubtful(own))
    np.save(HERE / "translations.npy", np.concatenate(numbers))


def main() -> None:
    en, zh = english(), chinese()
    write_vocabulary(en + zh)

    own = encode("all-MiniLM-L6-v2", en)
    shared_en = encode(MULTILINGUAL, en)
    shared_zh = encode(MULTILINGUAL, zh)
    write_translations(encode(MULTILINGUAL, en[:TRANSLATIONS]))
    common = slice(30_000)  # both encoders know these words well
    mapping = np.linalg.lstsq(shared_en[common], own[common], rcond=1e-3)[0]
    joined = np.block([[own, 0.5 * shared_en], [unit(shared_zh @ mapping), 0.5 * shared_zh]])
    axes = np.linalg.eigh(joined.T @ joined)[1][:, ::-1][:, :DIMENSIONS]
    table = np.clip(np.round(unit(joined @ axes) * 256), -127, 127).astype(np.int8)
    np.save(HERE / "vectors.npy", np.vstack([np.zeros((1, DIMENSIONS), np.int8), table]))


if __name__ == "__main__":
    main()
