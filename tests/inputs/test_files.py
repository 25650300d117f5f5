import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.running import ROOT
from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.job import read_job
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.inputs.seeds import parse_urls, read_urls
from topic_crawler.inputs.texts import read_records

SEEDS = ["http://a.test/x,y", "http://b.test/"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_good_seeds_load_and_bad_lines_are_listed_together(tmp_path, encoding, newline):
    lines = [
        "# 我的种子",
        "",
        " http://a.test/x,y ",
        "junk line",
        "b.test  # no scheme",
        "mailto:me",
    ]
    path, said = tmp_path / "seeds.txt", []
    path.write_bytes(saved := newline.join(lines).encode(encoding))
    assert read_urls([str(path)], "seed", said.append) == SEEDS
    assert said == [f"Skipped lines 4, 6 of {path}: not an http or https URL."]
    assert path.read_bytes() == saved


@pytest.mark.parametrize("name", ["seeds.csv", "seeds.txt"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_gbk_table_with_a_title_and_a_header(tmp_path, name, delimiter):
    text = '光伏网站列表\n名称|网址|备注\n甲|"http://a.test/x,y"|好\n乙|b.test|\n'.replace(
        "|", delimiter
    )
    (tmp_path / name).write_bytes(text.encode("gbk"))
    assert read_urls([str(tmp_path / name)], "seed", pytest.fail) == SEEDS


@pytest.mark.parametrize("between", [",", ", ", "，", " ", ";"])
def test_comma_inside_a_seed_is_not_a_separator(between):
    assert read_urls([between.join([SEEDS[0], "b.test"])], "seed", pytest.fail) == SEEDS


@given(st.text() | st.text('htp:/ab.,;"\t\n#'), st.booleans())
def test_any_text_gives_only_valid_urls(text, tabular):
    found, bad = parse_urls(text, tabular)
    assert all(urls.resolve(url) == url for url in found)
    assert all(1 <= number <= text.count("\n") + 1 for number in bad)


def test_keywords_may_be_parted_the_chinese_way():
    assert Arguments.read({"keywords": "光伏，solar power、电池; x"}).keywords == (
        "光伏",
        "solar power",
        "电池",
        "x",
    )


def test_bad_examples_are_named_and_skipped(tmp_path):
    files = {
        "empty.txt": b"",
        "gbk.txt": "太阳能电池发电".encode("gbk"),
        "a.png": b"\x89PNG",
        "b.html": b"<p>Solar panels",
    }
    for name, body in files.items():
        (tmp_path / name).write_bytes(body)
    said = []
    positives = read_job({"positives": str(tmp_path)}, said.append).topic.positives
    assert [words["text"] for words in positives] == ["solar panels", "太阳能 电池 发电"]
    assert len(said) == 1 and "a.png, empty.txt" in said[0]


def test_topic_file_paths_are_its_own_and_arguments_override_it(tmp_path):
    (tmp_path / "seeds.txt").write_text("b.test")
    (tmp_path / "t.toml").write_text(
        'seeds = "seeds.txt"\nmax-pages = 5\ndelay = 3\nkeywords = ["光伏"]', "utf-16"
    )
    request = read_job({"topic": str(tmp_path / "t.toml"), "delay": "2"}, pytest.fail)
    assert (request.seeds, request.arguments.max_pages, request.arguments.delay) == (
        SEEDS[1:],
        5,
        2,
    )
    (tmp_path / "t.toml").write_text('keywrds = ["x"]')
    with pytest.raises(CrawlError, match="did you mean 'keywords'"):
        read_job({"topic": str(tmp_path / "t.toml")}, pytest.fail)


@pytest.mark.parametrize("name", ["solar", "hangtian"])
def test_example_topics_load(name):
    request = read_job({"topic": str(ROOT / "config" / f"{name}.toml")}, pytest.fail)
    assert request.seeds and request.topic.keywords


@pytest.mark.parametrize(
    "bad",
    [
        {"max_pages": "-1"},
        {"delay": "nan"},
        {"allow": "("},
        {"dewey": "birds"},
        {"selector": "a[["},
        {"headers": "x"},
    ],
)
def test_unusable_values_are_refused(bad):
    with pytest.raises(CrawlError):
        read_job(bad, pytest.fail)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("url\tlabels\nhttp://a.test/\t鸟/海鸟|其他\nhttp://b.test/\t鸟巢\n", "鸟"),
        (
            "sep=;\nMy marks;;\nURL;Title;Relevant\n"
            "http://a.test/;One, two;TRUE\n;;\nb.test;Three;FALSE\n",
            None,
        ),
        ("1,http://a.test/\n0,http://b.test/\n", None),
    ],
)
def test_labels_as_excel_saves_them(tmp_path, text, label):
    (tmp_path / "labels.csv").write_text(text, "utf-16", newline="\r\n")
    assert verdicts(read_labels(tmp_path / "labels.csv", pytest.fail), label) == {
        "a.test/": True,
        "b.test/": False,
    }


def test_labels_as_a_spreadsheet_formats_numbers_are_understood():
    labels = {"a": ["1.00"], "b": ["0,0"], "c": ["1E+00"], "d": ["０"]}
    assert verdicts(labels, None) == {"a": True, "b": False, "c": True, "d": False}


WANTED = [
    "http://a.test/wiki/Bee_(insect)",
    "http://b.test/?id=7&p=2",
    "http://c.test/wiki/%E8%9C%9C",
]


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE NETSCAPE-Bookmark-file-1><DT><A HREF="{}" ICON_URI="http://x.test/i">A</A>'
        '<DT><A HREF="{}">B</A><A HREF="place:recent">R</A><A HREF="http://c.test/wiki/蜜">C</A>',
        "# Bees\n\n- [One, two]({}), and <{}>.\n\n| a | b |\n| [c](http://c.test/wiki/蜜 'T') | d |",
        "先看{}。再看（{}）和http://c.test/wiki/蜜，就够了",
    ],
    ids=["bookmarks", "markdown", "prose"],
)
def test_seeds_as_people_keep_them(tmp_path, text):
    (tmp_path / "seeds").write_text(text.format(*WANTED), "utf-8")
    assert read_urls([str(tmp_path / "seeds")], "seed", print) == WANTED


def test_seeds_and_labels_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Name", "URL", "Relevant"],
        [None, None, "1 or 0"],
        ["A", WANTED[0], 1],
        ["B", WANTED[1], False],
    ):
        book.active.append(row)
    book.save(path := tmp_path / "list.xlsx")
    assert read_urls([str(path)], "seed", pytest.fail) == WANTED[:2]
    assert list(verdicts(read_labels(path, pytest.fail), None).values()) == [True, False]


def test_one_strange_label_is_named_by_its_line(tmp_path):
    (path := tmp_path / "labels.csv").write_text("url,label\na.test,1\nb.test,N/A\nc.test,0")
    with pytest.raises(CrawlError, match="'N/A' on line 3"):
        verdicts(read_labels(path, pytest.fail), None)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["15/03/2024", "04/05/2024"], ["2024-03-15", "2024-05-04"]),
        (["03/15/2024", "04/05/2024"], ["2024-03-15", "2024-04-05"]),
        (["04.05.2024", "04/05/2024"], ["2024-05-04", None]),
    ],
)
def test_dates_of_records_are_read_or_named_by_line(tmp_path, written, read):
    (path := tmp_path / "x.jsonl").write_text(
        "\n".join(json.dumps({"text": "x", "published": content}) for content in written)
    )
    said = []
    assert [page.published for page in read_records(path, said.append)] == read
    assert ["line 2" in sentence for sentence in said] == [True] * read.count(None)


def test_a_table_a_row_with_no_label_and_a_path_in_a_domain_are_each_named(tmp_path):
    (tmp_path / "topic.toml").write_text('seeds = "a.test"\n[[topic]]\nkeywords = "solar"')
    with pytest.raises(CrawlError, match="a table 'topic'"):
        read_job({"topic": tmp_path / "topic.toml"}, print)
    said = []
    (tmp_path / "labels.csv").write_text("http://a.test/1,1\nhttp://a.test/2,\nhttp://a.test/3,0")
    read_labels(tmp_path / "labels.csv", said.append)
    read_job({"allowed_domains": "https://a.test/, b.test/news/"}, said.append)
    assert len(said) == 2 and "No label on line 2" in said[0]
    assert "b.test/news/" in said[1] and "give allow" in said[1]
