"""A crawl as JSON lines, CSV, Parquet, WARC or GraphML.

Each writer streams a selection of the pages into a file, and counts what it wrote.
"""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from topic_crawler import urls
from topic_crawler.collection.best_seeds import best_hubs, best_sites
from topic_crawler.collection.chunks import Chunking, chunks_of
from topic_crawler.collection.markdown_files import MarkdownFiles
from topic_crawler.collection.selection import Selection
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.head import sharable
from topic_crawler.outputs import write_csv
from topic_crawler.page import DETAILS, STANDARD_FIELDS, Details, Page, is_users, timestamp
from topic_crawler.reasons import Reason
from topic_crawler.scope import domain
from topic_crawler.store.link_graph import page_graph
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store

_INT64 = range(-(2**63), 2**63)
_COMMON, _MOST_FACTS = 0.1, 30
_ROW_GROUP = 1000  # pages, which are in memory at once
_USUAL = Chunking()
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def user_columns(store: Store, selection: Selection) -> dict[str, type]:
    """Each field's name and its type: bool, int or float if all its values are, or else str."""
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    for batch in selection.batches(store):
        for name in (name for row in batch for name in Details.unpack(row.details).fields):
            kinds[name].add(str)
        for _, fields in sorted(store.pages.user_fields(row.number for row in batch).items()):
            for name, value in fields.items():
                is_huge = type(value) is int and value not in _INT64
                kinds[name] |= {str if is_huge else type(value)} - {type(None)}
    own = {
        name: types for name, types in kinds.items() if name not in DETAILS or types - {list, dict}
    }
    return {name: _common(types) for name, types in own.items() if is_users(name)}


def fact_column(label: str) -> str:
    return f"facts.{label}"


def fact_columns(store: Store, selection: Selection) -> dict[str, type]:
    """For the labels that many of the pages with facts have, the commonest first."""
    labels, pages = Counter[str](), 0
    for batch in selection.batches(store):
        for facts in filter(None, store.pages.shown_facts(batch).values()):
            labels.update(facts.keys())
            pages += 1
    common = labels.most_common(_MOST_FACTS)
    return {fact_column(label): str for label, count in common if count >= _COMMON * pages}


def _common(kinds: set[type]) -> type:
    if kinds in ({bool}, {int}):
        return next(iter(kinds))
    return float if kinds and kinds <= {int, float} else str


def cell(value: Any, kind: type) -> Any:
    """A value as its column holds it. Lists and objects become JSON."""
    if value is None or kind is not str:
        return value if value is None else kind(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def json_line(record: Any) -> bytes:
    """Readable UTF-8, in which nothing can be taken for the end of a line or a terminal's code."""
    line = json.dumps(record, ensure_ascii=False)
    line = re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda odd: f"\\u{ord(odd[0]):04x}", line)
    return f"{line}\n".encode()


def _lines(file: BinaryIO, lines: Iterable[bytes]) -> int:
    return sum(bool(file.write(line)) for line in lines)


def jsonl(store: Store, selection: Selection, file: BinaryIO) -> int:
    return _lines(file, (json_line(page.as_dict()) for page in selection.pages(store)))


def chunks(store: Store, selection: Selection, file: BinaryIO, chunking: Chunking = _USUAL) -> int:
    records = (chunk for page in selection.pages(store) for chunk in chunks_of(page, chunking))
    return _lines(file, map(json_line, records))


def markdown(store: Store, selection: Selection, file: BinaryIO, links: bool = True) -> int:
    """A ZIP archive with a file for each page."""
    files = MarkdownFiles({}, links)
    files.add(chain.from_iterable(selection.batches(store)))
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for rows in selection.batches(store):
            for row, page in zip(rows, store.pages.publish(rows), strict=True):
                archive.writestr(*files.file(row, page))
        return len(archive.filelist)


def _table(page: Page, columns: dict[str, type]) -> dict[str, Any]:
    standard = {name: getattr(page, name) for name in STANDARD_FIELDS}
    standard |= {name: cell(standard[name] or None, str) for name in DETAILS}
    # Where the user's field has the name of ours, ours fills its gaps if it can.
    ours = {name: standard.get(name) for name, kind in columns.items() if kind is str}
    given = ours | {fact_column(k): v for k, v in page.facts.items()} | dict(page.fields)
    return standard | {name: cell(given.get(name), kind) for name, kind in columns.items()}


def csv(store: Store, selection: Selection, file: BinaryIO) -> int:
    columns = user_columns(store, selection) | fact_columns(store, selection)
    rows = (_table(page, columns).values() for page in selection.pages(store))
    return write_csv(file, list(dict.fromkeys([*STANDARD_FIELDS, *columns])), rows)


def parquet(store: Store, selection: Selection, file: BinaryIO) -> int:
    from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema
    from arro3.io import write_parquet

    columns = user_columns(store, selection) | fact_columns(store, selection)
    text, count = DataType.string(), 0
    kinds = {float: DataType.float64(), bool: DataType.bool(), int: DataType.int64()}
    types = {name: kinds.get(Page.__annotations__[name], text) for name in STANDARD_FIELDS}
    types["depth"] = DataType.int32()
    types |= {name: kinds.get(kind, text) for name, kind in columns.items()}
    schema = Schema([Field(name, kind, nullable=True) for name, kind in types.items()])

    def batches() -> Iterator[RecordBatch]:
        nonlocal count
        for rows in filter(None, selection.batches(store)):
            records = [_table(page, columns) for page in store.pages.publish(rows)]
            count += len(records)
            arrays = [
                Array([record.get(name) for record in records], types[name]) for name in types
            ]
            yield RecordBatch.from_arrays(arrays, schema=schema)

    write_parquet(
        RecordBatchReader.from_batches(schema, batches()),
        file,
        compression="zstd(3)",
        max_row_group_size=_ROW_GROUP,
    )
    return count


def _with_parts(store: Store, rows: list[PageRow]) -> list[PageRow]:
    """An article's later pages go with it, unless the user's code has rewritten its text."""
    rows = [row for row in rows if row.drop_reason != Reason.PART]
    rewritten = store.pages.rewritten_texts(rows)
    later = store.pages.continuations(row.number for row in rows if row.number not in rewritten)
    return [*rows, *store.pages.by_number(chain(*later.values())).values()]


def warc(store: Store, selection: Selection, file: BinaryIO, gzip: bool = True) -> int:
    from warcio.statusandheaders import StatusAndHeaders
    from warcio.warcwriter import WARCWriter

    if store.pages.last() and not store.pages.has_responses():
        raise CrawlError("This crawl kept no raw responses, so there is nothing to put in a WARC.")
    writer, count = WARCWriter(file, gzip=gzip), 0
    writer.write_record(writer.create_warcinfo_record("", {"software": "topic-crawler"}))
    for row in (row for batch in selection.batches(store) for row in _with_parts(store, batch)):
        fields = store.pages.user_fields([row.number]).get(row.number, {})
        # The response would give back what the user's code took out.
        if (rewritten := store.pages.rewritten_texts([row]).get(row.number)) is not None:
            record = writer.create_warc_record(
                row.url,
                "conversion",
                payload=io.BytesIO(text := rewritten.encode(errors="replace")),
                length=len(text),
                warc_content_type="text/plain; charset=utf-8",
            )
        elif stored := store.pages.response(row.number):
            # WARC tools take headers for ASCII, so other bytes are escaped before the digest.
            escaped = [
                (name, re.sub(r"[^ -~]", lambda c: f"%{ord(c[0]):02X}", value))
                for name, value in sharable(stored[0])
            ]
            record = writer.create_warc_record(
                row.url,
                "response",
                payload=io.BytesIO(stored[1]),
                length=len(stored[1]),
                http_headers=StatusAndHeaders("200 OK", escaped, protocol="HTTP/1.1"),
                warc_headers_dict={"WARC-Date": f"{timestamp(row.fetched_at)[:19]}Z"},
            )
        else:
            continue
        writer.write_record(record)
        if fields:
            about = writer.create_warc_record(
                row.url,
                "metadata",
                payload=io.BytesIO(line := json_line(fields)),
                length=len(line),
                warc_content_type="application/json",
                warc_headers_dict={"WARC-Refers-To": record.rec_headers["WARC-Record-ID"]},
            )
            writer.write_record(about)
        count += 1
    return count


def graphml(store: Store, selection: Selection, file: BinaryIO) -> int:
    """networkx holds the selected graph in memory, though not the pages' text."""
    import networkx

    scored, network = page_graph(store), networkx.DiGraph()
    names, columns = {}, user_columns(store, selection)
    for batch in selection.batches(store):
        fields = store.pages.user_fields(row.number for row in batch)
        for row in (row for row in batch if row.number <= scored.graph.pages):
            node, user_fields = row.number - 1, fields.get(row.number, {})
            user_fields = Details.unpack(row.details).fields | user_fields
            values = {name: cell(user_fields.get(name), kind) for name, kind in columns.items()}
            values |= {
                "title": user_fields.get("title", row.title),
                "relevance": round(row.relevance, 4),
                "hub": float(scored.hubs[node]),
                "authority": float(scored.authorities[node]),
            }
            attributes = {
                name: _NOT_XML.sub("", value) if isinstance(value, str) else value
                for name, value in values.items()
                if value is not None
            }
            names[node] = row.url
            network.add_nodes_from([(row.url, attributes)])
    sources, targets = scored.graph.sources, scored.graph.targets
    inside = np.isin(sources, list(names)) & np.isin(targets, list(names))
    edges = zip(sources[inside].tolist(), targets[inside].tolist(), strict=True)
    network.add_edges_from((names[source], names[target]) for source, target in edges)
    networkx.write_graphml(network, file)
    return len(names)


def seeds(store: Store, selection: Selection, file: BinaryIO) -> int:
    """The best hubs, or for an imported crawl the best sites, as a seed file."""
    rows = (row for batch in selection.batches(store) for row in batch)
    best = best_sites if store.metadata.counters().imported else best_hubs
    return _lines(file, (f"{url}\n".encode() for url in best(store, rows)))


def documents(store: Store, selection: Selection, file: BinaryIO) -> int:
    """Links to PDFs and other documents, best first, as JSON lines."""
    site = selection.site and domain(selection.site)
    found = [
        {
            "url": record.url,
            "anchor": record.anchors.partition("\n")[0],
            "score": round(record.score - record.tier, 4),
        }
        for batch in store.queue.batches()
        for record in batch
        if record.reason == Reason.DOCUMENT
        and record.score - record.tier >= (selection.min_relevance or 0)
        and (not site or urls.within(urls.host(record.url), site))
    ]
    return _lines(file, map(json_line, sorted(found, key=itemgetter("score"), reverse=True)))


Writer = Callable[[Store, Selection, BinaryIO], int]
WRITERS: dict[str, Writer] = {
    "jsonl": jsonl,
    "csv": csv,
    "parquet": parquet,
    "warc": warc,
    "graphml": graphml,
    "seeds": seeds,
    "documents": documents,
    "markdown": markdown,
    "chunks": chunks,
}
