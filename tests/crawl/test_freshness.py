"""Sitemaps, feeds, revisits, steering and JavaScript."""

import gzip
import json
import subprocess
import sys
from datetime import UTC, datetime

from tests.running import environment, json_lines, until
from tests.sites import Reply, Site, cooking, page, prose, redirect, solar, tree

A = "http://a.test"


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def test_pages_that_only_a_sitemap_or_feed_names_are_found_on_proven_hosts(site, crawler):
    feed_link = '<link rel="alternate" type="application/rss+xml" href="/rss">'
    noise = [f"{A}/recipes/garlic-butter-{n}" for n in range(5000)]
    site.pages = {
        f"{A}/": solar(0, ["http://off.test/"], feed_link),
        f"{A}/robots.txt": f"Sitemap: {A}/index.xml\nSitemap: {A}/broken.xml",
        f"{A}/index.xml": sitemap(f"{A}/map.xml.gz", root="sitemapindex", entry="sitemap"),
        f"{A}/map.xml.gz": Reply(
            gzip.compress(sitemap(*noise, f"{A}/solar-panel-inverter").encode()),
            headers={"Content-Type": "application/gzip"},
        ),
        f"{A}/broken.xml": "<urlset><url><loc>",
        f"{A}/rss": "<rss><channel><item><title>Solar battery</title>"
        "<link>/fresh</link></item></channel></rss>",
        f"{A}/solar-panel-inverter": solar(1),
        f"{A}/fresh": solar(2),
        "http://off.test/": cooking(1),
        "http://off.test/robots.txt": "Sitemap: http://off.test/sitemap.xml",
    }
    site.otherwise = lambda handler: cooking(handler.url)
    crawler.run(keywords="solar", max_pages=12, delay=0.01)
    assert {row["url"] for row in crawler.fed()} == {
        f"{A}/",
        f"{A}/solar-panel-inverter",
        f"{A}/fresh",
    }
    assert crawler.reason(f"{A}/broken.xml") == "bad XML"
    assert site.fetched("http://off.test") == ["http://off.test/"]


def test_sitemap_can_be_the_only_seed(site, crawler):
    site.pages = {f"{A}/{n}": solar(n) for n in range(3)}
    site.pages[f"{A}/sitemap.xml"] = sitemap(*site.pages)
    crawler.run(seeds=f"{A}/sitemap.xml")
    assert len(crawler.fed()) == 3


def conditional(html):
    tag = f'"{hash(html)}"'
    return lambda handler: (
        Reply(status=304)
        if handler.headers["If-None-Match"] == tag
        else Reply(html, headers={"ETag": tag})
    )


def test_refresh_yields_exactly_the_new_changed_and_gone_pages(site, crawler, cli):
    def refresh(*words):
        site.log.clear()
        command = [sys.executable, "-m", "topic_crawler", "refresh", crawler.location, *words]
        return subprocess.run(
            command, env=environment(site.address), capture_output=True, text=True, check=True
        ).stderr

    def due(url):
        return datetime.fromisoformat(crawler.story(url)["page"]["next_revisit"])

    links = ["/same", "/edited", "/gone", "/dated"]
    stamp = "Wed, 09 Oct 2019 08:00:00 GMT"
    site.pages = {f"{A}{path}": conditional(solar(path)) for path in links}
    site.pages[f"{A}/dated"] = lambda h: (
        Reply(status=304)
        if h.headers["If-Modified-Since"] == stamp
        else Reply(solar("d"), headers={"Last-Modified": stamp})
    )
    site.pages[f"{A}/"] = conditional(solar(0, [*links, ("/leftover", "garlic recipe")]))
    crawler.run(max_pages=5, delay=0.01)  # so that requests arrive in their order
    refresh()
    assert not site.fetched()

    since = datetime.now(UTC).isoformat()
    site.pages[f"{A}/"] = conditional(solar(0, [*links, ("/leftover", "garlic recipe"), "/new"]))
    site.pages[f"{A}/edited"] = conditional(
        page("Solar /edited", prose("solar", "/edited") + " Zeppelin.")
    )
    site.pages[f"{A}/gone"] = Reply(status=410)
    site.pages[f"{A}/new"] = solar("new")
    assert "3 unchanged, 1 changed, 1 gone" in refresh("--all")
    statuses = {
        seen.url.removeprefix(A): seen.status for seen in site.log if "robots" not in seen.url
    }
    assert statuses == {
        "/": 200,
        "/same": 304,
        "/dated": 304,
        "/edited": 200,
        "/gone": 410,
        "/new": 200,
    }
    assert site.fetched()[0] == f"{A}/"

    changes = json_lines(cli("export", crawler.location, "--all", "--since", since).out)
    assert {row["url"].removeprefix(A): (row["gone"], row["duplicate_of"]) for row in changes} == {
        "/edited": (False, None),
        "/gone": (True, None),
        "/new": (False, None),
    }
    assert crawler.pages()[f"{A}/gone"].text
    assert (
        json.loads(cli("search", crawler.location, "zeppelin", "--json").out)["url"]
        == f"{A}/edited"
    )
    assert f"{A}/gone" not in cli("search", crawler.location, "solar", "--json").out
    assert due(f"{A}/edited") < due(f"{A}/new") < due(f"{A}/same")


def test_running_crawl_takes_a_new_seed_a_block_and_a_retry(site, crawler, cli):
    site.pages = tree(1000) | {"http://new.test/": solar("new", ["http://a.test/999"])}
    site.pages["http://fails.test/"] = Reply(status=403)
    process = crawler.start(seeds="a.test,fails.test", delay=0.05)
    until(lambda: len(site.fetched()) > 4)
    site.pages["http://fails.test/"] = solar("mended")
    assert "Added 1 seed. The running crawl" in cli("add", crawler.location, "new.test").out
    assert "Queued 1 failed URL" in cli("retry", crawler.location).out
    until(lambda: {"http://new.test/", "http://fails.test/"} <= crawler.pages().keys())
    cli("block", crawler.location, "a.test")
    so_far = len(site.fetched(A))
    assert "nothing left" in crawler.finish(process)
    assert len(site.fetched(A)) <= so_far + 1


def test_only_script_built_pages_are_rendered_and_the_browser_obeys_the_rules(
    site, crawler, chromium
):
    with Site() as private:
        forbidden = ["http://outside.test/x", f"{A}/secret", f"{private.address}/x", f"{A}/bounce"]
        script = f"""
        for (const url of {json.dumps(forbidden)}) fetch(url).catch(() => 0);
        new WebSocket("{private.address.replace("http", "ws")}/socket");
        fetch("/data").then(r => r.text()).then(text => document.body.innerHTML = text);
        """
        site.pages = {
            f"{A}/": solar(0, ["/app"]),
            f"{A}/robots.txt": "User-agent: *\nDisallow: /secret",
            f"{A}/app": '<title>App</title><div id="app"></div><script src="/app.js"></script>',
            f"{A}/app.js": Reply(script, headers={"Content-Type": "text/javascript"}),
            f"{A}/bounce": redirect("http://outside.test/y"),
            f"{A}/data": f'<p>{prose("solar", "built")}</p><a href="/behind">solar</a>',
            f"{A}/behind": solar(2),
        }
        crawler.run(render="true", allowed_domains="a.test", delay=0.1)
        assert not private.log
    assert prose("solar", "built") in crawler.pages()[f"{A}/app"].text
    assert sorted(site.fetched()) == sorted(url for url in site.pages if "robots" not in url)
    assert min(site.gaps(A)) >= 0.1


def test_plain_pages_never_start_a_browser(site, crawler, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    browser.chmod(0o755)
    site.pages = tree(3)
    crawler.run("-s", f"CHROMIUM_PATH={browser}", render="true")
    assert len(crawler.pages()) == 3
    assert not (tmp_path / "started").exists()

    site.pages["http://a.test/app"] = "<script>build()</script>"
    crawler.run("-s", f"CHROMIUM_PATH={browser}", seeds="a.test,a.test/app")
    assert (tmp_path / "started").exists()
    assert crawler.reason("http://a.test/app") == "needs JavaScript"
