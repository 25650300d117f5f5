"""Sites and sections that are collected as they are."""

from tests.model.test_verdicts import A, kept, portal, two_subjects, under
from tests.sites import cooking, page, solar

B = "http://b.test"


def listing(pages):
    return page("News", links=[(url, f"Story number {n} of ours") for n, url in enumerate(pages)])


def other_site():
    articles = {f"{B}/sun/{n}": solar(f"b{n}") for n in range(4)}
    articles |= {f"{B}/food/{n}": cooking(f"b{n}") for n in range(4)}
    return {f"{B}/": listing(articles)} | articles


def test_section_is_kept_whole_and_the_crawl_stays_in_it(site, crawler):
    inside = {f"{A}/docs/{n}": (solar if n % 2 else cooking)(n, [f"{B}/"]) for n in range(6)}
    site.pages = portal(two_subjects()) | other_site() | inside
    site.pages[f"{A}/docs/"] = listing([*inside, f"{A}/", f"{A}/docs-old/1"])
    assert "Taken whole: a.test/docs/" in crawler.run(seeds=None, whole=f"{A}/docs/")
    assert set(site.fetched()) == {f"{A}/docs/", *inside}
    assert {row["url"] for row in crawler.fed()} == set(inside)


def test_whole_site_stands_beside_one_that_is_judged(site, crawler):
    site.pages = portal(two_subjects()) | other_site()
    crawler.run(whole=f"{B}/", keywords="solar,photovoltaic")
    assert kept(crawler.location) == under("sun") | other_site().keys() - {f"{B}/"}


def test_home_page_with_no_words_is_taken_whole(site, crawler):
    articles = two_subjects()
    site.pages = articles | {f"{A}/index.html": listing(articles)}
    said = crawler.run(seeds=f"{A}/index.html")
    assert "Taken whole: a.test/" in said and "guess" not in said
    assert kept(crawler.location) == under("sun") | under("food")


def test_site_that_is_taken_whole_is_the_example_for_pages_elsewhere(replay):
    articles = {f"{A}/sun/{n}": solar(n, [f"{B}/"]) for n in range(8)}
    location, _ = replay(portal(articles) | other_site())
    assert kept(location) == under("sun", 8) | {f"{B}/sun/{n}" for n in range(4)}


def test_words_that_are_given_later_judge_a_site_that_was_taken_whole(replay, cli):
    location, _ = replay(portal(two_subjects()))
    cli("topic", location, "--keywords", "solar,photovoltaic")
    assert kept(location) == under("sun")
