"""Rebuilds words.tsv and vectors.npy. It takes about ten minutes on two cores.

    uv run --with sentence-transformers --with wordfreq python models/build.py

Each word goes once through two sentence encoders. The multilingual one puts both languages in one
space. The English one knows English better; a Chinese word gets its half by a linear map, fitted
on the English words. The halves are joined, centred for each language, and reduced by PCA.
"""

from collections import Counter
from pathlib import Path

import jieba
import numpy as np
import wordfreq
from sentence_transformers import SentenceTransformer

from topic_crawler.language.words import HAN_RUN, STOP_WORDS, simplify, stem

HERE = Path(__file__).parent
ENGLISH_WORDS, CHINESE_WORDS, DIMENSIONS = 64_000, 64_000, 160


def english() -> list[tuple[str, str, float]]:
    """Stem, its commonest spelling, and its frequency."""
    totals, spelling = Counter(), {}
    for word, frequency in wordfreq.get_frequency_dict("en", "large").items():
        if word.isascii() and word.isalpha() and len(word) > 1 and word not in STOP_WORDS:
            totals[stem(word)] += frequency
            spelling.setdefault(stem(word), word)
    return [(key, spelling[key], total) for key, total in totals.most_common(ENGLISH_WORDS)]


def chinese() -> list[tuple[str, str, float]]:
    """The mean of wordfreq's and jieba's frequencies, for the words that jieba can produce."""
    counts, total = jieba.Tokenizer.gen_pfdict(jieba.get_dict_file())
    modern = wordfreq.get_frequency_dict("zh", "large")
    totals = Counter()
    for word in dict.fromkeys([*modern, *counts]):
        usable = HAN_RUN.fullmatch(word) and (counts.get(word) or len(word) == 2)
        if usable and word not in STOP_WORDS and simplify(word) == word:
            totals[word] = (modern.get(word, 0) + counts.get(word, 0) / total) / 2
    return [(word, word, frequency) for word, frequency in totals.most_common(CHINESE_WORDS)]


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def encode(model: str, words: list[tuple[str, str, float]]) -> np.ndarray:
    encoder = SentenceTransformer(f"sentence-transformers/{model}", device="cpu")
    rows = unit(encoder.encode([word for _, word, _ in words], batch_size=512))
    return unit(rows - np.average(rows, axis=0, weights=[f**0.5 for _, _, f in words]))


def main() -> None:
    en, zh = english(), chinese()
    lines = "".join(f"{key}\t{np.log10(f) + 9:.2f}\n" for key, _, f in en + zh)
    (HERE / "words.tsv").write_text("word\tzipf\n" + lines, encoding="utf-8", newline="\n")

    own = encode("all-MiniLM-L6-v2", en)
    shared_en = encode("paraphrase-multilingual-MiniLM-L12-v2", en)
    shared_zh = encode("paraphrase-multilingual-MiniLM-L12-v2", zh)
    common = slice(30_000)  # both encoders know these words well
    mapping = np.linalg.lstsq(shared_en[common], own[common], rcond=1e-3)[0]
    joined = np.block([[own, 0.5 * shared_en], [unit(shared_zh @ mapping), 0.5 * shared_zh]])
    axes = np.linalg.eigh(joined.T @ joined)[1][:, ::-1][:, :DIMENSIONS]
    table = np.clip(np.round(unit(joined @ axes) * 256), -127, 127).astype(np.int8)
    np.save(HERE / "vectors.npy", np.vstack([np.zeros((1, DIMENSIONS), np.int8), table]))


if __name__ == "__main__":
    main()
