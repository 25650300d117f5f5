"""Crawling a forum: whole threads, at few fetches."""

import pytest

from tests import forums
from tests.forums import ROOT
from tests.running import json_lines
from tests.sites import page, prose
from topic_crawler.model.spec import TopicSpec

SOLAR = TopicSpec(["solar", "photovoltaic", "inverter"])


def exported(cli, location, *options):
    return {row["url"]: row for row in json_lines(cli("export", location, *options).out)}


def test_each_thread_is_one_document_and_a_members_page_is_none(replay, cli):
    pages = forums.forum([1, 12, 3, 4, 2, 1])
    location, order = replay(pages, [f"{ROOT}/member?id=0", f"{ROOT}/"], SOLAR, threshold=0)
    kept = exported(cli, location)
    sizes = {url: len(row["posts"]) for url, row in kept.items()}
    assert sizes == {f"{ROOT}/read?id={11 + n}": s for n, s in enumerate([1, 12, 3, 4, 2, 1])}
    long = kept[f"{ROOT}/read?id=12"]
    assert long["text"].split("\n") == [post["text"] for post in long["posts"]]
    assert [post["text"] for post in long["posts"]] == [forums.words(12, n) for n in range(12)]
    assert sum("msg=" in url for url in order) <= 2  # of a lone post, until the forum is known
    later = exported(cli, location, "--all")[f"{ROOT}/read?id=12&from=5"]
    assert (len(later["posts"]), later["duplicate_of"]) == (5, long["url"])


def test_other_addresses_and_orders_are_soon_not_fetched(replay, cli):
    threads = [(n, forums.title(n)) for n in range(11, 41)]
    sorts = [f"/board?id=1&sort={key}" for key in "abcdefghijklmnop"]
    menu = "".join(f'<a href="{path}">Sort by solar power</a> ' for path in sorts)
    pages = {f"{ROOT}/": page("Talk", links=["/board?id=1"])}
    for number, path in enumerate(["/board?id=1", *sorts]):
        pages[ROOT + path] = forums.board("Solar", threads[number:] + threads[:number], menu)
    for number, name in threads:
        view = f"/read?id={number}&view=print"
        markup = forums.thread_page(number, range(3), more=f'<a href="{view}">{name}</a>')
        pages |= {f"{ROOT}/read?id={number}": markup, ROOT + view: markup}
    location, order = replay(pages, [f"{ROOT}/"], SOLAR, threshold=0)
    assert sum(row["kind"] == "thread" for row in exported(cli, location).values()) == 30
    rows = exported(cli, location, "--all")
    assert sum("view=" in url for url in rows) <= 8 and sum("sort=" in url for url in rows) <= 8
    assert any("view=" in url for url in order)


def test_the_board_in_which_the_words_are_common_is_kept_whole(replay, cli):
    pages = {f"{ROOT}/": page("Talk", links=[(f"/board?id={n}", "Corner") for n in (1, 2)])}
    terms = ["heliostat", "pyranometer", "busbar"]
    for board in (1, 2):
        threads = []
        for number in range(100 * board, 100 * board + 24):
            name, markup = (
                forums.title(number, "cooking"),
                forums.thread_page(number, range(2), "cooking"),
            )
            if board == 1 and number % 2:
                name, markup = (
                    f"{name} {terms[number % 3]}",
                    markup.replace(name, f"{name} {terms[number % 3]}"),
                )
            threads.append((number, name))
            pages[f"{ROOT}/read?id={number}"] = markup
        pages[f"{ROOT}/board?id={board}"] = forums.board(f"Corner {'AB'[board - 1]}", threads)
    for number in range(100, 124, 4):
        url = f"{ROOT}/read?id={number}"
        pages[url] = pages[url].replace('class="words">', f'class="words">{terms[0]} ')
    location, _ = replay(pages, [f"{ROOT}/"], TopicSpec(terms))
    assert set(exported(cli, location)) == {f"{ROOT}/read?id={n}" for n in range(100, 124)}


@pytest.mark.parametrize("labels_recur", [True, False])
def test_facts_make_a_list_a_category_only_if_their_labels_recur(replay, cli, labels_recur):
    pages = {f"{ROOT}/": page("Things", links=[(f"/list?id={n}", "Corner") for n in (1, 2)])}
    terms = ["heliostat", "pyranometer", "busbar"]
    for shelf in (1, 2):
        entries = []
        for number in range(100 * shelf, 100 * shelf + 24):
            name = forums.title(number, "cooking")
            if shelf == 1 and number % 2:
                name += f" {terms[number % 3]}"
            own = "" if labels_recur else chr(97 + number % 100) + chr(97 + shelf)
            facts = (f"<p>{label}{own}: {number} cm</p>" for label in ("Width", "Depth", "Height"))
            text = prose("cooking", number) + f" {terms[0]}" * (shelf == 1 and number % 4 == 0)
            body = f"<article><p>{text}</p>{''.join(facts)}<p>{prose('cooking', -number)}</p>"
            pages[f"{ROOT}/read?id={number}"] = forums.framed(name, body)
            entries.append((number, name))
        pages[f"{ROOT}/list?id={shelf}"] = forums.board(f"Corner {'AB'[shelf - 1]}", entries)
    location, _ = replay(pages, [f"{ROOT}/"], TopicSpec(terms))
    assert len(exported(cli, location, "--all")[f"{ROOT}/read?id=102"]["facts"]) == 3
    kept = exported(cli, location)
    without_terms = {f"{ROOT}/read?id={n}" for n in range(102, 124, 4)}
    assert without_terms & kept.keys() == (without_terms if labels_recur else set())


def test_a_refresh_finds_new_replies_by_the_boards_order(site, crawler, cli):
    site.pages = forums.forum([3, 4, 3, 7, 5, 2, 3, 3])
    crawler.run(seeds=f"{ROOT}/", keywords="solar", threshold=0)
    cursor = crawler.folder / "cursor"
    cli("changes", crawler.location, "--cursor", cursor)
    site.pages |= forums.thread_pages(14, 8) | forums.thread_pages(15, 6)
    order = [14, 15, 11, 12, 13, 16, 17, 18]
    site.pages[f"{ROOT}/"] = forums.board("Solar power", [(n, forums.title(n)) for n in order])
    site.log.clear()
    crawler.run(seeds=None, refresh=10, revisit="0.1s")
    found = json_lines(cli("changes", crawler.location, "--json", "--cursor", cursor).out)
    assert {row["url"]: row["added"] for row in found if row["change"] != "updated"} == {
        f"{ROOT}/read?id=14": [forums.words(14, 7)],
        f"{ROOT}/read?id=15": [forums.words(15, 5)],
    }
    paths = "/read?id=14&from=5", "/read?id=15", "/read?id=15&from=5"
    assert set(site.fetched(f"{ROOT}/read")) == {ROOT + path for path in paths}


def test_what_a_pipeline_takes_out_of_the_text_is_in_no_post(site, crawler, cli):
    site.pages = forums.forum([7, 3])
    for url in site.pages:
        site.pages[url] = site.pages[url].replace('class="words">', 'class="words">Zebedee ')
    (crawler.folder / "redacting.py").write_text(
        "class Redact:\n"
        "    def process_item(self, item):\n"
        "        item['text'] = item['text'].replace('Zebedee', '')\n"
        "        return item\n"
    )
    pipelines = 'ITEM_PIPELINES={"redacting.Redact": 300}'
    feed = crawler.folder / "feed.jsonl"
    crawler.run("-s", pipelines, "-o", str(feed), seeds=f"{ROOT}/", keywords="solar", threshold=0)
    assert (
        len(exported(cli, crawler.location)) == 2 and prose("solar", "11-6", 25) in feed.read_text()
    )
    assert "Zebedee" not in cli("export", crawler.location, "--all").out + feed.read_text()
