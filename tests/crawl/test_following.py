"""Following a subject: cheap refreshes, and what `changes` tells of them."""

import re
import shlex
import subprocess
import sys
import time

import feedparser
import pytest

from tests.living import Blog
from tests.running import ROOT, environment, json_lines
from tests.sites import page, prose
from topic_crawler import urls
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store


@pytest.fixture
def blog():
    return Blog("a.test", 45)


@pytest.fixture
def location(replay, blog):
    return replay(blog.pages(), given=TopicSpec(["solar", "panel", "battery"]))[0]


def solar_posts(blog):
    return [post for post in blog.posts if post.subject == "solar"]


def test_a_copy_kept_by_changes_alone_equals_the_export(
    blog, location, site, crawler, cli, tmp_path
):
    copy = {}

    def follow():
        told = json_lines(cli("changes", location, "--json", "--cursor", tmp_path / "at").out)
        copy.update({line["id"]: line["page"] for line in told})
        exported = {page["id"]: page for page in json_lines(cli("export", location).out)}
        assert {key: page for key, page in copy.items() if page} == exported
        return {line["url"]: line["change"] for line in told if line["change"] != "updated"}

    assert follow() == {blog.url(post): "new" for post in solar_posts(blog)}
    assert follow() == {}

    edited, removed, marked, *_ = solar_posts(blog)
    blog.today, edited.price, removed.is_gone = 1, 119, True
    new, site.pages = blog.publish(1, "solar"), blog.pages()
    began = f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(time.time() + 1))}Z"
    time.sleep(1)
    crawler.python("-m", "topic_crawler", "refresh", location, "--all", "--delay", 0)
    expected = {blog.url(new): "new", blog.url(edited): "changed", blog.url(removed): "gone"}
    assert follow() == expected
    text = cli("changes", location, "--since", began).out
    assert "- It costs 100 dollars.\n        + It costs 119 dollars." in text
    feed = feedparser.parse(cli("changes", location, "--since", began, "--format", "atom").out)
    assert not feed.bozo and {entry.link for entry in feed.entries} == expected.keys()
    pages = list(filter(None, copy.values()))
    assert {p["url"] for p in pages if p["first_seen"] >= began[:-1]} == {blog.url(new)}
    assert {p["url"] for p in pages if p["changed_at"] != p["first_seen"]} == {blog.url(edited)}

    (tmp_path / "marks.csv").write_text(f"{blog.url(marked)},0")
    cli("mark", location, tmp_path / "marks.csv")
    assert follow()[blog.url(marked)] == "gone"


def test_counters_are_learnt_from_other_pages_in_any_language(replay, site, crawler, cli, tmp_path):
    def edition(day, dearer=()):
        def post(n):
            lines = [
                prose("solar", n),
                f"Hinta {40 + n + 5 * (n in dearer)} euroa",
                f"Luettu {90 * day + n} kertaa",
            ]
            return page(f"Solar {n}", "</p><p>".join([*lines, prose("solar", -n - 1)]))

        return {f"http://a.test/{n}": post(n) for n in range(6)}

    def changed_when_only_this_is_due(url):
        with Store.open(location) as store:
            store.db.run("UPDATE revisits SET due = 0 WHERE id = ?", urls.identity(url))
        site.log.clear()
        crawler.run(seeds=None, refresh=0)
        told = json_lines(cli("changes", location, "--json", "--cursor", tmp_path / "at").out)
        return {line["url"]: line["added"] for line in told if line["change"] == "changed"}

    location, _ = replay(edition(0), list(edition(0)), threshold=0)
    cli("changes", location, "--cursor", tmp_path / "at")
    site.pages = edition(1)
    assert changed_when_only_this_is_due("http://a.test/5") == {} and len(site.fetched()) == 4
    site.pages = edition(2)
    assert changed_when_only_this_is_due("http://a.test/5") == {} and len(site.fetched()) == 1
    site.pages = edition(3, dearer=[5])
    assert changed_when_only_this_is_due("http://a.test/5") == {
        "http://a.test/5": ["Hinta 50 euroa"]
    }


def test_a_cursor_of_another_crawl_or_a_damaged_one_is_refused(location, cli, tmp_path):
    assert "not from this crawl" in cli("changes", location, "--since", "c00000000-1", code=1).err
    (tmp_path / "notes").write_text("mine")
    assert "no cursor" in cli("changes", location, "--cursor", tmp_path / "notes", code=1).err
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.slow
def test_the_manuals_recipe_finds_a_weeks_posts_and_pages_no_further(
    blog, location, site, tmp_path
):
    manual = (ROOT / "docs/following.md").read_text("utf-8")
    recipe = re.search(r"```sh\n(.*?)```", manual, re.S)[1].replace("crawls/solar", location)
    new = [blog.publish(7, "solar") for _ in range(14)]
    site.pages = blog.pages()
    a_week_later = (
        "import time; now = time.time; time.time = lambda: now() + 8 * 86400\n"
        "from topic_crawler.app.cli import main; main()"
    )
    for line in recipe.splitlines():
        words = shlex.split(line)[1:] + ["--delay=0"] * ("refresh" in line)
        command = [sys.executable, "-c", a_week_later, *words]
        subprocess.run(command, cwd=tmp_path, env=environment(site.address), check=True)
    feed = feedparser.parse((tmp_path / "solar.atom").read_bytes())
    assert {entry.link for entry in feed.entries} == set(map(blog.url, new))
    assert not any("/page/4/" in url for url in site.fetched())
