"""A verdict means the same whatever share of a site is on topic, and whatever else is crawled."""

import json
import random

import pytest

from tests.model.test_verdicts import A, kept, portal, two_subjects, under
from tests.sites import FILLER, page, prose, solar
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.profile import Texts
from topic_crawler.model.spec import TopicSpec, example, profile_of

B = "http://b.test"
SOLAR = TopicSpec(["solar", "photovoltaic", "inverter"])
CANCER = TopicSpec(["cancer", "tumour", "chemotherapy", "patient", "therapy"])


def test_no_page_is_kept_where_the_topic_is_absent_and_the_summary_says_so(site, crawler):
    in_passing = page("Soup", f"Be patient with it. {prose('cooking', 'soup')}")
    site.pages = portal(two_subjects(20) | {f"{A}/soup": in_passing})
    assert "No page fits the topic" in crawler.run(keywords=",".join(CANCER.keywords))
    assert crawler.fed() == [] and crawler.status()["outlook"] == "no page fits"


def test_posts_that_are_all_on_topic_are_kept_though_month_pages_quote_them(replay):
    def month(number):
        quoted = (
            f'<article><h2><a href="/sun/{n}">Solar {n} and what came of it</a></h2>'
            f"<p>{prose('solar', n)[:300]}</p></article>"
            for n in range(4 * number, 4 * number + 4)
        )
        return f"<title>Month {number}</title>{''.join(quoted)}"

    pages = {f"{A}/": page("Archive", links=[(f"/2024/0{n}/", f"Month {n}") for n in range(3)])}
    pages |= {f"{A}/2024/0{n}/": month(n) for n in range(3)}
    pages |= {f"{A}/sun/{n}": solar(n) for n in range(12)}
    assert kept(replay(pages, given=SOLAR)[0]) == under("sun", 12)


def test_rich_site_does_not_raise_the_bar_for_another(replay, tmp_path):
    def modest(number):
        return page(f"Roof {number}", prose("solar", number, 50) + prose("cooking", number, 30))

    poor = portal(two_subjects() | {f"{A}/sun/{n}": modest(n) for n in range(6)})
    dense = "Solar photovoltaic inverter. " * 5
    rich = {f"{B}/{n}": page("Solar", dense + prose("solar", f"b{n}")) for n in range(40)}
    rich[f"{B}/"] = page("Solar weekly", links=list(rich))
    alone = kept(replay(poor, given=SOLAR, location=tmp_path / "alone")[0])
    beside = kept(replay(poor | rich, [f"{A}/", f"{B}/"], SOLAR)[0])
    assert alone == {url for url in beside if not url.startswith(B)} == under("sun")


def test_part_of_a_keyword_is_not_the_keyword(replay):
    def notice(title, lines, number):
        words = "校园 学生 老师 图书馆 食堂 宿舍 操场 教室 实验室 春天 同学 学院 服务 安排".split()
        rest = "，".join(random.Random(number).choices(words, k=50))
        return page(f"{title}{number}", f"{lines}。{rest}。")

    lecture = "讲座时间：周三下午。讲座地点：第一教室。主讲人：张教授。欢迎参加本次讲座"
    outage = "停水时间：周三下午。停水地点：第一宿舍。具体时间和地点如有变动，另行通知时间地点"
    pages = {f"{A}/talk/{n}": notice("学术讲座", lecture, n) for n in range(3)}
    pages |= {f"{A}/water/{n}": notice("停水通知", outage, 10 + n) for n in range(12)}
    topic = TopicSpec(["讲座", "主讲人", "讲座时间", "讲座地点"])
    assert kept(replay(portal(pages), given=topic)[0]) == under("talk", 3)


@pytest.fixture
def manual():
    """Only its name says that all of it is about Zephyr."""
    chapters = {
        f"{A}/{kind}/{n}": page(f"{kind} {n} - Zephyr manual", prose(subject, n))
        for kind, subject in (("sun", "solar"), ("food", "cooking"))
        for n in range(8)
    }
    links = [(url, f"Chapter {n} of this manual") for n, url in enumerate(chapters)]
    return {f"{A}/": page("Zephyr manual", "All about Zephyr.", links)} | chapters


def test_site_that_the_topic_names_is_kept_though_its_pages_do_not_say_so(replay, manual):
    location, _ = replay(manual, given=TopicSpec(["Zephyr"]))
    assert kept(location) - {"/"} == under("sun", 8) | under("food", 8)


def test_where_other_words_name_a_part_of_that_site_the_part_is_meant(replay, manual):
    location, _ = replay(manual, given=TopicSpec(["Zephyr", *SOLAR.keywords]))
    assert kept(location) - {"/"} == under("sun", 8)


def test_required_word_must_be_in_a_kept_page_and_one_of_several_is_enough(replay, cli):
    names = ["perovskites", "thin-film", "film, thin", "", "", ""]
    pages = {
        f"{A}/sun/{n}": page(f"Solar {n}", f"{prose('solar', n)} {name}")
        for n, name in enumerate(names)
    }
    topic = TopicSpec([*SOLAR.keywords, "+perovskite", "+thin film"])
    location, _ = replay(portal(two_subjects() | pages), given=topic)
    assert kept(location) == under("sun", 2)
    cli("topic", location, "--keywords", ",".join(SOLAR.keywords))
    assert kept(location) == under("sun")


def test_lists_do_not_count_as_on_topic(replay, cli):
    lists = {
        f"{A}/tag/{n}": page(
            "Solar",
            links=[(f"/sun/{m}", f"Solar inverter number {m} on test") for m in range(n, 9)],
        )
        for n in range(3)
    }
    location, _ = replay(portal(two_subjects(9) | lists), given=SOLAR)
    status = json.loads(cli("status", location, "--json").out)
    assert status["on_topic"] == len(kept(location)) == 9


def test_topic_line_has_words_of_the_topic_and_no_scraps(replay, cli):
    pages = {
        f"{A}/sun/{n}": page(f"{FILLER[n]} solar", prose("solar", n) + " gr item 埃" * 9)
        for n in range(6)
    }
    location, _ = replay(portal(two_subjects() | pages), given=SOLAR)
    words = cli("topic", location).out.partition("Strongest words: ")[2].strip().split(", ")
    assert {"solar", "photovoltaic"} <= set(words) and not {"gr", "item", "埃"} & set(words)


@pytest.mark.parametrize("topic", [TopicSpec(["vitamin D"]), TopicSpec(["维生素D", "vitamin D"])])
def test_a_lone_capital_is_part_of_a_keyword(topic):
    texts = [example("", f"Vitamin {letter} is good for you", Segmenter()) for letter in "DC"]
    query = topic.training_texts(Segmenter()).query
    assert list(query.mentions(Texts(list(map(profile_of, texts)))).any(axis=1)) == [True, False]


def test_a_capital_before_a_hyphen_may_be_written_small():
    query = TopicSpec(["E-commerce"]).training_texts(Segmenter()).query
    assert query.mentions(Texts([profile_of(example("", "On e-commerce", Segmenter()))])).all()


def test_a_side_of_the_subject_weighs_less_than_the_subject():
    query = TopicSpec(about="Horses and their metabolism").training_texts(Segmenter()).query
    assert query.weights[0] > 2 * query.weights[1]
