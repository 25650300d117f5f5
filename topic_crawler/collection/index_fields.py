"""What the index holds of a page."""

from datetime import date

import numpy as np
import tantivy

from topic_crawler import urls
from topic_crawler.collection.filters import UNDATED
from topic_crawler.collection.glosses import glosses
from topic_crawler.collection.terms import (
    CHUNK,
    PAIRED_RUN,
    chinese_words,
    grams,
    is_paired,
    other_forms,
)
from topic_crawler.extraction.language.characters import simplify
from topic_crawler.extraction.language.lexicon import Floats
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.store.pages import day_of
from topic_crawler.store.records import PageRow

_LONGEST_SPELLING = 30


def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("title", "text", "anchors"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in ("title_words", "text_words"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("characters", "forms", "spellings", "glosses", "tags"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    for name in ("site", "lang", "dewey", "kind", "month"):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    for name in ("number", "day", "newest", "oldest"):
        builder.add_integer_field(name, indexed=True, fast=True)
    builder.add_float_field("relevance", fast=True)
    for name in ("vector", "title_terms"):
        builder.add_bytes_field(name, stored=True)
    return builder.build()


def title_tag(title: str) -> str:
    return f"title:{urls.number(' '.join(grams(title)))}"


def _domains(host: str) -> list[str]:
    labels = urls.hostname(host).split(".")
    return [host, *(".".join(labels[start:]) for start in range(len(labels)))]


def _tags(row: PageRow, hosts: list[str]) -> list[str]:
    day = day_of(row).isoformat()
    tags = [f"page:{row.number}", title_tag(row.title), f"relevant:{row.relevant}"]
    tags += [f"lang:{row.lang}", f"kind:{row.kind}", f"date:{day[:4]}", f"date:{day[:7]}"]
    tags += [f"published:{when}" for when in ((day[:4], day[:7]) if row.published else [UNDATED])]
    tags += [f"site:{name}" for host in hosts for name in _domains(host)]
    tags += [f"own-site:{name}" for name in _domains(hosts[0])]
    return tags + [f"dewey:{row.dewey[:digits]}" for digits in (1, 2, 3) if row.dewey]


def document_of(
    row: PageRow, text: str, anchors: str, copies: list[str], vector: Floats, segmenter: Segmenter
) -> tantivy.Document:
    """`copies` are URLs. Only a page that readers can find gives spellings and glosses."""
    text, hosts = simplify(text), list(dict.fromkeys(map(urls.host, [row.url, *copies])))
    whole = f"{simplify(row.title)} {text}"
    chunks = {chunk for chunk in CHUNK.findall(whole) if not is_paired(chunk)}
    title_words, text_words = (chinese_words(part, segmenter) for part in (row.title, text))
    spellings = {chunk.lower() for chunk in chunks if chunk.isalnum() and chunk[0].isalpha()}
    spellings.update(title_words, text_words)
    fields = {
        "title": grams(row.title, row.lang),
        "text": grams(text, row.lang),
        "anchors": grams(anchors, row.lang),
        "title_words": title_words,
        "text_words": text_words,
        "characters": list("".join(PAIRED_RUN.findall("".join(set(whole))))),
        "forms": list(other_forms(whole, chunks)),
        "spellings": [
            word for word in spellings if row.relevant and len(word) <= _LONGEST_SPELLING
        ],
        "glosses": list(glosses(whole, segmenter)) if row.relevant else [],
        "tags": _tags(row, hosts),
        "lang": [row.lang],
        "dewey": [row.dewey or ""],
        "kind": [row.kind],
        "month": [row.published[:7] if row.published else UNDATED],
    }
    document = tantivy.Document()
    for name, terms in fields.items():
        document.add_text(name, " ".join(terms))
    for host in hosts:
        document.add_text("site", host)
    day = day_of(row).toordinal()
    document.add_integer("number", row.number)
    document.add_integer("day", day)
    # In both orders, undated pages come last.
    document.add_integer("newest", day if row.published else day - date.max.toordinal())
    document.add_integer("oldest", -day if row.published else -day - date.max.toordinal())
    document.add_float("relevance", row.relevance)
    document.add_bytes("vector", np.round(127 * vector).astype(np.int8).tobytes())
    document.add_bytes("title_terms", " ".join(fields["title"]).encode(errors="replace"))
    return document
