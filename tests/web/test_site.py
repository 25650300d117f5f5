"""The local site: its guards, and its views in a real browser."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.running import until
from tests.sites import page, prose, tree
from topic_crawler.web.app import create_app
from topic_crawler.web.guard import Guard

MARK = {"url": "http://solar.test/cells", "on_topic": False}
expect.set_options(timeout=30_000)


def test_other_hosts_origins_and_bad_requests_are_refused(demo_crawl):
    client = create_app(demo_crawl, Guard()).test_client()
    assert client.get("/api/status").json["pages"] > 40
    assert client.get("/api/status", headers={"Host": "evil.test"}).status_code == 403
    assert (
        client.post("/api/marks", json=MARK, headers={"Origin": "http://evil.test"}).status_code
        == 403
    )
    assert client.post("/api/marks", data=MARK).status_code == 415
    assert client.post("/api/marks", json={"url": MARK["url"]}).status_code == 400
    assert client.get("/api/search?limit=x").status_code == 400
    assert client.get("/api/page?url=http://no.test/").status_code == 404
    assert client.get("/api/review").json["marked"] == 0


@pytest.mark.parametrize("token", ["", "secret"])
def test_public_address_offers_search_alone_without_the_token(demo_crawl, token):
    client = create_app(demo_crawl, Guard(public=True, token=token)).test_client()
    assert client.get("/api/search?q=battery").json["total"] > 0
    assert {client.get(f"/api/{route}").status_code for route in ("status", "review", "page")} == {
        403
    }
    assert client.post("/api/marks", json=MARK).status_code == 403
    offered = client.get("/api/status", headers={"Authorization": "Bearer secret"})
    assert offered.status_code == (200 if token else 403)


@contextmanager
def browsing(chromium, location, locale="en-GB"):
    command = [sys.executable, "-m", "topic_crawler", "serve", location, "--port", "0"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        sync_playwright() as driver,
    ):
        try:
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            sealed = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
            tab = driver.chromium.launch(executable_path=chromium, args=[sealed]).new_page(
                locale=locale
            )
            faults = []
            tab.on("pageerror", lambda error: faults.append(error))
            tab.on(
                "request", lambda asked: asked.url.startswith(address) or faults.append(asked.url)
            )
            tab.goto(address)
            yield tab, server
            assert faults == []
        finally:
            server.kill()


def test_search_page_filter_and_mark(chromium, demo_crawl):
    with browsing(chromium, demo_crawl) as (tab, server):
        first = tab.locator(".hit h2").first.inner_text()
        tab.get_by_role("link", name="Next").click()
        expect(tab.get_by_text("Page 2 of 3")).to_be_visible()
        expect(tab.locator(".hit h2").first).not_to_have_text(first)
        tab.get_by_role("searchbox").fill("airfield")
        tab.keyboard.press("Enter")
        expect(tab.locator("mark")).to_have_text("airfield")
        tab.locator(".facet a", has_text="news.test").click()
        expect(tab.locator(".facet a[aria-current=true]")).to_have_count(1)
        tab.get_by_role("link", name="Stored text").click()
        expect(tab.get_by_text("http://digest.test/solar-farm")).to_be_visible()
        expect(tab.get_by_text("Linked from")).to_be_visible()

        tab.get_by_role("link", name="Review").click()
        doubtful = tab.locator(".review article h1").inner_text()
        tab.keyboard.press("y")
        expect(tab.get_by_role("status")).to_contain_text("Marked: 1.")
        expect(tab.locator(".review article h1")).not_to_have_text(doubtful)
        tab.keyboard.press("u")
        expect(tab.get_by_role("status")).to_contain_text("Marked: 0.")

        server.kill()
        tab.get_by_role("link", name="Crawl", exact=True).click()
        expect(tab.get_by_role("alert")).to_contain_text("does not answer")


def test_live_crawl_in_chinese_and_crawled_markup_as_text(chromium, site, crawler):
    title = "<img src=x onerror=alert(1)>"
    site.pages = tree(2000) | {"http://a.test/": page(title, prose("solar", 0), ["/1", "/2"])}
    crawler.start(delay=0.2)
    until(lambda: len(site.fetched()) > 2)
    with browsing(chromium, crawler.location, "zh-CN") as (tab, _):
        tab.get_by_role("searchbox").fill("onerror")
        tab.keyboard.press("Enter")
        expect(tab.locator(".hit h2")).to_have_text([title])
        tab.get_by_role("link", name="抓取").click()
        expect(tab.locator("h1")).to_have_text("正在抓取")
        pages = tab.locator(".figures strong").first
        expect(pages).not_to_have_text(pages.inner_text())
        expect(tab.locator(".signal").first).to_contain_text("锚文本")
        expect(tab.locator("main img")).to_have_count(0)
