"""The site in a real browser, alone and behind a real nginx."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.conftest import need
from tests.running import ROOT, until
from tests.sites import page, prose, tree

DESKTOP, PHONE = {"width": 1200, "height": 700}, {"width": 320, "height": 568}
expect.set_options(timeout=30_000)


@contextmanager
def serving(location, *options):
    command = [sys.executable, "-m", "topic_crawler", "serve", location, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            server.link = re.search(r"http://\S+", server.stderr.readline())[0]
            server.address = server.link.partition("#")[0]
            yield server
        finally:
            server.kill()


@contextmanager
def browsing(chromium, address, locale="en-GB", viewport=DESKTOP, also=None, link=None):
    """A tab in which no script may fail, and nothing may be asked of another host."""
    sealed = "--host-resolver-rules=MAP search.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium, args=[sealed, "--no-proxy-server"]
        )
        context = browser.new_context(
            locale=locale,
            viewport=viewport,
            timezone_id="Pacific/Kiritimati",
            ignore_https_errors=True,
        )
        faults, origin = [], ("/".join(address.split("/")[:3]), also or address)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on(
            "request", lambda asked: asked.url.startswith(origin) or faults.append(asked.url)
        )
        tab = context.new_page()
        if link:  # as `serve` prints it
            tab.goto(link)
            expect(tab.locator("header nav a")).to_have_count(4)
        tab.goto(address)
        yield tab
        assert faults == []


def search(tab, text):
    tab.get_by_role("searchbox").fill(text)
    tab.keyboard.press("Enter")


def test_filters_live_in_the_address_and_the_place_is_kept(chromium, demo_crawl):
    with (
        serving(demo_crawl) as server,
        browsing(chromium, f"{server.address}#search?page=50", link=server.link) as tab,
    ):
        expect(tab.get_by_text("Page 3 of 3")).to_be_visible()
        search(tab, "solar lang:en after：2001-01-01")
        expect(tab.locator(".chips .chip")).to_have_text(
            ["Language: English ✕", "From: 2001-01-01 ✕"]
        )
        expect(tab.get_by_role("searchbox")).to_have_value("solar")
        facet = tab.locator(".facet a", has_text="solar.test")
        count = facet.locator("span").inner_text()
        facet.click()
        expect(tab.locator(".total")).to_have_text(f"Results: {count}")
        tab.get_by_role("link", name="Remove the filter Site").click()
        expect(tab.locator(".chips .chip")).to_have_count(2)
        with tab.expect_download() as saved:
            tab.get_by_role("link", name="Download").click()
        assert (
            f"Results: {len(saved.value.path().read_bytes().splitlines())}"
            == tab.locator(".total").inner_text()
        )

        hit = tab.locator(".hit").last
        title = hit.locator("h2").inner_text()
        hit.scroll_into_view_if_needed()
        place = tab.evaluate("scrollY")
        hit.get_by_role("link", name="Stored text").click()
        expect(tab.locator(".text mark").first).to_have_text(re.compile("solar", re.I))
        expect(tab.locator("h1")).to_have_text(title)
        for returning in (tab.go_back, tab.reload):
            returning()
            expect(tab.locator(".chips .chip")).to_have_count(2)
            expect(tab.locator(".hit").last).to_be_visible()
            assert 500 < place == tab.evaluate("scrollY")

        tab.evaluate("location.hash = '#search?q=solar'; dispatchEvent(new Event('scrollend'))")
        tab.wait_for_function("() => scrollY === 0")


def test_suggestions_wait_for_an_input_method_and_a_correction_can_be_refused(chromium, demo_crawl):
    with serving(demo_crawl) as server, browsing(chromium, server.address, link=server.link) as tab:
        box, asked = tab.get_by_role("searchbox"), []
        tab.on("request", lambda request: "suggest" in request.url and asked.append(request.url))
        expect(tab.locator(".overview")).to_be_visible()
        box.focus()
        keys = tab.context.new_cdp_session(tab)
        keys.send(
            "Input.imeSetComposition", {"text": "tai", "selectionStart": 3, "selectionEnd": 3}
        )
        tab.wait_for_timeout(400)
        assert asked == []
        keys.send("Input.insertText", {"text": "太"})
        expect(tab.locator(".suggestions li").first).to_contain_text("太阳")
        tab.keyboard.press("ArrowDown")
        tab.keyboard.press("Enter")
        expect(box).to_have_value(re.compile("太阳"))

        search(tab, "batery")
        expect(tab.get_by_text("Showing results for “battery”")).to_be_visible()
        tab.get_by_role("link", name="as typed").click()
        expect(tab.get_by_text("No page matches")).to_be_visible()
        tab.route("**/api/search*", lambda _: None)  # it never answers
        search(tab, "roof")
        expect(tab.get_by_text("Loading…")).to_be_visible()
        expect(box).to_have_value("roof")


def test_the_manuals_search_box_works_on_another_site(chromium, demo_crawl, site):
    manual = (ROOT / "docs/site.md").read_text("utf-8")
    box = re.search(r"```html\n(.*?)```", manual, re.S)[1]
    with serving(demo_crawl, "--allow-origin", site.address) as server:
        site.pages[f"{site.address}/"] = box.replace("https://search.test/", server.address)
        with browsing(chromium, f"{site.address}/", also=server.address) as tab:
            search(tab, "battery")
            expect(tab.locator("li a").first).to_have_attribute("href", re.compile(r"\.test/"))
            search(tab, "xylophone")
            expect(tab.get_by_role("status")).to_have_text("No page matches.")
            search(tab, "battery")
            expect(tab.locator("li a").first).to_be_visible()
            server.kill()
            search(tab, "roof")
            expect(tab.get_by_role("status")).to_contain_text("not available")
            expect(tab.locator("li")).to_have_count(0)


def test_review_by_keyboard_with_exact_undo(chromium, demo_crawl):
    with (
        serving(demo_crawl) as server,
        browsing(chromium, f"{server.address}#review", link=server.link) as tab,
    ):
        title, effect = tab.locator(".review .title"), tab.locator(".effect")
        expect(effect).to_contain_text("Marked: 0.")
        before, first = effect.inner_text(), title.inner_text()
        tab.keyboard.press("n")
        tab.keyboard.press("n")
        expect(effect).to_contain_text(re.compile(r"Marked: 1\..*Pages out: \d"))
        expect(title).not_to_have_text(first)
        second = title.inner_text()
        tab.keyboard.press("s")
        expect(title).not_to_have_text(second)

        tab.get_by_role("link", name="All marks").press("Enter")
        expect(tab.get_by_role("button", name="Off topic")).to_have_attribute(
            "aria-pressed", "true"
        )
        tab.go_back()
        expect(tab.get_by_role("button", name="Undo")).to_be_enabled()
        tab.keyboard.press("u")
        expect(title).to_have_text(second)
        expect(effect).to_contain_text("Marked: 1.")
        tab.keyboard.press("u")
        expect(title).to_have_text(first)
        expect(effect).to_contain_text(before)

        tab.get_by_role("link", name="Topic", exact=True).click()
        tab.get_by_label("What is not wanted").fill("battery")
        tab.keyboard.press("Enter")
        expect(effect).to_contain_text(re.compile(r"Pages out: [1-9]"))
        tab.goto(f"{server.address}#search?q=solar")
        tab.get_by_role("button", name="Off topic").first.click()
        expect(effect.first).to_contain_text(re.compile(r"Marked: 1\..*Pages out: [1-9]"))


def test_live_crawl_in_chinese_with_crawled_markup_as_text(chromium, site, crawler):
    title = "<img src=x onerror=alert(1)>"
    text = f"{prose('solar', 0)} &lt;script&gt;alert(1)&lt;/script&gt; ![](http://b.test/x.png) <img src=http://b.test/y>"
    site.pages = tree(2000) | {"http://a.test/": page(title, text, ["/1", "/2"])}
    crawler.start(delay=0.2)
    until(lambda: len(site.fetched()) > 2)
    with (
        serving(crawler.location) as server,
        browsing(chromium, server.address, "zh-CN", link=server.link) as tab,
    ):
        total = tab.locator(".total").inner_text()
        until(lambda: search(tab, "") or tab.locator(".total").inner_text() != total)
        search(tab, "onerror")
        expect(tab.locator(".hit h2")).to_have_text([title])
        tab.get_by_role("link", name="网页快照").click()
        expect(tab.locator(".text")).to_contain_text(
            "<script>alert(1)</script> ![](http://b.test/x.png)"
        )
        expect(tab.locator("main img, main script")).to_have_count(0)

        tab.get_by_role("link", name="抓取", exact=True).click()
        expect(tab.locator("h1")).to_have_text("正在抓取")
        tab.get_by_label("更多种子").fill("不是网址")
        pages = tab.locator(".figures strong").first
        expect(pages).not_to_have_text(pages.inner_text())
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_have_text("每个种子都必须是 http 或 https 网址。")
        tab.get_by_label("更多种子").fill("http://new.test/")
        tab.keyboard.press("Enter")
        expect(tab.get_by_text("已添加 1 个种子。")).to_be_visible()
        until(lambda: crawler.reason("http://new.test/") == "not found")
        tab.get_by_role("button", name="重试失败的网址").click()
        expect(tab.get_by_text("重新排队 1 个网址")).to_be_visible()
        tab.get_by_label("主机或域名").fill("a.test")
        tab.keyboard.press("Enter")
        expect(tab.locator(".state")).to_contain_text("已完成没有可抓取的网址了")
        expect(tab).to_have_title(re.compile("^已完成"))
        tab.get_by_label("更多种子").fill("http://new.test/x")
        tab.keyboard.press("Enter")
        expect(tab.get_by_text("已添加 1 个种子。再次")).to_be_visible()
        tab.keyboard.press("Enter")
        expect(tab.get_by_text("另有 1 个已抓取或已在排队")).to_be_visible()
        tab.get_by_role("button", name="取消屏蔽 a.test").click()
        expect(tab.get_by_text("已取消屏蔽 a.test")).to_be_visible()

        tab.goto(f"{server.address}#search?after=someday")
        expect(tab.get_by_role("alert")).to_contain_text("“someday”不是日期")
        server.kill()
        tab.get_by_role("link", name="去掉筛选条件").click()
        expect(tab.get_by_role("alert")).to_contain_text("服务器没有响应")


def test_a_page_in_words_its_filters_and_a_review_that_cycles(chromium, replay):
    url, facts = "http://a.test/%E5%85%89%E4%BC%8F", '{"@type":"Product","sku":"P-100"}'
    head = f"<script type=application/ld+json>{facts}</script>"
    pages = {
        "http://a.test/": page("Solar", prose("solar", 0), [url]),
        url: page("Panel", f"{prose('solar', 1)} It gives $x_i^{{*}}$ to a zebra.", head=head),
    }
    with (
        serving(replay(pages, threshold=0)[0]) as server,
        browsing(chromium, f"{server.address}#search?q=zebra", link=server.link) as tab,
    ):
        expect(tab.locator(".address").first).to_have_text("http://a.test/光伏")
        tab.get_by_role("link", name="Stored text").first.click()
        expect(tab.locator("math msubsup")).to_have_text("xi*")
        expect(tab.locator(".facts td")).to_have_text("P-100")
        expect(tab.locator(".side")).to_contain_text("For it: ")
        expect(tab.locator(".side")).not_to_contain_text("base")

        tab.goto(f"{server.address}#search?after=2018")
        tab.get_by_label("To", exact=True).fill("2099-01-01")
        tab.get_by_role("button", name="Apply").click()
        expect(tab.locator(".chips .chip")).to_have_text(["From: 2018-01-01 ✕", "To: 2099-01-01 ✕"])
        tab.goto(f"{server.address}#new?lang=en")
        tab.get_by_role("link", name="Remove the filter Language").click()
        expect(tab).to_have_url(re.compile("#new$"))
        expect(tab.locator(".event").first).to_contain_text(re.compile(r"Newly kept\d+:\d\d"))

        tab.goto(f"{server.address}#review")
        title = tab.locator(".review .title")
        for _ in range(4):
            shown = title.inner_text()
            tab.wait_for_timeout(400)
            tab.keyboard.press("s")
            expect(title).not_to_have_text(shown)
        tab.route("**/api/marks", lambda _: None)  # it never answers
        tab.keyboard.press("y")
        expect(tab.get_by_text("Saving…")).to_be_visible()
        expect(tab.get_by_role("button", name="Off topic")).to_be_disabled()


VIEWS = {
    "search?q=solar&lang=en": ".hit",
    "page?url=http://solar.test/cells&q=cell": ".text",
    "search": ".hit",
    "search?q=batery": ".hit",
    "new": ".hit",
    "crawl": ".curve",
    "list?name=hosts": ".pairs",
    "review": ".verdicts",
    "marks": ".review .notice",
    "topic": "textarea",
    "signin": "main form",
}


@pytest.mark.parametrize(("locale", "viewport"), [("en", DESKTOP), ("zh", PHONE), ("en", PHONE)])
def test_every_view_fits_the_screen_and_has_no_serious_fault(
    chromium, demo_crawl, locale, viewport
):
    with (
        serving(demo_crawl) as server,
        browsing(chromium, server.address, locale, viewport, link=server.link) as tab,
    ):
        for view, sign in VIEWS.items():
            tab.goto(f"{server.address}#{view}")
            tab.reload()  # so that the sign is not the last view's
            expect(tab.locator(sign).first).to_be_visible()
            assert tab.evaluate("document.documentElement.scrollWidth") <= viewport["width"], view
            for near in tab.locator(".side, .verdicts button").all():
                expect(near).to_be_in_viewport()
            found = Axe().run(tab).response["violations"]
            serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
            assert [(fault["id"], fault["nodes"][0]["html"]) for fault in serious] == [], view


@contextmanager
def nginx(folder, backend):
    """With the manual's server block, and one more location that has nginx's defaults."""
    program = need(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=search.test -keyout site.key -out site.pem"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    block = re.search(r"```nginx\n(.*?)}\n```", (ROOT / "docs/site.md").read_text("utf-8"), re.S)[1]
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl", str(folder))
    block += "location /default/ { proxy_pass http://127.0.0.1:8765/; } }"
    temporary = "".join(
        f"{name}_temp_path {folder};" for name in "client_body proxy fastcgi uwsgi scgi".split()
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; {temporary} {block.replace('http://127.0.0.1:8765/', backend)} }}"
    )

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            until(is_listening)
            yield f"https://search.test:{port}"
        finally:
            process.terminate()


def test_readers_and_the_owner_behind_nginx(chromium, demo_crawl, tmp_path):
    with (
        serving(demo_crawl, "--token", "s3+cret%", "--allow-host", "search.test") as server,
        nginx(tmp_path, server.address) as origin,
        browsing(chromium, f"{origin}/") as tab,
    ):
        for path in ("/solar/", "/default/", "/"):
            tab.goto(f"{origin}{path}#search?q=battery")
            expect(tab.locator(".hit").first).to_be_visible()
            expect(tab.locator("header nav a")).to_have_count(2)
            expect(tab.locator(".hit button, a[download]")).to_have_count(0)
            tab.goto(f"{origin}{path}#token=%E0%A4%A")
            expect(tab.get_by_role("alert")).to_have_text("That is not the server's token.")
            tab.get_by_label("The server's token").fill("s3+cret%")
            tab.keyboard.press("Enter")
            expect(tab.get_by_role("link", name="Review")).to_be_visible()

            other = tab.context.new_page()
            other.goto(f"{origin}{path}#crawl")
            other.get_by_role("button", name="Retry failures").click()
            expect(other.get_by_text("URLs queued again")).to_be_visible()
            other.get_by_role("button", name="Sign out").click()
            for each in (other, tab):
                expect(each.get_by_role("link", name="Sign in")).to_be_visible()


def test_what_is_typed_while_a_search_loads_stays_in_the_box(chromium, demo_crawl):
    with serving(demo_crawl) as server, browsing(chromium, server.address) as tab:
        expect(tab.locator(".hit").first).to_be_visible()
        held = []
        with tab.expect_request("**/api/about*"):
            tab.route("**/api/about*", lambda asked: held.append(asked))
            # In one task of the page, so that the typing comes before anything is drawn.
            tab.evaluate("""addEventListener("hashchange", () => {
                document.querySelector("[type=search]").value = "battery" }, { once: true })""")
            search(tab, "solar")
        expect(tab.get_by_text("Loading…")).to_be_visible()
        held.pop().continue_()
        expect(tab.locator(".hit").first).to_be_visible()
        expect(tab.get_by_role("searchbox")).to_have_value("battery", timeout=1000)
        expect(tab.get_by_role("searchbox")).to_be_focused()
