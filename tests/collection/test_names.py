"""Names with slips in them, and terms in the other language."""

import pytest

from tests.running import owners_client
from tests.sites import page

ENGLISH = "This is a note on some work that we have done over the past few weeks. "
CHINESE = "这是一篇笔记，记录了我们最近的一些心得。"
TEXTS = {
    "tensorflow": ("TensorFlow and OpenCV", f"{ENGLISH}It has word2vec in it, and Windows10."),
    "flask": ("Flask", f"{ENGLISH}A small web framework."),
    "keras": ("Keras", f"{ENGLISH}A library of layers."),
    "sqlite": ("SQLite", f"{ENGLISH}A small database."),
    **{
        f"plain{n}": (f"Notes {n}", f"{ENGLISH}Flags {n} were split over {n} years, in order.")
        for n in range(4)
    },
    **{f"python{n}": (f"Python {n}", f"{ENGLISH}Python, lesson {n}.") for n in range(15)},
    "typo": ("Jottings", f"{ENGLISH}I like pyhton."),
    "decorator": ("Wrappers", f"{ENGLISH}A decorator wraps a neural network."),
    "malware": ("Threats", f"{ENGLISH}Malware is a net loss to neural health. Hmm."),
    "shell": ("The command line", f"{ENGLISH}Type it in a shell."),
    **{
        f"mention{n}": (f"Survey {n}", f"{ENGLISH}A hidden Markov model, a moving average, {n}.")
        for n in range(5)
    },
    "hmm": ("隐马尔可夫模型", f"{CHINESE}隐马尔可夫模型有三个问题。"),
    "average": ("计算移动平均线", f"{CHINESE}移动平均线可以看出趋势。"),
    "filtering": ("协同过滤", f"{CHINESE}协同过滤用于推荐。"),
    "rl": ("强化学习概述", f"{CHINESE}强化学习是机器学习的分支，要用到贝叶斯公式。"),
    "school": ("校园见闻", f"{CHINESE}化学系在学校的东边，那里有很多机器。"),
    "gloss": ("论文摘记", f"{CHINESE}作者改进了蚁群算法（ant colony optimization）。"),
    "ants": ("蚁群算法入门", f"{CHINESE}蚁群算法模仿觅食。"),
}


@pytest.fixture
def client(replay):
    pages = {f"http://a.test/{name}": page(*parts) for name, parts in TEXTS.items()}
    return owners_client(replay(pages, list(pages), threshold=0, lists=True, copies=99)[0])


@pytest.fixture
def ask(client):
    return lambda q, route="search": client.get(f"/api/{route}", query_string={"q": q}).json


def first_three(answer):
    return [hit["url"].rpartition("/")[2] for hit in answer["hits"][:3]]


def test_the_likeliest_reading_for_the_collection_wins_and_a_second_is_offered(ask):
    meant = {
        "TensorFlwo": "tensorflow",
        "word2vce": "word2vec",
        "PYHTON": "python",
        "OpenVC": "opencv",
        "Flaks": "flask",
        "kears": "keras",
        "sqlit": "sqlite",
        "强化学系": "强化学习",
        "強化學系": "強化學習",
        "贝叶思": "贝叶斯",
        "xietongguolv": "协同过滤",
        "Windows11": None,
        "化学系": None,
    }
    assert {q: ask(q)["corrected"] for q in meant} == meant
    assert ask("kears")["alternative"] == "years"


def test_a_term_finds_the_title_that_has_it_in_the_other_language(ask):
    wanted = {
        "hidden markov model": "hmm",
        "collaborative filtering": "filtering",
        "moving average": "average",
        "命令行": "shell",
    }
    assert {q: name for q, name in wanted.items() if name not in first_three(ask(q))} == {}
    assert ask("命令行")["translations"] == {"命令行": ["command line"]}
    assert ask("贝叶思")["translations"] == {}


def test_a_term_that_one_page_glosses_finds_the_others(ask):
    found = ask("ant colony optimization")
    assert found["translations"]["ant colony optimization"] == ["蚁群算法"]
    assert "ants" in first_three(found)


def test_notices_are_true_and_a_corrected_word_is_marked(ask, client):
    assert ask("decorator malware")["partial"] and not ask("moving average")["partial"]
    assert ask("pyhton")["off_topic"] == 0
    shown = client.get("/api/page?url=http://a.test/python1&q=pyhton").json["page"]["formatted"]
    assert {"tag": "mark", "children": ["Python"]} in shown[0]["children"]


def test_suggestions_are_phrases_of_pages_as_the_reader_writes_them(ask):
    wanted = {"机器学": ["机器学习"], "機器學": ["機器學習"], '"neural net': ['"neural network"']}
    assert {q: ask(q, "suggest")["suggestions"] for q in wanted} == wanted


def test_a_filter_works_or_says_why_not(ask):
    assert ask("lang:中文")["total"] == ask("lang:Chinese")["total"] == ask("lang:zh")["total"] > 0
    assert "not a language" in ask("lang:火星文")["error"]
    assert "not a kind" in ask("kind:blog")["error"]
    assert "backwards" in ask("after:2020 before:2019")["error"]
