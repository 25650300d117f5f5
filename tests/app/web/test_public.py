"""What the site offers to readers and to other programs, and what it keeps from them."""

import asyncio
import json
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.request import ProxyHandler, Request, build_opener
from xml.etree import ElementTree

import feedparser
import pytest

from tests.conftest import need
from tests.running import json_lines, owners_client, until
from tests.sites import cooking, page, prose, solar
from topic_crawler.app.web.guard import Guard
from topic_crawler.app.web.public import SiteTitle
from topic_crawler.app.web.routes import create_app
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

A, OURS = "http://a.test", "https://www.ours.test"
TITLE = "&lt;b&gt;Solar&lt;/b&gt; ]]&gt; &amp; wind"
PAGES = {f"{A}/{n}": solar(n) for n in range(6)} | {f"{A}/c{n}": cooking(n) for n in range(6)}
PAGES[f"{A}/long"] = page(TITLE, f"Heliostat. {prose('solar', 'long', 400)} Farewell.")


@pytest.fixture
def location(replay):
    home = page("Home", "", list(PAGES))
    return replay(PAGES | {f"{A}/": home}, given=TopicSpec(["solar", "battery"]))[0]


def reader(location, site_title=None):
    return create_app(location, Guard("t", public=True), site_title).test_client()


def test_the_site_is_named_by_the_topic_or_the_owner_and_offers_opensearch(location):
    assert "<title>solar · battery</title>" in reader(location).get("/").text
    client = reader(location, SiteTitle("<Sun>", 'All "about" it'))
    assert "<title>&lt;Sun&gt;</title>" in client.get("/").text
    behind = {"X-Forwarded-Proto": "https", "X-Forwarded-Prefix": "/sun"}
    described = ElementTree.fromstring(client.get("/opensearch.xml", headers=behind).data)
    assert described.findtext("{*}Description") == 'All "about" it'
    for url in described.iterfind("{*}Url"):
        route = url.get("template").removeprefix("https://localhost/sun")
        assert client.get(route.replace("{searchTerms}", "sol")).status_code == 200
    assert client.get("/suggestions.json?q=helio").json == ["helio", ["heliostat"]]


def test_only_the_owner_learns_of_words_that_off_topic_pages_have(location):
    client, owner = reader(location), {"Authorization": "Bearer t"}
    assert client.get("/api/suggest?q=garl").json == {"suggestions": []}
    for query in ("garlic", "garlic&all=1", "garlik"):
        found = client.get(f"/api/search?q={query}").json
        assert (found["total"], found["corrected"], found.get("off_topic")) == (0, None, None)
    assert client.get("/api/search?q=solar+batery", headers=owner).json["off_topic"] == 0
    offered = client.get("/api/search?q=garlic", headers=owner).json["off_topic"]
    assert 0 < offered == client.get("/api/search?q=garlic&all=1", headers=owner).json["total"]


def test_an_allowed_origin_may_search_and_is_never_the_owner(location):
    client = owners_client(location, origins=(OURS,))
    found = client.get("/api/search?q=garlic&all=1", headers={"Origin": OURS})
    assert found.headers["Access-Control-Allow-Origin"] == OURS and found.json["total"] == 0
    refused = [
        client.get("/api/search", headers={"Origin": "https://other.test"}),
        client.get("/api/status", headers={"Origin": OURS}),
        client.post("/api/retry", json={}, headers={"Origin": OURS}),
    ]
    assert {(r.status_code, r.headers.get("Access-Control-Allow-Origin")) for r in refused} == {
        (403, None)
    }


def test_a_cookie_dies_with_its_session_and_deep_json_is_refused(location, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    client = create_app(location, Guard(token="t")).test_client(use_cookies=False)
    signed_in = client.post("/api/session", json={"token": "t"})
    cookie = {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0]}
    assert client.get("/api/status", headers=cookie).status_code == 200
    client.post("/api/session", json={"token": None}, headers=cookie)
    assert client.get("/api/status", headers=cookie).status_code == 403
    deep = client.post("/api/session", data="[" * 50_000, content_type="application/json")
    assert deep.status_code == 400


def test_downloads_keep_the_order_and_warc_needs_responses(location):
    client = owners_client(location)
    hits = client.get("/api/search?q=inverter+grid").json["hits"]
    rows = json_lines(client.get("/api/export?q=inverter+grid").text)
    assert len(rows) > 3 and [row["url"] for row in rows] == [hit["url"] for hit in hits]
    with Store.open(location) as store:
        store.pages.delete_responses(of_relevant_too=True)
    assert "responses" in client.get("/api/export?format=warc").json["error"]


def test_a_reader_who_follows_a_bad_link_gets_plain_words(location):
    answer = reader(location).get("/feed.atom?after=someday")
    assert (answer.status_code, answer.mimetype) == (400, "text/plain")
    assert "someday" in answer.text


def test_feeds_parse_and_hold_no_more_than_search_does(location):
    client = reader(location)
    whole, narrowed = (
        feedparser.parse(client.get(f"/feed.atom{q}").data) for q in ("", "?q=heliostat")
    )
    assert not whole.bozo and whole.version == "atom10"
    assert {entry.link for entry in whole.entries} == {url for url in PAGES if "/c" not in url}
    (entry,), (hit,) = narrowed.entries, client.get("/api/search?q=heliostat").json["hits"]
    assert (entry.title, entry.title_detail.type) == ("<b>Solar</b> ]]> & wind", "text/plain")
    assert entry.summary == hit["snippet"]
    assert not any("Farewell" in client.get(route).text for route in ("/feed.atom", "/api/new"))


def test_an_assistant_searches_and_reads_and_changes_nothing(location):
    from mcp import Client, StdioServerParameters

    words = ["-m", "topic_crawler", "mcp", location]

    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=words)) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {"search", "read_page"}
            found = (await client.call_tool("search", {"query": "heliostta"})).structured_content
            read = await client.call_tool("read_page", {"url": found["hits"][0]["id"]})
            assert read.structured_content["markdown"].rstrip().endswith("Farewell.")
            refused = await client.call_tool("read_page", {"url": f"{A}/c1"})
            assert refused.is_error and "has no page" in refused.content[0].text

    with Store.open(location) as store:
        before = store.metadata.counters()
        asyncio.run(talk())
        assert store.metadata.counters() == before


@pytest.mark.slow
def test_an_export_loads_into_meilisearch_as_it_is(location, cli, tmp_path):
    program = need(shutil.which("meilisearch"), "Meilisearch")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def call(route, body=None):
        request = Request(
            f"http://{address}/{route}", body, {"Content-Type": "application/x-ndjson"}
        )
        with suppress(OSError), build_opener(ProxyHandler({})).open(request, timeout=30) as answer:
            return json.load(answer)

    command = [program, "--http-addr", address, "--no-analytics", "--log-level", "OFF"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            until(lambda: call("health"))
            task = call("indexes/pages/documents", cli("export", location).out.encode())["taskUid"]
            until(lambda: call(f"tasks/{task}")["finishedAt"])
            assert call(f"tasks/{task}")["details"]["indexedDocuments"] == 7
            (hit,) = call("indexes/pages/search?q=heliostat")["hits"]
            assert hit["url"] == f"{A}/long"
        finally:
            server.kill()
