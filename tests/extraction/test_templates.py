"""What a crawl learns of a site: whole articles, no sidebars, and index pages left out."""

import json

import pytest

from tests.running import json_lines
from tests.sites import Reply, page, prose
from topic_crawler import extract, open_crawl, urls
from topic_crawler.extraction import site_reader
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.templates import templates_of
from topic_crawler.ingest.template_learning import MAX_TEMPLATES
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.store import Store

A = "http://a.test"
SOLAR = TopicSpec(["solar", "photovoltaic"])
SIDEBAR = "".join(f"<p>{prose('cooking', f'side {n}', 60)}</p>" for n in range(2))
NOTE = "Changed in version 3.6: the limit was raised."


def lines(number):
    """A post's text, with what a page model is apt to drop from its middle."""
    first, last = (prose("solar", f"{number} {side}") for side in ("first", "last"))
    return [first, NOTE, f"https://example.org/{number}", "Cost", last]


def body(number):
    first, note, address, heading, last = lines(number)
    middle = f"<div class=note>{note}</div><p><a href={address}>{address}</a></p><h3>{heading}</h3>"
    return f"<p>{first}</p>{middle}<p>{last}</p>"


def themed(title, content, theme="old"):
    menu = "<ul class=menu><li><a href=/>Home</a><li><a href=/about>About</a></ul>"
    return (
        f"<title>{title} - Sun Works</title><div class={theme}-top>{menu}</div>"
        f"<div class={theme}-page><div class={theme}-main>{content}</div>"
        f"<div class={theme}-more>{SIDEBAR}</div></div>"
    )


def post(number, theme="old", text=None):
    content = (
        f"<div class=post><h1>Fitting roof {number}</h1><p class=by>Posted 2021-03-{number + 10}</p>"
        f"<div class=words>{text or body(number)}<p>Thank you for reading, and please share.</p></div></div>"
    )
    return themed(f"Fitting roof {number}", content, theme)


def tag(name, numbers, whole=True):
    entries = "".join(
        f"<div class=post><h2><a href=/p/{n}/>Fitting roof {n}</a></h2>"
        f"<div class=words>{body(n) if whole else f'<p>{lines(n)[0]}</p>'}</div></div>"
        for n in numbers
    )
    return themed(f"Tag {name}", f"<h1>Tag {name}</h1>{entries}")


def posts(count, theme="old"):
    return {f"{A}/p/{n}/": post(n, theme) for n in range(count)}


def crawled(replay, pages, **arguments):
    location, _ = replay(pages, list(pages), SOLAR, **{"threshold": 0} | arguments)
    return location, stored(location)


def stored(location):
    with open_crawl(location) as crawl:
        return {found.url.removeprefix(A): found for found in crawl.pages(everything=True)}


def assert_whole(found, count):
    assert {n: found[f"/p/{n}/"].text.split("\n") for n in range(count)} == {
        n: lines(n) for n in range(count)
    }


def test_every_post_is_whole_and_has_no_sidebar_even_the_first(replay):
    assert extract(post(0)).text.split("\n") != lines(0)
    _, found = crawled(replay, posts(14))
    assert_whole(found, 14)
    assert [(found[f"/p/{n}/"].title, found[f"/p/{n}/"].published) for n in (0, 13)] == [
        ("Fitting roof 0", "2021-03-10"),
        ("Fitting roof 13", "2021-03-23"),
    ]


def test_page_model_does_not_run_on_a_known_template(replay, monkeypatch):
    location, _ = crawled(replay, posts(12))
    with Store.open(location) as store:
        (packed,) = store.hosts.templates([urls.number("a.test")]).values()
    monkeypatch.delattr(site_reader, "Judgement")
    found = parse(
        f"{A}/p/15/", post(15).encode(), reader=site_reader.SiteReader(templates_of(packed))
    )
    assert found.text.split("\n") == lines(15)


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("each", [1, 4])
def test_tag_pages_are_lists_and_take_nothing_from_the_posts_they_quote(replay, whole, each):
    tags = {f"{A}/tag/t{n}/": tag(f"t{n}", range(n, n + each), whole) for n in range(5)}
    _, found = crawled(replay, tags | posts(10))
    assert_whole(found, 10)
    assert not any(found[f"/p/{n}/"].duplicate_of for n in range(10))
    assert {(found[f"/tag/t{n}/"].kind, found[f"/tag/t{n}/"].published) for n in range(5)} == {
        ("list", None)
    }


def test_lines_that_differ_between_pages_and_a_correction_beside_the_text_are_kept(replay):
    warnings = "This panel is safe to handle.", "Warning: this panel is live. Wear gloves."
    correction = "Correction: the array gives 3.5 kilowatts, not 35 as this article first said."

    def review(n):
        text = "".join(f"<p>{prose('solar', (n, part), 50)}</p>" for part in range(3))
        update = f"<div class=update><p>{correction}</p></div>" * (n in (1, 13))
        return (
            f"<title>Panel {n}</title><main><article><h1>Panel {n}</h1>"
            f"<div class=body><p>{warnings[n % 2]}</p>{text}</div>{update}</article></main>"
        )

    _, found = crawled(replay, {f"{A}/p/{n}/": review(n) for n in range(15)})
    assert all(found[f"/p/{n}/"].text.startswith(warnings[n % 2]) for n in range(15))
    assert [n for n in range(15) if correction in found[f"/p/{n}/"].text] == [1, 13]


@pytest.mark.parametrize("name", ["comment", "reaktion"])
def test_picture_posts_with_comments_do_not_let_comments_into_other_posts(replay, cli, name):
    def commented(n):
        said = "".join(
            f"<li class={name}><p>Nice post. {prose('cooking', (n, k), 14)}" for k in range(2)
        )
        text = "<img src=a.jpg>" if 12 <= n < 24 else body(n)
        content = f"<h1>Fitting roof {n}</h1><div class=words>{text}</div>"
        return f"<title>Fitting roof {n}</title><div class=post>{content}{f'<ol class={name}s>{said}</ol>' * (n >= 12)}</div>"

    location, _ = crawled(replay, {f"{A}/p/{n}/": commented(n) for n in range(28)})
    cli("extract", location)
    found = stored(location)
    assert all(found[f"/p/{n}/"].text.split("\n") == lines(n) for n in (0, 24, 27))


def test_a_selector_wins(replay):
    _, found = crawled(replay, posts(12), selector=".note")
    assert {each.text for each in found.values()} == {NOTE}


def test_products_of_one_template_are_of_one_kind_and_no_lists(replay):
    def product(number):
        others = "".join(
            f"<li><a href=/shop/{n}.html><img src=x>Solar panel kit number {n} for roofs</a> ${n}9"
            for n in range(number % 2 * 40)
        )
        about = f"<div class=about><h1>Kit {number}</h1><p>{prose('solar', number, 70)}</p></div>"
        return (
            f"<title>Kit {number}</title><div class=shop>{about}<ul class=also>{others}</ul></div>"
        )

    pages = {f"{A}/shop/{n}.html": product(n) for n in range(16)}
    assert {found.kind for found in crawled(replay, pages)[1].values()} == {"article"}


def test_section_pages_get_their_own_title_and_not_the_sites(replay):
    names = ["Research", "Teaching", "Library", "Alumni", "Campus life", "Admissions"]

    def section(name):
        items = "".join(
            f"<li><a href=/{name}/{n}>{name} news item number {n}</a>" for n in range(9)
        )
        column = f"<div class=column><h3 class=column-title>{name}</h3><ul>{items}</ul></div>"
        return f"<title>Sun University</title><div class=top><h1>Sun University</h1></div>{column}"

    pages = {f"{A}/{n}/list.htm": section(name) for n, name in enumerate(names)}
    assert [found.title for found in crawled(replay, pages)[1].values()] == names


def test_two_generations_of_pages_on_one_host_each_get_their_template(replay):
    mixed = {f"{A}/p/{n}/": post(n, "new" if n > 11 and n % 2 else "old") for n in range(19)}
    assert_whole(crawled(replay, mixed)[1], 19)


@pytest.mark.parametrize("redesigned", [1, 12])
def test_refresh_after_a_redesign_worsens_no_text_and_still_sees_an_edit(
    replay, site, crawler, redesigned
):
    crawled(replay, posts(12), revisit=0.001)
    site.pages = posts(12) | posts(redesigned, "new")
    added = "The inverter was replaced in the spring, and the array has worked well ever since."
    site.pages[f"{A}/p/0/"] = post(0, "new", f"{body(0)}<p>{added}</p>")
    crawler.run(refresh=0, seeds=None)
    found = stored(crawler.location)
    assert found["/p/0/"].text.split("\n")[:6] == [*lines(0), added]
    assert all(found[f"/p/{n}/"].text.split("\n") == lines(n) for n in range(1, 12))
    assert not any("garlic" in each.text or "flour" in each.text for each in found.values())


def test_feed_gets_the_better_text_and_the_summary_and_status_tell_of_templates(site, crawler, cli):
    tags = {f"{A}/tag/t{n}/": tag(f"t{n}", [n, n + 1]) for n in range(4)}
    site.pages = tags | posts(12)
    said = crawler.run(seeds=",".join(site.pages), keywords="solar", threshold=0.01)
    assert {row["text"] for row in crawler.fed()} == {"\n".join(lines(n)) for n in range(12)}
    assert "Left out as lists of other pages: 4 on-topic pages" in said and "lists=true" in said
    first, second = json.loads(cli("status", crawler.location, "--json").out)["templates"]
    assert (first["kind"], first["pages"], first["selector"]) == ("article", 12, "div.words")
    assert (second["kind"], second["pages"], second["patterns"]) == ("list", 4, ["/tag/*"])
    assert "div.words" in cli("status", crawler.location).out

    fetched = len(site.log)
    crawler.run(seeds=None, lists="true", max_pages=16)
    assert len(crawler.fed()) == 16 and len(site.log) == fetched


def test_extract_gives_templates_to_a_crawl_that_has_none(replay, cli):
    location, _ = crawled(replay, posts(12))
    with Store.open(location) as store:
        for table in ("sites", "samples", "page_templates"):
            store.db.run(f"DELETE FROM {table}")
        store.db.run("UPDATE texts SET text = 'as an earlier release read it'")
    cli("extract", location)
    assert_whole(stored(location), 12)


@pytest.mark.parametrize("worse, refits", [("text || '\nShare'", 0), ("'Only a menu'", 12)])
def test_only_a_much_changed_reading_has_the_model_fitted_again(replay, cli, worse, refits):
    location, _ = crawled(replay, posts(12))
    with Store.open(location) as store:
        store.db.run(f"UPDATE texts SET text = {worse}")
        before = StateTracker(store).latest().counters.rewrites
    cli("extract", location)
    assert_whole(stored(location), 12)
    with Store.open(location) as store:
        assert StateTracker(store).latest().counters.rewrites - before == refits


def test_a_host_keeps_a_bounded_number_of_templates(replay):
    def odd(number):
        name = "".join(chr(ord("a") + int(digit)) for digit in str(number))
        return (
            f"<div class={name}><p>{prose('solar', number)}</p><p>{prose('solar', -number)}</div>"
        )

    location, _ = crawled(replay, {f"{A}/{n}": odd(n) for n in range(1, MAX_TEMPLATES + 10)})
    with Store.open(location) as store:
        (packed,) = store.hosts.templates([urls.number("a.test")]).values()
        assert len(templates_of(packed)) == MAX_TEMPLATES
        assert store.db.value("SELECT count(*) FROM samples") == MAX_TEMPLATES


def test_long_manual_page_is_whole_when_read_alone():
    paragraphs = [f"{prose('solar', n, 50)}" for n in range(200)]
    terms = "".join(
        f"<dt><code>setting_{n}</code> (<code>integer</code>)</dt><dd><p>{text}</p></dd>"
        for n, text in enumerate(paragraphs)
    )
    text = extract(f"<div class=sect><h2>Settings</h2><dl>{terms}</dl></div>").text
    assert [paragraph for paragraph in paragraphs if paragraph not in text] == []


def test_posts_with_dates_in_their_titles_are_not_one_article(replay, cli):
    def diary(n):
        return page(f"Diary 5/{n}", prose("solar", n), [(f"/diary/{n + 1}", "Next")])

    location, _ = crawled(replay, {f"{A}/diary/{n}": diary(n) for n in range(1, 5)})
    assert len(json_lines(cli("export", location).out)) == 4


def in_parts(texts):
    paths = ["/a/917.html", "/a/917_2.html", "/a/917_3.html"]
    pager = "".join(f'<a href="{path}">{n}</a> ' for n, path in enumerate(paths, 1))
    return {
        A + path: f"<title>A year</title><p>{text}</p><nav>{pager}</nav>"
        for path, text in zip(paths, texts, strict=True)
    }


def test_article_in_parts_is_judged_as_a_whole(replay, cli):
    texts = [prose("cooking", 1, 25), prose("solar", 1), prose("solar", 2)]
    location, _ = replay(in_parts(texts), [f"{A}/a/917.html"], SOLAR)
    (row,) = json_lines(cli("export", location).out)
    assert row["text"] == "\n".join(texts)


@pytest.mark.parametrize("gone", [0, 2])
def test_when_a_part_is_gone_the_live_ones_stay(replay, site, crawler, cli, gone):
    texts = [prose("solar", n) + " Zeppelin." * (n == gone) for n in range(3)]
    location, _ = replay(pages := in_parts(texts), [f"{A}/a/917.html"], SOLAR, revisit=0.001)
    assert cli("search", location, "zeppelin", "--json").out
    site.pages = pages | {list(pages)[gone]: Reply(status=410)}
    crawler.run(refresh=0, seeds=None)
    del texts[gone]
    assert [row["text"] for row in json_lines(cli("export", location).out)] == ["\n".join(texts)]
    assert not cli("search", location, "zeppelin", "--json").out


def test_a_word_that_begins_like_a_month_is_no_date():
    html = f"<title>Top 10 Novels 2021</title><h1>Top 10 Novels 2021</h1><p>{prose('solar', 1)}</p>"
    assert extract(html).published is None
    assert extract(html.replace("Novels", "November")).published == "2021-11-10"


def test_text_that_stands_in_the_body_is_read_by_its_template(replay):
    pages = {f"{A}/p/{n}/": f"<title>Roof {n}</title><h1>Roof {n}</h1>{body(n)}" for n in range(14)}
    location, _ = crawled(replay, pages)
    with Store.open(location) as store:
        (packed,) = store.hosts.templates({urls.number("a.test")}).values()
    assert [(each.selector, each.is_final) for each in templates_of(packed)] == [("body", True)]
    with open_crawl(location) as crawl:
        assert {page.text for page in crawl.pages()} == {"\n".join(lines(n)) for n in range(14)}


def test_a_heading_in_the_text_is_not_the_headline_for_having_repeated_it(replay):
    def opening(number):
        return f"<h1>{f'Fitting roof {number}' if number < 6 else 'Summary'}</h1>{body(number)}"

    location, _ = crawled(replay, {f"{A}/p/{n}/": post(n, text=opening(n)) for n in range(14)})
    with open_crawl(location) as crawl:
        assert {page.title for page in crawl.pages()} == {f"Fitting roof {n}" for n in range(14)}


def test_off_topic_page_is_read_again_only_once_it_is_on_topic(replay, cli, tmp_path):
    closing = prose("cooking", "on every page", 40)

    def recipe(number):
        text = "".join(f"<p>{prose('cooking', f'{number} {n}', 150)}</p>" for n in range(3))
        return post(number, text=f"{text}<p>{closing}</p>").replace("Fitting roof", "Baking pie")

    pages = {f"{A}/p/{n}/": recipe(n) for n in range(5)}
    pages[f"{A}/"] = page("Home", prose("solar", 0, 300), list(pages))
    location, _ = replay(pages, given=SOLAR)
    found = stored(location)
    closed = [url for url in found if closing in found[url].text]
    assert 0 < len(closed) < 5 and not any(found[url].relevant for url in closed)
    (tmp_path / "marks.csv").write_text(f"{A}{closed[0]},1")
    cli("mark", location, tmp_path / "marks.csv")
    replay(pages, given=SOLAR)
    assert closing not in stored(location)[closed[0]].text
