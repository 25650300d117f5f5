"""Reading archives, records and folders as captures."""

import bz2
import gzip
import json
import lzma
import zipfile
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from tests.archives import HTML, JULY, JUNE, MAY, gzipped, record, response
from tests.sites import solar
from topic_crawler.errors import CrawlError
from topic_crawler.ingest.sources import Sources, check_sources
from topic_crawler.inputs.captures import Capture, Skipped
from topic_crawler.inputs.seeds import read_urls
from topic_crawler.packing import compress

URLS = [f"http://a.test/{n}" for n in range(5)]
RECORDS = [response(url, solar(url)) for url in URLS]


@pytest.fixture
def read(tmp_path):
    def run(content, name="web.warc.gz", **options):
        (path := tmp_path / name).write_bytes(content)
        return split(Sources([str(path)], **options))

    return run


def split(sources):
    items = list(sources)
    captures = {item.url: item for item in items if isinstance(item, Capture)}
    return captures, [item for item in items if isinstance(item, Skipped)]


def whole(pack):
    return lambda records: pack(b"".join(records))


@pytest.mark.parametrize(
    "pack", [gzipped, *map(whole, (bytes, gzip.compress, lzma.compress, bz2.compress, compress))]
)
def test_a_warc_is_known_by_its_content_however_it_is_packed(read, pack):
    captures, skipped = read(pack(RECORDS), "download")
    assert not skipped and {url: c.body.decode() for url, c in captures.items()} == {
        url: solar(url) for url in URLS
    }
    assert captures[URLS[0]].time == datetime(2024, 5, 1, 10, tzinfo=UTC).timestamp()


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0xFF]) + data[place:][1:]


FAULTS = {
    "a cut record": (RECORDS[2][:400], False),
    "a cut head": (RECORDS[2][:90], False),
    "too short a length": (RECORDS[2].replace(b"Length: ", b"Length: 9\r\nX: "), False),
    "no length": (RECORDS[2].replace(b"Content-Length", b"X"), False),
    "junk": (b"\0junk" * 20_000, False),
    "a cut member": (gzip.compress(RECORDS[2])[:400], True),
    "a wrong checksum": (flipped(gzip.compress(RECORDS[2]), -6), True),
    "a flipped byte": (flipped(gzip.compress(RECORDS[2]), 450), True),
    "a member without its magic": (flipped(gzip.compress(RECORDS[2]), 0), True),
    "a cut record in a sound member": (gzip.compress(RECORDS[2][:400]), True),
    "a truncated body": (response(URLS[2], "<p>Ha", WARC_Truncated="length"), False),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_damaged_record_is_named_and_the_rest_are_read(read, fault, place):
    bad, is_packed = FAULTS[fault]
    good = [gzip.compress(each) if is_packed else each for each in RECORDS[:2] + RECORDS[3:]]
    captures, (skipped,) = read(b"".join([*good[:place], bad, *good[place:]]))
    assert {url: c.body.decode() for url, c in captures.items()} == {
        url: solar(url) for url in URLS[:2] + URLS[3:]
    }
    has_no_url = fault in ("a cut head", "junk", "a member without its magic")
    assert "web.warc.gz" in skipped.name and (has_no_url or URLS[2] in skipped.name)


def test_a_page_may_quote_a_warc_record(read):
    captures, skipped = read(response("http://a.test/q", b"<pre>" + RECORDS[0]) + RECORDS[1])
    assert list(captures) == ["http://a.test/q", URLS[1]] and not skipped


def test_a_body_is_unpacked_but_only_up_to_the_limit(read):
    def chunked(url, body):
        packed = gzip.compress(body)
        headers = f"{HTML}Transfer-Encoding: chunked\r\nContent-Encoding: gzip\r\n"
        return response(url, b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed), headers=headers)

    large = b" " * 2_000_000
    records = [chunked(URLS[0], large), response(URLS[1], large), chunked(URLS[2], b"<p>Hi")]
    captures, skipped = read(gzipped(records), max_bytes=1e5)
    assert [(c.body, len(c.headers)) for c in captures.values()] == [(b"<p>Hi", 1)]
    assert [each.why for each in skipped] == ["too large"] * 2


@pytest.mark.parametrize(
    "refers",
    [
        {"WARC_Payload_Digest": "sha1:AB"},
        {"WARC_Refers_To": "<urn:uuid:first>"},
        {"WARC_Refers_To_Target_URI": URLS[0], "WARC_Refers_To_Date": MAY},
    ],
)
def test_a_revisit_gets_its_body_from_any_file(tmp_path, refers):
    first = response(
        URLS[0], "<p>Then", WARC_Payload_Digest="sha1:AB", WARC_Record_ID="<urn:uuid:first>"
    )
    (tmp_path / "1.warc").write_bytes(response(URLS[1], "", JULY, kind="revisit", **refers))
    (tmp_path / "2.warc").write_bytes(response(URLS[0], "<p>Between", JUNE) + first)
    captures, skipped = split(Sources([str(tmp_path)]))
    assert captures[URLS[1]].body == b"<p>Then" and not skipped
    assert captures[URLS[1]].time > captures[URLS[0]].time
    captures, (skipped,) = split(Sources([str(tmp_path / "1.warc")]))
    assert not captures and "revisited" in skipped.why


def test_a_wacz_gives_its_warcs_and_not_its_indexes(tmp_path):
    text = record("resource", f"urn:text:{URLS[0]}", b"Its text", Content_Type="text/plain")
    with zipfile.ZipFile(path := tmp_path / "web.wacz", "w") as package:
        package.writestr("archive/a.warc.gz", gzipped([*RECORDS[:2], text]))
        package.writestr("archive/b.warc.gz", gzipped(RECORDS[2:]))
        package.writestr("pages/pages.jsonl", json.dumps({"url": "http://a.test/x", "text": "x"}))
        package.writestr("datapackage.json", "{}")
    assert list(split(Sources([str(path)]))[0]) == URLS
    path.write_bytes(path.read_bytes()[:-200])
    assert split(Sources([str(path)]))[1] == [Skipped("cut or damaged", str(path))]


ROWS = [
    {
        "url": URLS[0],
        "text": "太阳能电池板安装在屋顶上，为整栋楼供电。",
        "title": "屋顶",
        "date": JUNE,
    },
    {"id": "a/1", "text": "Second", "metadata": {"timestamp": 1_700_000_000_000}},
    {"metadata": {"url": URLS[1]}, "html": "<p>Third"},
]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        *(LINES.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "gbk")),
        gzip.compress(LINES.replace("\n", "\r\n\r\n").encode()),
        f"[\n{LINES.replace(chr(10), ',' + chr(10))}\n]".encode(),
        *(json.dumps(ROWS, indent=indent).encode() for indent in (None, 2)),
    ],
    ids=range(8),
)
def test_records_are_read_however_they_were_saved(read, content):
    captures, skipped = read(content, "dump.json")
    first, second, third = captures.values()
    assert not skipped and first.body.decode() == ROWS[0]["text"]
    assert second.url.endswith(".invalid/dump.json/a%2F1") and second.time == 1_700_000_000
    assert (third.url, third.headers[0][1][:9]) == (URLS[1], "text/html")


def test_bad_records_are_named_by_their_lines(read):
    captures, skipped = read(f'{{"text": "cu\n{LINES}\n{{"url": "x"}}'.encode(), "d.jsonl")
    assert len(captures) == 3 and [each.name[:6] for each in skipped] == ["line 1", "line 5"]


def test_a_parquet_table_is_read_and_a_cut_one_is_named(read, tmp_path):
    day = datetime(2024, 6, 1, tzinfo=UTC)
    rows = [{"text": url, "metadata": {"url": url}, "date": day, "n": [1.5]} for url in URLS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path := tmp_path / "t", 2)
    captures, _ = read(path.read_bytes(), "part-0")
    assert list(captures) == URLS and captures[URLS[4]].time == day.timestamp()
    captures, (skipped,) = read(path.read_bytes()[:-20], "part-0")
    assert not captures and "part-0" in skipped.name


def test_a_folders_pages_get_the_urls_that_it_shows(tmp_path):
    files = {
        "a.test/docs/index.html": "<p>A mirror",
        "notes.old/50% #1.txt": "Plain",
        "saved.htm": "<!-- saved from url=(0016)https://b.test/x -->\n<p>Saved",
        ".git/config": "Hidden",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    saved, mirrored, plain = split(Sources([str(tmp_path)]))[0]
    assert (saved, mirrored) == ("https://b.test/x", "http://a.test/docs/")
    assert plain.endswith(".invalid/notes.old/50%25%20%231.txt")


def test_reading_goes_on_from_the_saved_positions(tmp_path):
    (tmp_path / "1.warc").write_bytes(b"".join(RECORDS[:2]))
    (tmp_path / "2.warc").write_bytes(b"".join(RECORDS[2:]))
    items = iter(first := Sources([str(tmp_path)]))
    taken = [next(items).url for _ in range(3)]
    second = Sources([str(tmp_path)], saved=first.positions().get)
    assert taken + list(split(second)[0]) == URLS and second.files_read_before == 1


@pytest.mark.parametrize("source", ["nowhere.warc", "https://a.test/web.warc.gz"])
def test_a_source_must_be_on_this_machine(source):
    with pytest.raises(CrawlError, match=source):
        check_sources([source])


def test_an_opml_file_gives_its_feeds_as_seeds(tmp_path):
    (path := tmp_path / "feeds.opml").write_text(
        '<?xml version="1.0"?>\n<opml version="2.0"><head><docs>http://opml.org/</docs></head><body>'
        '<outline text="News"><outline xmlUrl="http://a.test/rss?a=1&amp;b=2" htmlUrl="http://a.test/"/>'
        '<outline xmlUrl="feed://b.test/atom"/></outline></body></opml>'
    )
    assert read_urls([str(path)], "seed", pytest.fail) == [
        "http://a.test/rss?a=1&b=2",
        "http://b.test/atom",
    ]


def test_every_public_sample_is_read_without_damage(vectors):
    for path in (vectors / "archives").iterdir():
        captures, skipped = split(Sources([str(path)]))
        assert not [each for each in skipped if each.name], path
        has_a_page = any(len(capture.body) > 1000 for capture in captures.values())
        assert has_a_page == ("space-in-target-uri" not in path.name), path


def test_a_damaged_length_over_the_limit_costs_no_other_record(read):
    damaged = response(URLS[0], "x", Content_Length=9_000_000_000)
    captures, skipped = read(b"".join([damaged, *RECORDS[1:]]), max_bytes=100_000)
    assert list(captures) == URLS[1:] and len(skipped) == 1


def test_a_damaged_member_of_an_archive_is_named_and_the_rest_are_read(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "site.zip", "w") as archive:
        for name in "abc":
            archive.writestr(f"{name}.html", solar(f"page-{name}"))
    path.write_bytes(path.read_bytes().replace(b"page-b", b"page-x"))
    captures, (skipped,) = split(Sources([str(path)]))
    assert [url[-6:] for url in captures] == ["a.html", "c.html"]
    assert skipped.name.endswith("site.zip/b.html")


def test_a_text_that_opens_by_quoting_json_is_one_page(read):
    captures, skipped = read(b'{"on": true} turns the inverter on.', "notes.txt")
    assert len(captures) == 1 and not skipped
