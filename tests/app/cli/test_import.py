"""The import command, and the crawls that it makes."""

import json
import signal
import subprocess
import sys

import pytest

from tests.archives import JULY, JUNE, MAY, gzipped, record, response
from tests.running import json_lines, owners_client, until
from tests.sites import cooking, page, prose, solar, tree
from topic_crawler import open_crawl
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store, is_crawl

pytestmark = pytest.mark.slow
A, SOLAR = "http://a.test", ("--keywords", "solar,photovoltaic")


@pytest.fixture
def warc(tmp_path):
    def write(pages, name="web.warc.gz"):
        records = [response(*each) for each in pages.items()] if isinstance(pages, dict) else pages
        (tmp_path / name).write_bytes(gzipped(records))
        return tmp_path / name

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "crawl"


def rows(cli, location, *options):
    return {row["url"]: row for row in json_lines(cli("export", location, *options).out)}


def mixed(size, host="a.test", every=2):
    return {
        f"http://{host}/{n}": (cooking if n % every else solar)(f"{host} {n}") for n in range(size)
    }


def test_an_archive_becomes_a_collection_like_any_other(cli, warc, out, tmp_path):
    pages = mixed(12) | {"http://b.test/copy": solar("a.test 0")}
    others = [
        response(f"{A}/robots.txt", "User-agent: *", headers="Content-Type: text/plain\r\n"),
        response(f"{A}/s.css", "p {}", headers="Content-Type: text/css\r\n"),
        response(f"{A}/missing", solar("missing"), status="404 Not Found"),
        response(f"{A}/cut", solar("cut"))[:300],
    ]
    source = warc(others + [response(*each) for each in pages.items()])
    said = cli("import", source, "--out", out, *SOLAR).err
    assert f"Skipped {A}/cut in {source}: cut or damaged." in said and "3 not a page" in said
    kept = rows(cli, out)
    assert set(kept) == {f"{A}/{n}" for n in range(0, 12, 2)}
    assert kept[f"{A}/0"]["fetched_at"].startswith(MAY[:19]) and kept[f"{A}/0"]["markdown"]
    assert rows(cli, out, "--all")["http://b.test/copy"]["duplicate_of"] == f"{A}/0"
    assert f"{A}/" in cli("search", out, "inverter").out
    assert "finished (its import has read all sources)" in cli("status", out).out
    assert owners_client(str(out)).get("/api/status").json["kept"] == 6
    (tmp_path / "marks.csv").write_text(f"{A}/0,0")
    cli("mark", out, tmp_path / "marks.csv")
    assert f"{A}/0" not in rows(cli, out)
    assert "Read 0 pages" in cli("import", source, "--out", out).err


def test_with_no_topic_all_is_kept_until_it_gets_one(cli, warc, out):
    cli("import", warc(mixed(6)), "--out", out)
    cli("import", warc(mixed(6, "b.test"), "more.warc.gz"), "--out", out)
    assert len(rows(cli, out)) == 12
    cli("topic", out, *SOLAR)
    assert {row["title"][:5] for row in rows(cli, out).values()} == {"Solar"}


def test_the_latest_capture_wins_in_any_order(cli, warc, out):
    then, between, digest = solar("then"), solar("between"), {"WARC_Payload_Digest": "sha1:A"}
    early = [
        response(f"{A}/new-first", solar("new"), JULY),
        response(f"{A}/old-first", solar("old"), MAY),
        response(f"{A}/restored", then, MAY, **digest),
        response(f"{A}/same", solar("same"), MAY),
    ]
    late = [
        response(f"{A}/new-first", solar("stale"), MAY),
        response(f"{A}/old-first", solar("fresh"), JULY),
        response(f"{A}/restored", "", JULY, kind="revisit", **digest),
        response(f"{A}/restored", between, JUNE),
        response(f"{A}/same", solar("same"), JULY),
    ]
    cli("import", warc(early), warc(late, "late.warc.gz"), "--out", out)
    cli("import", warc([response(f"{A}/same", solar("passing"), JUNE)], "3.warc.gz"), "--out", out)
    kept = rows(cli, out).values()
    assert {row["title"][6:] for row in kept} == {"new", "fresh", "then", "same"}
    assert {row["fetched_at"][:19] for row in kept} == {JULY[:19]}


def test_texts_keep_what_their_records_say_of_them(cli, warc, out, tmp_path):
    stated = {
        "title": "Sun\r\nX: 屋顶",
        "published": "2021-03-04",
        "author": "Ann",
        "text": prose("solar", 1),
    }
    (tmp_path / "dump.jsonl").write_text(json.dumps(stated))
    wet = record(
        "conversion", f"{A}/w", f"A title\n{prose('solar', 2)}".encode(), Content_Type="text/plain"
    )
    cli("import", tmp_path / "dump.jsonl", warc([wet]), "--out", out)
    for _ in range(2):
        first, second = rows(cli, out).values()
        assert first.items() >= (stated | {"title": "Sun X: 屋顶"}).items()
        assert (second["url"], second["title"]) == (f"{A}/w", "A title")
        cli("extract", out)


def test_a_crawl_goes_on_from_an_import_and_fetches_none_of_it_again(
    cli, warc, site, crawler, tmp_path
):
    site.pages = tree(30)
    archived = dict(list(site.pages.items())[:12])
    (tmp_path / "note.html").write_text(solar("note", ["other.html"]))
    cli("import", warc(archived), tmp_path / "note.html", "--out", crawler.location, *SOLAR)
    assert not site.log
    crawler.run(seeds=None, max_pages=10)
    fetched = set(site.fetched())
    assert len(fetched) == 10 and fetched <= site.pages.keys() - archived.keys()
    assert {f"{A}/1", *fetched} & {row["url"] for row in crawler.fed()} > {f"{A}/1"}
    crawler.run(seeds=None, refresh=0)
    assert f"{A}/1" in site.fetched() and not [url for url in site.fetched() if ".invalid" in url]


def test_another_crawl_gives_a_second_subject(cli, replay, out, tmp_path):
    pages = mixed(8)
    pages[f"{A}/"] = page("All", links=list(pages))
    for raw in ("all", "none"):
        first, _ = replay(pages, given=TopicSpec(["solar"]), location=tmp_path / raw, raw=raw)
        cli("import", first, "--out", out / raw, "--keywords", "recipe,oven")
        assert set(rows(cli, out / raw)) == {f"{A}/{n}" for n in (1, 3, 5, 7)}


def test_what_code_took_out_of_a_crawl_is_not_imported(cli, site, crawler, out):
    site.pages = {f"{A}/": solar("home", ["/1"]).replace("<p>", "<p>Hush. "), f"{A}/1": solar(1)}
    (crawler.folder / "mine.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Redact:\n"
        "    def process_item(self, item):\n"
        "        if item['url'].endswith('1'):\n"
        "            raise DropItem('no')\n"
        "        item['text'] = item['text'].replace('Hush', '')\n"
        "        return item\n"
    )
    crawler.run("-s", 'ITEM_PIPELINES={"mine.Redact": 300}', keywords="solar", threshold=0)
    cli("import", crawler.location, "--out", second := out.with_name("second"))
    (row,) = rows(cli, second, "--all").values()
    assert row["url"] == f"{A}/" and "Hush" not in json.dumps(row)


def test_examples_and_scope_are_taken_from_the_archive(cli, warc, out):
    source = warc(mixed(10) | mixed(2, "b.test"))
    cli(
        "import", source, "--out", out, "--positives", f"{A}/1,{A}/3", "--blocked-domains", "b.test"
    )
    assert set(rows(cli, out)) == {f"{A}/{n}" for n in range(1, 10, 2)}
    assert len(rows(cli, out, "--all")) == 10


def test_seeds_are_the_best_sites(cli, warc, out):
    section = {f"http://c.test/sun/{n or ''}": solar(f"c{n}") for n in range(3)}
    pages = mixed(10, "none.test", 100) | section | mixed(8, "best.test", 1)
    pages |= {f"http://www.best.test/{n}": solar(f"w{n}") for n in range(2)}
    del pages["http://none.test/0"]
    cli("import", warc(pages), "--out", out, *SOLAR)
    assert cli("export", out, "--format", "seeds").out.split() == [
        "http://best.test/",
        "http://c.test/sun/",
    ]


def test_off_topic_pages_are_all_stored_by_default(cli, warc, out):
    cli("import", warc(mixed(700, every=10)), "--out", out, *SOLAR)
    with Store.open(str(out)) as store:
        assert store.metadata.counters().pages == 700


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_import_resumes_and_need_not_store_what_is_off_topic(cli, warc, out, stop):
    source = warc(mixed(1500, every=10))
    words = ["import", str(source), "--out", str(out), *SOLAR, "--drop-off-topic"]

    def stored():
        with Store.open(str(out)) as store:
            return store.metadata.counters().pages

    with subprocess.Popen(
        [sys.executable, "-m", "topic_crawler", *words], stderr=subprocess.PIPE
    ) as run:
        until(
            lambda: (
                is_crawl(str(out))
                and (out / "crawl.db-wal").exists()
                and (out / "crawl.db-wal").stat().st_size > 600_000
            )
        )
        run.send_signal(stop)
        assert b"Traceback" not in run.communicate()[1]
    before = stored()
    said = cli(*words).err
    assert 0 < before < 500 and f"Read {1500 - before:,} pages" in said
    with open_crawl(out) as crawl:
        assert {page.url for page in crawl.pages()} == {f"{A}/{n}" for n in range(0, 1500, 10)}
    assert stored() < 700 and "off topic" in cli("status", out, f"{A}/1499").out


def test_an_import_goes_into_postgresql(cli, warc, postgres):
    cli("import", warc(mixed(6)), "--store", store := postgres.new_database(), *SOLAR)
    cli("import", warc([response(f"{A}/0", solar("later"), JULY)]), "--store", store)
    kept = rows(cli, store)
    assert len(kept) == 3 and kept[f"{A}/0"]["title"] == "Solar later"


def test_other_commands_name_the_one_that_takes_an_archive(cli, warc, tmp_path):
    source, records = warc(mixed(2)), tmp_path / "pages.jsonl"
    records.write_text(json.dumps({"text": prose("solar", 1)}))
    for words in (
        ["dedup", source],
        ["extract", source],
        ["train", "--seeds", source],
        ["score", records, *SOLAR],
    ):
        assert "`topic-crawler import " in cli(*words, code=1).err


def test_mistakes_leave_no_crawl_behind(cli, warc, out):
    assert "nowhere.warc" in cli("import", "nowhere.warc", "--out", out, code=1).err
    assert "--out" in cli("import", warc(mixed(1)), code=1).err
    assert not out.exists()
