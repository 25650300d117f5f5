"""One page of a thread, and what only looks like one."""

import pytest

from tests import forums
from tests.sites import prose
from topic_crawler import extract

URL = f"{forums.ROOT}/read?id=11"


def test_a_thread_has_every_post_with_its_author_and_day_and_nothing_else():
    found = extract(forums.thread_page(11, range(6)), URL)
    assert (found.kind, found.title, found.published) == ("thread", forums.title(11), "2024-03-01")
    assert found.posts == [
        {
            "author": forums.MEMBERS[n % 4],
            "published": f"2024-03-0{n + 1}",
            "text": forums.words(11, n),
        }
        for n in range(6)
    ]
    assert found.text == "\n".join(forums.words(11, n) for n in range(6))
    assert "## Old Pete, 2024-03-03" in found.markdown


def test_posts_in_rows_of_a_table_end_at_the_rule_above_a_signature():
    rows = "".join(
        f'<tr><td class="r{n % 2}"><b>{name}</b><td class="head">Posted: 0{n + 1}.02.2009 - 18:0{n}'
        f'<tr><td class="side">Joined: 01.01.2005<td class="body">{prose("solar", n, 20)}'
        f"<br>_________________<br>The motto of {name}"
        for n, name in enumerate(["ada", "ben", "cy"])
    )
    found = extract(f"<html lang=de><title>Roof - Forum</title><h1>Roof</h1><table>{rows}", URL)
    assert [tuple(post.values()) for post in found.posts] == [
        (name, f"2009-02-0{n + 1}", prose("solar", n, 20))
        for n, name in enumerate(["ada", "ben", "cy"])
    ]


@pytest.mark.parametrize(("first", "day"), [("Tue, 10/03", "03-10"), ("13/03", "03-13")])
def test_the_order_of_day_and_month_is_told_by_a_weekday_or_by_another_post(first, day):
    page = forums.thread_page(11, range(2))
    page = page.replace("1 March 2024", f"{first}/2015").replace("2 March 2024", "01/04/2015")
    assert [post["published"] for post in extract(page, URL).posts] == [f"2015-{day}", "2015-04-01"]


def test_a_first_post_in_a_markup_of_its_own_is_a_post_too():
    replies = "".join(
        f'<div class="answer"><div class="meta"><a href="/u/{name}">{name}</a> '
        f'<span title="2024-5-{n + 2} 09:00">3 天前</span></div>'
        f'<div class="text">{prose("solar", n, 20)}</div></div>'
        for n, name in enumerate(["小林", "阿德"])
    )
    opening = (
        '<div class="by"><a href="/u/lee">lee</a> 2024-05-01 08:00</div>'
        f'<div class="question">{prose("solar", "q", 40)}</div>'
    )
    found = extract(f"<title>屋顶 - 光伏论坛</title><h1>屋顶</h1>{opening}{replies}", URL)
    assert [(post["author"], post["published"]) for post in found.posts] == [
        ("lee", "2024-05-01"),
        ("小林", "2024-05-02"),
        ("阿德", "2024-05-03"),
    ]


@pytest.mark.parametrize("article", [f"<p>{prose('solar', 1)}</p>" * 2, "<img src=roof.jpg>"])
def test_an_articles_comments_make_no_thread(article):
    comments = "".join(
        f'<div class="comment thread-even"><div class="comment-author">{name}</div>'
        f'<div class="comment-meta">4 March 2024 at 10:1{n}</div>'
        f'<div class="comment-content">{prose("cooking", n, 20)}</div></div>'
        for n, name in enumerate(forums.MEMBERS)
    )
    page = f"<title>My roof</title><article><h1>My roof</h1>{article}</article>{comments}"
    assert extract(page, "http://blog.test/2024/my-roof/").posts is None


def test_a_board_with_the_opening_of_each_thread_is_none():
    rows = "".join(
        f'<div class="row"><a href="/read?id={n}">{forums.title(n)}</a>'
        f'<div class="user">joon</div><div>3 March 2024, 11:2{n}</div>'
        f'<div class="opening">{forums.words(n, 0)}</div></div>'
        for n in range(6)
    )
    assert extract(forums.framed("Question", rows), f"{forums.ROOT}/board").kind != "thread"
