"""What a crawl keeps of lists, documents, boilerplate and long articles, and how it gives it out."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.documents import MAKERS, pdf
from tests.running import json_lines, until
from tests.sites import Reply, page, prose, solar, tree
from topic_crawler import open_crawl
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

A = "http://a.test"
SOLAR = TopicSpec(["solar", "photovoltaic"])


def exported(cli, location, *options):
    return {
        row["url"].removeprefix(A): row for row in json_lines(cli("export", location, *options).out)
    }


def index(count):
    return page(
        "Solar news",
        "",
        [(f"/s/{n}.html", f"Solar panel story {n} of the week") for n in range(100, 100 + count)],
    )


def test_list_is_followed_and_kept_only_if_asked_for(replay, cli, crawler):
    pages = {f"{A}/": index(12)} | {f"{A}/s/{n}.html": solar(n) for n in range(100, 112)}
    location, order = replay(pages, given=SOLAR, threshold=0)
    assert len(order) == 13 and "/" not in exported(cli, location)
    assert crawler.reason(f"{A}/") == "list page"
    assert not replay(pages, lists=True, threshold=0)[1]
    assert exported(cli, location)["/"]["kind"] == "list"


def test_documents_are_crawled_like_pages_and_bad_ones_get_a_reason(site, crawler, cli):
    kinds = ["application/pdf", "application/octet-stream", "application/x-download", "text/html"]
    files = {
        f"{A}/get?id={n}": Reply(
            make(f"Survey {n}", prose("solar", f"d{n}")), headers={"Content-Type": kind}
        )
        for n, (make, kind) in enumerate(zip(MAKERS, kinds, strict=True))
    }
    others = {
        f"{A}/copy.pdf": Reply(pdf("Survey 0", prose("solar", "d0"))),
        f"{A}/cut.pdf": Reply(pdf("T", "x")[:60]),
        f"{A}/old.caj": Reply(b"never asked for"),
    }
    linked = {f"{A}/from-{make.__name__}": solar(make.__name__) for make in MAKERS}
    site.pages = {f"{A}/": solar(0, [*files, *others])} | files | others | linked
    crawler.run(keywords="solar", documents="false")
    assert {crawler.reason(url) for url in files | others} == {"document"}

    crawler.run(documents="true")
    fed = {row["url"]: row["kind"] for row in crawler.fed()}
    assert list(fed.values()).count("document") == 4 and linked.keys() <= fed.keys()
    assert {crawler.reason(url) for url in (f"{A}/copy.pdf", f"{A}/get?id=0")} == {
        "on topic",
        "duplicate",
    }
    assert [crawler.reason(url) for url in list(others)[1:]] == ["damaged document", "document"]
    assert f"{A}/get?id=2" in cli("search", crawler.location, '"survey 2"', "--json").out


def test_what_a_site_repeats_leaves_every_page_and_merges_none(site, crawler):
    blurb = f"Our workshop has fitted roofs since the winter of the great storm. {prose('solar', 'blurb', 200)}"

    def article(n):
        links = f"<nav><a href=/s/{n + 1}.html>Next story</a></nav>"
        return f"<title>Sun Works</title><div><h2>Fitting {n}</h2><p>{prose('solar', n)}</p><p>{blurb}</p></div>{links}"

    site.pages = {f"{A}/s/{n}.html": article(n) for n in range(100, 110)}
    crawler.run(seeds=f"{A}/s/100.html", keywords="solar")
    found = {
        (stored.title, stored.text)
        for stored in crawler.pages().values()
        if not stored.duplicate_of
    }
    assert found == {(f"Fitting {n}", prose("solar", n)) for n in range(100, 110)}


@pytest.mark.parametrize("pattern", ["/a/917_{}.html", "/a/917.html?page={}"])
@pytest.mark.parametrize("first", [0, 2])
def test_article_over_several_pages_is_one_document(replay, cli, pattern, first):
    paths = ["/a/917.html", pattern.format(2), pattern.format(3)]
    pager = "".join(f'<a href="{path}">{n}</a> ' for n, path in enumerate(paths, 1))
    texts = [prose("solar", n) + " Zeppelin." * (n == 2) for n in range(3)]
    pages = {
        A
        + path: f"<title>A year of sun{f' ({n + 1})' * bool(n)}</title><p>{texts[n]}</p><nav>{pager}</nav>"
        for n, path in enumerate(paths)
    }
    location, _ = replay(pages, [A + paths[first]], SOLAR)
    ((path, row),) = exported(cli, location).items()
    assert (path, row["text"], row["markdown"]) == (paths[0], "\n".join(texts), "\n\n".join(texts))
    with open_crawl(location) as crawl:
        (hit,) = crawl.search("zeppelin")
    assert hit.url == A + paths[0] and "Zeppelin" in hit.snippet


def test_markdown_files_and_chunks(replay, cli, tmp_path):
    title = 'Sun: "a" --- #1'
    html = f"<title>{title}</title><h1>{title}</h1><p>{prose('solar', 1)}<h2>Cost</h2><p>{prose('solar', 2)}"
    location, _ = replay({f"{A}/..%2f..%2fcon": html}, [f"{A}/..%2f..%2fcon"])
    cli("export", location, "--format", "markdown", "-o", tmp_path / "md")
    (file,) = (tmp_path / "md").rglob("*.md")
    _, front, body = file.read_text("utf-8").split("---\n")
    assert yaml.safe_load(front)["title"] == title and "\n## Cost\n" in body
    chunks = json_lines(cli("export", location, "--format", "chunks").out)
    assert [(chunk["headings"], chunk["text"], chunk["title"]) for chunk in chunks] == [
        ([], prose("solar", 1), title),
        (["Cost"], prose("solar", 2), title),
    ]
    assert "name a folder" in cli("export", location, "--format", "markdown", code=1).err


def test_extract_prints_a_file_or_a_url(site, cli, tmp_path):
    (tmp_path / "saved").write_bytes(pdf("Survey", "Panels face south."))
    assert cli("extract", tmp_path / "saved").out.endswith("# Survey\n\nPanels face south.\n")
    site.pages[f"{site.address}/x"] = solar(1, ["/next"])
    found = json.loads(cli("extract", f"{site.address}/x", "--json").out)
    assert (found["text"], found["links"]) == (prose("solar", 1), [f"{site.address}/next"])
    assert "does not exist" in cli("extract", tmp_path / "absent.html", code=1).err


@pytest.mark.slow
def test_extract_reads_a_crawl_again_and_keeps_marks_even_if_killed(replay, cli):
    pages = {
        url: f"{html}<div id=ad>{prose('cooking', url)}</div>" for url, html in tree(400).items()
    }
    location, _ = replay(pages, given=SOLAR, selector="#ad", max_pages=0)
    assert cli("search", location, "garlic", "--all", "--json").out
    with Store.open(location) as store:
        store.metadata.mark(store.pages.where("url = ?", f"{A}/1")[0].number, False)
        command = [sys.executable, "-m", "topic_crawler", "extract", location, "--selector", "p"]
        with subprocess.Popen(command) as process:
            until(lambda: store.pages.texts([1])[1] == prose("solar", 0))
            process.kill()
    assert "Read 400 pages again" in cli("extract", location).out
    kept = exported(cli, location)
    assert len(kept) > 300 and "/1" not in kept and "/4" not in kept
    assert kept["/2"]["text"] == prose("solar", 2)
    assert not cli("search", location, "garlic", "--json").out


def test_with_render_views_and_computed_redirects_are_followed(site, crawler, chromium):
    views = json.dumps({"": prose("solar", "front"), "#/roofs": prose("solar", "roofs")})
    links = '<a href="#/roofs">solar roofs</a> <a href="/old">solar news</a>'
    site.pages = {
        f"{A}/": f"<div id=app></div><script>app.innerHTML = `<p>${{{views}[location.hash]}}</p>{links}`</script>",
        f"{A}/old": "<script>location.href = '/' + 'new'</script>",
        f"{A}/new": solar("new"),
    }
    crawler.run(keywords="solar", render="true")
    texts = {url: stored.text.partition("\n")[0] for url, stored in crawler.pages().items()}
    assert texts[f"{A}/#/roofs"] == prose("solar", "roofs") and f"{A}/new" in texts
