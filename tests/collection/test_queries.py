"""How queries are read: ranking, spelling, translation, filters and suggestions."""

import pytest

from tests.running import json_lines, owners_client
from tests.sites import page, prose

A, B, C = "http://a.test", "http://b.test", "http://c.test"
FAR = " ".join(prose("solar", f"far{n}") for n in range(60))
COPIED = prose("solar", "copied", 200) + " Heliostat."
PAGES = {
    f"{A}/mail": page("Postfix", "How the mail server relays a letter to its neighbours."),
    f"{A}/server": page("Server", f"Mail is old. {prose('solar', 1, 40)} A web server is new."),
    f"{A}/setting": page("Options", "Raise read_weight in sources.list, and try --dry-run."),
    f"{A}/weight": page("Weight", "Read the list of sources. Then run in dry weather."),
    f"{A}/release": page("Notes", "We shipped v2.10.3, which mends getElementById."),
    f"{A}/older": page("Old notes", "We shipped version 2.10.4 of it, and 3 others."),
    f"{A}/pt": page(
        "Notícias", "Toda a informação sobre a cidade está disponível para os leitores."
    ),
    f"{A}/long": page("Almanac", f"{FAR} Here ends the state of the art. {prose('solar', 2)}"),
    f"{A}/bird": page(
        "Penguins", "The penguin is a bird that swims in the cold ocean and eats fish."
    ),
    f"{A}/copy": page("Mirrors", COPIED),
    f"{B}/zh": page("火山", "火山喷发时，岩浆从地下涌出。火山灰会遮住天空，影响航班。"),
    f"{B}/ocean": page("海洋", "海洋覆盖了地球表面的大部分，深处至今很少有人到达。"),
    f"{C}/dated": page(
        "Dated", "An almanac for beekeepers.", head='<meta name=date content="2019-10-09">'
    ),
    f"{C}/copy": page("Mirrors", COPIED),
}


@pytest.fixture
def location(replay):
    return replay(PAGES, list(PAGES), threshold=0, lists=True)[0]


@pytest.fixture
def ask(location):
    client = owners_client(location)

    def ask(q="", route="search", **more):
        answer = client.get(f"/api/{route}", query_string={"q": q, "limit": 50, **more})
        assert answer.status_code == 200, answer.text
        return answer.json

    return ask


def names(answer):
    return [hit["url"].rpartition("/")[2] for hit in answer["hits"]]


def marked(hit, text="snippet", spans="highlights"):
    return [hit[text][start:end] for start, end in hit[spans]]


def test_words_that_stand_together_come_first_and_pages_with_some_follow(ask):
    first = {
        "mail server": "mail",
        "sources.list": "setting",
        "read_weight": "setting",
        "--dry-run": "setting",
        "informacao": "pt",
        "element": "release",
    }
    assert {q: names(ask(q))[0] for q in first} == first
    assert names(ask("2.10.3")) == ["release"]
    found = names(ask("how does a mail server relay a letter"))
    assert found[0] == "mail" and "server" in found


def test_misspelt_words_are_put_right_but_not_phrases_or_when_asked_as_typed(ask, location, cli):
    found = ask("pengiun")
    assert (found["corrected"], names(found)) == ("penguin", ["bird"])
    assert [ask(q)["total"] for q in ('"pengiun"', "2.10.5", "read_wieght")] == [0, 0, 0]
    assert ask("beekeper")["corrected"] == "beekeepers"
    assert ask("pengiun", exact=1)["total"] == 0
    printed = cli("search", location, "pengiun", "--json")
    assert len(json_lines(printed.out)) == 1 and "penguin" in printed.err


def test_queries_cross_languages_and_their_own_comes_first(ask):
    found = ask("企鹅")
    assert names(found) == ["bird"] and "penguin" in found["translations"]["企鹅"][0]
    assert names(ask("volcano")) == ["zh"]
    assert names(ask("ocean")) == ["bird", "ocean"]
    assert names(ask("海洋")) == ["ocean", "bird"]


def test_filters_say_what_they_mean(ask):
    everything, chinese = set(names(ask())), {"zh", "ocean"}
    expected = {
        "-lang:zh": everything - chinese,
        "lang:zh-CN": chinese,
        "-kind:article": set(),
        "kind:文章": everything,
        "site:b.test site:c.test": chinese | {"dated", "copy"},
        "after:2019 before:2019": {"dated"},
        "almanac －beekeepers": {"long"},
        "heliostat site:a.test": {"copy"},
        "heliostat site:c.test": {"copy"},
    }
    assert {q: set(names(ask(q))) for q in expected} == expected


def test_phrases_and_titles_are_marked_however_far_down(ask):
    (hit,) = ask('"state of the art"')["hits"]
    assert marked(hit) == ["state of the art"]
    assert marked(ask("postfix")["hits"][0], "title", "title_highlights") == ["Postfix"]


def test_undated_pages_come_last_and_under_no_year(ask):
    found = ask(sort="date")
    assert names(found)[0] == "dated" and found["hits"][1]["published"] is None
    assert sorted(count for _, count in found["facets"]["date"]) == [1, found["total"] - 1]


def test_suggestions_complete_the_last_word_in_both_languages(ask):
    assert ask("cold peng", "suggest")["suggestions"][0].startswith("cold penguin")
    assert ask("postfix peng", "suggest")["suggestions"] == []
    assert "火山" in ask("火", "suggest")["suggestions"]
