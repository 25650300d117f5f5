import json
import re
import subprocess
import sys
from dataclasses import fields

import pytest

from tests.running import ROOT, environment, json_lines
from tests.sites import prose, solar
from topic_crawler.app.cli.options import build_parser
from topic_crawler.arguments import Arguments
from topic_crawler.reasons import Reason


@pytest.mark.slow
def test_demo_crawls_searches_and_says_what_next(tmp_path):
    command = [sys.executable, "-m", "topic_crawler", "demo"]
    shown = subprocess.run(
        command, cwd=tmp_path, env=environment(), capture_output=True, encoding="utf-8", check=True
    ).stdout
    wanted = (
        "The school's solar roof",
        "copy of http://news.test/",
        "[太阳能]",
        "topic-crawler serve crawls/demo",
    )
    assert [words for words in wanted if words not in shown] == []
    assert "bread" not in shown


def test_help_loads_nothing_heavy():
    script = "import sys; from topic_crawler.app.cli import main; main([]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "demo" in loaded
    assert not {"numpy", "scrapy", "rich"} & set(loaded)


def test_trained_model_scores_files_and_urls_and_steers_a_crawl(cli, tmp_path, site, crawler):
    for subject in ("solar", "cooking"):
        (tmp_path / subject).mkdir()
        for number in range(6):
            (tmp_path / subject / f"{number}.txt").write_text(prose(subject, number))
    model = tmp_path / "model.json"
    printed = cli(
        "train", "--positives", tmp_path / "solar", "--negatives", tmp_path / "cooking", "-o", model
    ).out
    assert "precision 1.00, recall 1.00" in printed
    assert re.search(r"Strongest words: .*(solar|photovoltaic|inverter|kilowatt)", printed)

    site.pages = {f"{site.address}/": solar(99), "http://a.test/": prose("cooking", 9)}
    verdict = json.loads(cli("score", site.address, "--model", model, "--json").out)
    assert (verdict["relevant"], verdict["dewey"]) == (True, "621")
    assert "off topic" in cli("score", tmp_path / "cooking/0.txt", "--model", model).out
    crawler.run(model=model)
    assert crawler.fed() == []

    model.write_text(model.read_text().replace('"version": 2', '"version": 3'))
    assert "newer" in cli("score", site.address, "--model", model, code=1).err


def test_topic_can_be_a_dewey_class_or_a_crawl(cli, tmp_path, demo_crawl):
    (tmp_path / "a.txt").write_text(
        "The bird lines its nest with feathers, and this songbird has bright plumage."
    )
    assert "(on topic" in cli("score", tmp_path / "a.txt", "--dewey", "598").out
    assert "(off topic" in cli("score", tmp_path / "a.txt", "--crawl", demo_crawl).out
    assert "(on topic" in cli("score", "solar.test/cells", "--crawl", demo_crawl).out


def test_dedup_reads_files_and_records_and_changes_nothing(cli, tmp_path):
    texts = [prose("solar", 1), prose("cooking", 1), f"Reposted. {prose('solar', 1)}"]
    lines = [
        json.dumps({"url": f"u{n}", "text": text, "published": f"2019-10-0{9 - n}"})
        for n, text in enumerate(texts)
    ]
    records = tmp_path / "texts.jsonl"
    records.write_text(saved := "\n".join([lines[0], "{broken", "[]", *lines[1:]]), "utf-8-sig")
    printed = cli("dedup", records, "--json", "--keep", "original")
    assert json_lines(printed.out) == [{"keep": ["u2"], "duplicates": ["u0"]}]
    assert "lines 2, 3 of" in printed.err
    assert records.read_text("utf-8-sig") == saved

    (folder := tmp_path / "texts").mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text)
    assert cli("dedup", folder, "--own-lexicon").out.split() == [
        "keep",
        str(folder / "0.txt"),
        "copy",
        str(folder / "2.txt"),
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["status", "nowhere"], "no crawl in nowhere"),
        (["crawl", "--max-page", "3"], "did you mean '--max-pages'"),
        (["export", "x", "--format", "xls"], "invalid choice"),
        (["export", "x", "--since", "soon"], "not a time"),
        (["evaluate", "--strategies", "hybird"], "did you mean 'hybrid'"),
        (["evaluate", ROOT / "LICENSE"], "WARC"),
        (["train"], "Say what the topic is"),
        (["status", "mysql://me:hush@db.test/x"], "starts with postgresql://"),
    ],
)
def test_mistakes_get_one_sentence(cli, words, cause):
    assert cause in cli(*words, code=1).err


def test_reference_names_every_argument_command_option_and_reason():
    docs = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
    arguments = {entry.name for entry in fields(Arguments)}
    commands = build_parser()._subparsers._group_actions[0].choices
    options = {option for command in commands.values() for option in command._option_string_actions}
    options = {o for o in options if o[2:].replace("-", "_") not in arguments} - {"-h", "--help"}
    assert [
        name for name in (*arguments, *commands, *options, *Reason) if f"`{name}" not in docs
    ] == []
