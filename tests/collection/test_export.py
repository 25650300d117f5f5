import csv
import gzip
import io
import json
import re

import networkx
import pyarrow.parquet
import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.running import json_lines
from tests.sites import page, prose, solar
from topic_crawler.collection.export import WRITERS
from topic_crawler.model.spec import TopicSpec

LONG = '太阳能, "电池"。' * 4000


def test_csv_opens_right_in_excel_and_jsonl_is_whole(replay, cli, tmp_path):
    location, _ = replay({"http://a.test/": page("=SUM(A1)", f"{LONG}<p>第二段")})
    cli("export", location, "-o", tmp_path / "pages.csv")
    saved = (tmp_path / "pages.csv").read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf") and saved.count(b"\xef\xbb\xbf") == 1
    (row,) = csv.DictReader(io.StringIO(saved.decode("utf-8-sig"), newline=""))
    assert row["title"] == "'=SUM(A1)"
    assert len(row["text"]) < 32_767 and row["text"].endswith("[excerpt of 40,004 characters]")
    printed = cli("export", location).out
    assert "太阳能" in printed
    assert json_lines(printed)[0]["text"] == f"{LONG}\n第二段"


def test_warc_of_a_chunked_gzipped_gbk_response_verifies(site, crawler, cli, tmp_path):
    body = page("光伏", "太阳能电池把阳光变成电能。").encode("gbk")
    packed = gzip.compress(body)
    head = (
        "HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=gbk\r\nX-Name: 新闻\r\n"
        "Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    site.pages["http://a.test/"] = lambda h: (
        h.wfile.write(b"%s%x\r\n%s\r\n0\r\n\r\n" % (head.encode("gbk"), len(packed), packed))
        and None
    )
    crawler.run()
    cli("export", crawler.location, "-o", tmp_path / "pages.warc.gz")
    with (tmp_path / "pages.warc.gz").open("rb") as file:
        record = next(
            r for r in ArchiveIterator(file, check_digests="raise") if r.rec_type == "response"
        )
        assert record.raw_stream.read() == body
    headers = {name.lower(): value for name, value in record.http_headers.headers}
    assert record.digest_checker.passed
    assert headers["content-length"] == str(len(body))
    assert not {"content-encoding", "transfer-encoding"} & headers.keys()


def test_parquet_graph_and_seeds(demo_crawl, cli, tmp_path):
    for name in ("pages.parquet", "graph.graphml"):
        cli("export", demo_crawl, "--all", "-o", tmp_path / name)
    rows = json_lines(cli("export", demo_crawl, "--all").out)
    as_cells = [row | dict.fromkeys(("facts", "attachments")) for row in rows]  # all are empty
    assert pyarrow.parquet.read_table(tmp_path / "pages.parquet").to_pylist() == as_cells
    graph = networkx.read_graphml(tmp_path / "graph.graphml")
    assert graph.has_edge("http://solar.test/", "http://solar.test/cells")
    best = max(graph, key=lambda url: graph.nodes[url]["hub"])
    assert cli("export", demo_crawl, "--format", "seeds").out.split()[0] == best
    assert (
        graph.nodes["http://solar.test/inverters"]["authority"]
        > graph.nodes["http://kitchen.test/soup"]["authority"]
    )


def test_filters(demo_crawl, cli):
    def exported(*options):
        return json_lines(cli("export", demo_crawl, *options).out)

    assert {row["url"].split("/")[2] for row in exported("--site", "coop.test")} == {"coop.test"}
    assert (
        len(exported("--min-relevance", "0"))
        > len(exported())
        > len(exported("--min-relevance", "0.9"))
        > 0
    )
    assert exported("--before", "2020-01-01") == []
    assert exported("--after", "2020年1月1日", "--since", "1h") == exported()


def test_links_to_documents_are_exported_with_their_scores(replay, cli):
    location, _ = replay(
        {
            "http://a.test/": solar(
                0, [("/menu.pdf", "garlic recipe"), ("/cells.pdf", "solar cell")]
            )
        },
        documents=False,
    )
    best, worst = json_lines(cli("export", location, "--format", "documents").out)
    assert (best["url"], best["anchor"]) == ("http://a.test/cells.pdf", "solar cell")
    assert best["score"] > worst["score"]


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_failed_export_leaves_the_old_file(demo_crawl, cli, tmp_path, monkeypatch, error):
    def half_way(store, selection, file):
        file.write(b"half")
        raise error

    monkeypatch.setitem(WRITERS, "jsonl", half_way)
    (target := tmp_path / "out" / "pages.jsonl").parent.mkdir()
    target.write_text("old")
    cli("export", demo_crawl, "-o", target, code=1 if isinstance(error, OSError) else 130)
    assert [(path, path.read_text()) for path in target.parent.iterdir()] == [(target, "old")]


def test_markdown_folder_loses_only_unedited_files_of_pages_that_have_left(
    demo_crawl, replay, cli, tmp_path
):
    folder = tmp_path / "notes"

    def export(*options, crawl=demo_crawl):
        said = cli("export", crawl, "--format", "markdown", "-o", folder, *options).err
        return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*.md")}, said

    files, _ = export()
    edited, left, edited_and_left, *_ = sorted(files)
    for name in (edited, edited_and_left, "mine.md"):
        files[name] = files.get(name, "") + "My notes."
        (folder / name).write_text(files[name])
    assert export("--site", "nowhere.test")[0] == files
    other, _ = replay({"http://a.test/": solar(0)}, location=tmp_path / "other")
    assert export(crawl=other)[0].items() > files.items()

    marks = (
        json.loads(files[name].split("url: ")[1].split("\n")[0]) for name in (left, edited_and_left)
    )
    (tmp_path / "marks.csv").write_text("".join(f"{url},0\n" for url in marks))
    cli("mark", demo_crawl, tmp_path / "marks.csv")
    now, said = export()
    assert left not in now and "removed" in said and "Left alone 2 files" in said
    assert all(now[name] == files[name] for name in (edited, edited_and_left, "mine.md"))


def test_markdown_files_follow_the_urls_and_link_to_each_other(replay, cli, tmp_path):
    targets = ["/docs/a.html#top", "/docs/A", "/docs/a/b?x=1", "/con", "http://b.test/"]
    links = " ".join(f'<a href="{target}">see {n}</a>' for n, target in enumerate(targets))
    code = "<pre>[x](http://a.test/con)\n\n\ny</pre>"
    pages = {f"http://a.test{path.partition('#')[0]}": solar(path) for path in targets[:-1]}
    pages["http://a.test/docs/"] = page(
        "Docs", f"{prose('solar', 1)} {links}{code}{prose('solar', 2)}"
    )
    location, _ = replay(
        pages, ["http://a.test/docs/"], TopicSpec(["solar"]), threshold=0, strategy="bfs"
    )

    def export(folder, *options):
        cli("export", location, "--format", "markdown", "-o", folder, *options)
        return (folder / "a.test/docs/index.md").read_text()

    index = export(tmp_path / "md")
    first, same_but_for_case, *others = re.findall(r"\[see \d\]\((.*?)\)", index)
    assert [first, *others] == ["a.md#top", "a/b-x-1.md", "../_con.md", "http://b.test/"]
    assert "Solar /docs/A" in (tmp_path / "md/a.test/docs" / same_but_for_case).read_text()
    assert same_but_for_case.lower() != "a.md" and "[x](http://a.test/con)\n\n\ny" in index
    assert "see 0 see 1" in export(tmp_path / "plain", "--no-links")


def test_least_length_and_options_for_chunks(demo_crawl, cli):
    lengths = sorted(len(row["text"]) for row in json_lines(cli("export", demo_crawl).out))
    least = lengths[len(lengths) // 2]
    long = json_lines(cli("export", demo_crawl, "--min-length", least).out)
    assert sorted(len(row["text"]) for row in long) == [n for n in lengths if n >= least]
    options = "--format", "chunks", "--chunk-size", 200, "--chunk-overlap", 40, "--no-links"
    chunks = json_lines(cli("export", demo_crawl, *options).out)
    assert all(len(chunk["text"]) <= 200 and "](" not in chunk["text"] for chunk in chunks)
    assert len({chunk["id"] for chunk in chunks}) == len(chunks) > len(lengths)


def test_parquet_is_written_in_row_groups(demo_crawl, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("topic_crawler.collection.export._ROW_GROUP", 10)
    cli("export", demo_crawl, "-o", tmp_path / "pages.parquet")
    about = pyarrow.parquet.read_metadata(tmp_path / "pages.parquet")
    assert about.num_row_groups == -(-about.num_rows // 10) > 1
