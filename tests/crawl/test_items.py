"""Crawling shops, job boards and notices: facts, fields and other versions of a page."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

from tests.running import json_lines
from tests.sites import page, prose
from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.site_reader import TemplateUse
from topic_crawler.extraction.templates import templates_of, unpack_sample
from topic_crawler.ingest.template_learning import learn_template
from topic_crawler.inputs.job import read_job
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.pages import Part
from topic_crawler.store.store import Store

ROOT, SOLAR = "http://a.test", TopicSpec(["solar"])


def item(name, beside="", seed=None, head="", paragraphs=3):
    text = "".join(f"<p>{prose('solar', (seed or name, n))}</p>" for n in range(paragraphs))
    return (
        f"<title>{name}</title>{head}<nav class=top><a href=/>Home</a></nav>"
        f"<main class=item><h1>{name}</h1>{beside}<div class=about>{text}</div></main>"
    )


def site_of(items):
    pages = {f"{ROOT}/item/{number}": markup for number, markup in enumerate(items)}
    return {f"{ROOT}/": page("All", links=list(pages))} | pages


def shop(price=10):
    return site_of(
        item(f"Panel {name}", f"<p class=tag>£{price + n}.50</p><p class=code>Part no: P-{n}</p>")
        for n, name in enumerate(["north", "south", "east", "west"])
    )


def kept(cli, location):
    rows = json_lines(cli("export", location).out)
    return {row["url"].removeprefix(ROOT): row for row in rows if row["url"] != f"{ROOT}/"}


def test_a_template_knows_a_label_that_stands_alone(replay, cli):
    pages = site_of(item(f"Talk {n}", f"<div class=where>Room: {n}B</div>") for n in range(5))
    location, _ = replay(pages, given=SOLAR, threshold=0)
    rows = kept(cli, location).values()
    assert sorted(row["facts"]["Room"] for row in rows) == [f"{n}B" for n in range(5)]
    assert all(row["facts"]["Room"] in row["text"] for row in rows)


def test_a_value_that_the_first_pages_share_is_a_fact_where_it_differs(replay, cli):
    facts = "<div class=where><p>Day: {}<p>Room: {}</div>"
    rooms = ["3B"] * 12 + ["7C"]
    pages = site_of(item(f"Talk {n}", facts.format(n, room)) for n, room in enumerate(rooms))
    location, _ = replay(pages, given=SOLAR, threshold=0, strategy="bfs")
    assert kept(cli, location)["/item/12"]["facts"] == {"Day": "12", "Room": "7C"}


def test_the_text_may_repeat_a_label_of_its_template(replay, cli):
    talks = [item(f"Talk {n}", f"<div class=where>Room: {n}B</div>") for n in range(5)]
    talks[4] = talks[4].replace("<div class=about>", "<div class=about><p>Room: to be confirmed")
    location, _ = replay(site_of(talks), given=SOLAR, threshold=0)
    assert kept(cli, location)["/item/4"]["facts"] == {"Room": "4B"}


def test_an_early_copy_is_read_again_once_its_template_is_known(replay, cli):
    signed = "<p>All our talks are free to attend, and there is tea for everyone afterwards.</div>"
    talks = [item(f"Talk {n}").replace("</div>", signed) for n in (0, 0, 1, 2, 3, 4)]
    location, _ = replay(site_of(talks), given=SOLAR, threshold=0, strategy="bfs")
    rows = json_lines(cli("export", location, "--all").out)
    assert len(rows) == 7 and not [row["url"] for row in rows if "tea for" in row["text"]]


def test_one_job_in_three_towns_is_three_jobs(replay, cli):
    facts = "<table><tr><th>Town<td>{}<tr><th>Hours<td>38</table>"
    towns = "Ely", "Rye", "Bath", "Rye"
    pages = site_of(item("Solar fitter", facts.format(town)) for town in towns)
    location, _ = replay(pages, given=SOLAR, threshold=0)
    for _ in range(2):
        found = sorted(row["facts"]["Town"] for row in kept(cli, location).values())
        assert found == ["Bath", "Ely", "Rye"]
        cli("extract", location)


def test_facts_are_found_shown_and_exported_as_columns(replay, cli):
    location, _ = replay(shop(), given=SOLAR, threshold=0)
    assert "price: £12.50 · Part no: P-2" in cli("search", location, '"P-2"').out
    table = csv.DictReader(io.StringIO(cli("export", location, "--format", "csv").out))
    row = next(row for row in table if row["title"] == "Panel east")
    assert (row["facts.price"], json.loads(row["facts"])["Part no"]) == ("£12.50", "P-2")


def test_a_change_names_the_fact_even_if_all_prices_have_risen(site, crawler, cli):
    site.pages, feed = shop(), crawler.folder / "feed.xml"
    crawler.run("-O", str(feed), seeds=f"{ROOT}/", keywords="solar", threshold=0, revisit="0.1s")
    assert "P-2" in [node.text for node in ElementTree.parse(feed).iter()]
    cursor = crawler.folder / "cursor"
    cli("changes", crawler.location, "--cursor", cursor)
    site.pages = shop(20)
    crawler.run(refresh=10)
    assert "price: £11.50 -> £21.50" in cli("changes", crawler.location, "--cursor", cursor).out


def test_fields_come_by_selector_also_on_a_stored_crawl(replay, cli):
    pages = shop()
    location, _ = replay(pages, given=SOLAR, threshold=0, fields="tag=.tag|none=.absent")
    row = kept(cli, location)["/item/1"]
    assert (row["tag"], row["none"]) == ("£11.50", None)
    cli("extract", location, "--fields", "home=nav a::attr(href)")
    row = kept(cli, location)["/item/1"]
    assert row["home"] == "/" and "tag" not in row
    _, order = replay(pages, given=SOLAR, fields="code=.code::text")
    assert not order and kept(cli, location)["/item/1"]["code"] == "Part no: P-1"
    assert "code" in cli("export", location, "--format", "csv").out.partition("\n")[0]


@pytest.mark.parametrize(
    ("fields", "cause"), [("title=h1", "'title'"), ("a=p[", "p\\["), (".tag", "name=CSS")]
)
def test_bad_fields_are_named(fields, cause):
    with pytest.raises(CrawlError, match=cause):
        read_job({"seeds": ROOT, "fields": fields}, print)


def test_a_category_is_a_list_and_no_link_to_a_cart_is_followed(replay, cli):
    pages = shop()
    tiles = "".join(
        f'<li><img src=x.jpg><h3>Panel {n}</h3><a href="/item/{n}">See more</a><p>£{n}.00</p>'
        f'<a href="/?add-to-cart={n}">Buy</a>'
        for n in range(4)
    )
    pages[f"{ROOT}/range/roofs"] = item("Roofs") + f"<ul>{tiles}</ul>"
    location, order = replay(pages, [f"{ROOT}/range/roofs"], SOLAR, threshold=0)
    assert sorted(kept(cli, location)) == [f"/item/{n}" for n in range(4)]
    assert not any("cart" in url for url in order)


def test_a_short_amp_copy_gives_way_whichever_comes_first(replay, cli, tmp_path):
    canonical = f'<link rel=canonical href="{ROOT}/story">'
    pages = {
        f"{ROOT}/story": item("Sun", head=f"{canonical}<link rel=amphtml href=/amp>", paragraphs=9),
        f"{ROOT}/amp": item("Sun", head=canonical, paragraphs=2),
    }
    for number, seeds in enumerate([list(pages), [f"{ROOT}/amp"]]):
        location, _ = replay(pages, seeds, SOLAR, tmp_path / str(number), threshold=0)
        assert list(kept(cli, location)) == ["/story"]


def test_a_filled_job_that_answers_200_is_gone(site, crawler, cli):
    site.pages = site_of(item(f"Fitter {n}") for n in range(4))
    crawler.run(seeds=f"{ROOT}/", keywords="solar", threshold=0, revisit="0.1s")
    site.pages[f"{ROOT}/item/1"] = page("Careers", "This post has been filled.", ["/"])
    crawler.run(refresh=10)
    assert sorted(kept(cli, crawler.location)) == ["/item/0", "/item/2", "/item/3"]


def test_a_sitemap_is_found_where_robots_txt_names_none(site, crawler):
    site.pages = shop() | {f"{ROOT}/alone": item("Alone")}
    site.pages[f"{ROOT}/sitemap.xml"] = f"<urlset><url><loc>{ROOT}/alone</loc></url></urlset>"
    crawler.run(seeds=f"{ROOT}/", keywords="solar", threshold=0)
    assert f"{ROOT}/alone" in site.fetched()


def test_a_list_of_remarks_among_tables_of_contents_is_an_article(replay, cli):
    def section(name, rows):
        items = "".join(f"<li><p>{row}</p>" for row in rows)
        return item(name, paragraphs=0).replace("</div>", f"<ul>{items}</ul></div>")

    def link(number):
        return f'<a href="/item/{number}">{prose("solar", number, 4)}</a>'

    tables = [section(f"Part {n}", map(link, range(10 * n, 10 * n + 9))) for n in range(1, 6)]
    remarks = section("Warnings", (f"{link(n)} {prose('solar', n, 6)}" for n in range(70, 80)))
    location, _ = replay(site_of([*tables, remarks]), given=SOLAR, threshold=0)
    assert list(kept(cli, location)) == ["/item/5"]


def test_a_page_that_began_a_template_and_fits_it_no_longer_leaves_it_whole(replay, monkeypatch):
    location, _ = replay(shop(), given=SOLAR, threshold=0, strategy="bfs")
    with Store.open(location) as store, store.batch() as batch:
        row = store.pages.by_id(urls.identity(f"{ROOT}/item/0"))
        (shops,) = (t for t in templates_of(batch.site(row.host).templates) if t.is_usable)
        sample = unpack_sample(batch.samples(shops.id)[row.number])
        monkeypatch.setattr("topic_crawler.ingest.template_learning.match_of", lambda *_: None)
        learn_template(batch, row, TemplateUse(sample=sample))
        assert shops.example == row.url and shops in templates_of(batch.site(row.host).templates)


def test_rereading_ends_even_if_templates_never_settle(replay, monkeypatch):
    turns = []

    def ask_again(batch, row, use):
        turns.append(row.number)
        assert len(turns) < 500
        batch.save_part(Part.REREAD, row.number, 1)

    monkeypatch.setattr("topic_crawler.ingest.rereading.learn_template", ask_again)
    replay(shop(), given=SOLAR, threshold=0)
    assert len(turns) > len(set(turns))
