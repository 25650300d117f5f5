import csv
import gzip
import hashlib
import json
import lzma
from importlib.metadata import version

import pytest

from tests.conftest import need
from tests.sites import solar, tree
from topic_crawler.app import demo
from topic_crawler.app.evaluate.chart import font_for
from topic_crawler.app.evaluate.tasks import read_tasks
from topic_crawler.extraction.language.vocabulary import model_file


class LastFound:
    def score(self, links):
        return links["found"] / 1000


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(*words):
        printed = cli("evaluate", *words, "--report", tmp_path / "report").out
        report = json.loads((tmp_path / "report/results.json").read_text("utf-8"))
        return printed, {result["name"]: result for result in report["results"]}

    return run


@pytest.mark.slow
def test_on_the_demo_web_hybrid_beats_breadth_first_and_results_repeat(evaluate, tmp_path):
    _, results = evaluate()
    assert list(results) == [
        "bfs",
        "pagerank",
        "best-first",
        "shark",
        "bayes",
        "bayes-hits",
        "hybrid",
    ]
    hybrid, plain = results["hybrid"]["figures"], results["bfs"]["figures"]
    assert hybrid["harvest"] >= 0.8 > plain["harvest"]
    assert hybrid["classifier_f1"] >= 0.9
    html = (tmp_path / "report/report.html").read_text("utf-8")
    assert (
        "光伏" in html
        and html.count(">bayes-hits</text>") == html.count("<svg") == 2
        and "src=" not in html
    )
    assert evaluate()[1] == results


def test_repeats_give_intervals_and_signals_and_strategies_can_be_chosen(evaluate):
    strategy = f"{__name__}.LastFound"
    printed, results = evaluate(
        "--strategies", strategy, "--without", "anchor", "--repeats", "3", "--budget", "12"
    )
    assert list(results) == [strategy, "hybrid without anchor"]
    assert results[strategy]["intervals"]["harvest"] > 0
    assert "±" in printed


class ByWords:
    def score(self, links):
        wording = zip(links.anchors, links.contexts, links.page_texts, strict=True)
        return [
            (anchor, context, text[:4]) == ("two", "Then go soon", "Then")
            for anchor, context, text in wording
        ]


def test_own_strategy_gets_the_anchor_its_context_and_the_pages_text(replay):
    pages = {
        "http://a.test/": solar(0, ["/hub"]),
        "http://a.test/hub": "<p>Then see <a href=/1>two</a> now.<p>Then go <a href=/2>two</a> soon",
    }
    assert replay(pages, strategy=f"{__name__}.ByWords")[1][2:] == [
        "http://a.test/2",
        "http://a.test/1",
    ]


def test_pagerank_fetches_first_what_most_pages_link_to(replay):
    pages = {f"http://a.test/s{n}": solar(n, [f"/own{n}", "/popular"]) for n in range(3)}
    assert replay(pages, list(pages), strategy="pagerank")[1][3] == "http://a.test/popular"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_figures_on_a_warc_are_those_counted_by_hand(evaluate, replay, cli, tmp_path, pack):
    pages = tree(20)
    location, _ = replay(pages)
    cli("export", location, "--all", "-o", tmp_path / "web.warc.gz")
    (tmp_path / "web").write_bytes(pack(gzip.decompress((tmp_path / "web.warc.gz").read_bytes())))
    rows = [f"{url},{'太阳能' if 'Solar' in html else '做饭'}\n" for url, html in pages.items()]
    (tmp_path / "labels.csv").write_text("".join([*rows, "http://absent.test/,太阳能"]), "gbk")
    options = (
        "--labels",
        tmp_path / "labels.csv",
        "--label",
        "太阳能",
        "--seeds",
        "a.test",
        "--budget",
        "10",
    )
    printed, results = evaluate(tmp_path / "web", *options, "--strategies", "bfs")
    # Pages 1 to 10, of which 4 and 9 are recipes, and 15 on-topic pages besides the seed.
    assert results["bfs"]["figures"]["harvest"] == 0.8
    assert results["bfs"]["figures"]["recall"] == pytest.approx(8 / 15, abs=1e-4)
    assert "1 labelled URL that the web lacks" in printed


def test_earlier_crawl_without_labels_gives_simulated_recall_and_marks_its_own_figures(
    evaluate, replay
):
    location, _ = replay(tree(20))
    targets = "a.test/1,a.test/2,a.test/18,absent.test"
    printed, results = evaluate(
        location, "--targets", targets, "--budget", "5", "--strategies", "bfs"
    )
    assert results["bfs"]["figures"]["simulated_recall"] == 0.5
    assert "harvest*" in printed and "own classifier" in printed


class Longest:
    def score(self, links):
        return [min(1, len(url) / 100) for url in links.urls]


@pytest.fixture
def tasks(replay, tmp_path):
    pages = tree(40)
    replay(pages, location=tmp_path / "web", max_pages=0)
    labels = (f"{url}\t{'sun' if 'Solar' in html else 'food'}\n" for url, html in pages.items())
    (tmp_path / "web/labels.tsv").write_text("".join(labels))
    task = '[[task]]\nname = "{0}"\nweb = "web"\nlabel = "{0}"\nseeds = ["http://a.test/"]\nkeywords = ["{1}"]\n'
    (tmp_path / "tasks.toml").write_text(
        task.format("sun", "solar") + task.format("food", "garlic")
    )
    return tmp_path / "tasks.toml"


def test_tasks_give_one_table_with_intervals_and_say_what_made_them(tasks, cli, tmp_path):
    options = "--strategies", f"bfs,{__name__}.Longest", "--report", tmp_path / "report"
    printed = cli("evaluate", "--tasks", tasks, *options).out
    assert "±" in printed and "Longest" in printed
    results = (tmp_path / "report/results.json").read_text()
    for made_by in (hashlib.sha256(tasks.read_bytes()).hexdigest(), version("topic-crawler")):
        assert made_by in results
    rows = list(csv.DictReader((tmp_path / "report/tasks.csv").read_text("utf-8-sig").splitlines()))
    (food,) = [row for row in rows if (row["task"], row["strategy"]) == ("food", "bfs")]
    assert len(rows) == 4 and float(food["harvest"]) == 1 / 8  # of pages 1 to 8, only 4 is on food


def test_tasks_that_share_a_file_share_its_warning(tasks):
    labels, said = tasks.parent / "web/labels.tsv", []
    labels.write_text(f"{labels.read_text().rstrip()}\nhttp://a.test/unlabelled\t\n")
    assert len(read_tasks(tasks, None, [], {}, said.append)) == 2
    assert len(said) == 1 and "No label" in said[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("keywords", "keyword", "keywords"),
        ('"web"', '"wbe"', "does not exist"),
        ("[[", "[", "TOML"),
    ],
)
def test_a_faulty_task_is_one_sentence(tasks, cli, old, new, cause):
    tasks.write_text(tasks.read_text().replace(old, new))
    assert cause in cli("evaluate", "--tasks", tasks, code=1).err


def test_task_may_have_several_webs_and_labels_and_a_delay_costs_no_waiting(
    tasks, replay, cli, tmp_path
):
    pages = {f"http://b.test/{n or ''}": solar(f"b{n}", [f"/{n + 1}"]) for n in range(12)}
    replay(pages, ["http://b.test/"], location=tmp_path / "other")
    labels = (f"{url}\tpanels\n" for url in pages)
    (tmp_path / "other/labels.tsv").write_text("".join(labels))
    tasks.write_text(
        '[[task]]\nweb = ["web", "other"]\nlabel = ["sun", "panels"]\nkeywords = ["solar"]\n'
        'seeds = ["http://a.test/", "http://b.test/"]\n'
    )
    options = "--strategies", "bfs", "--delay", "600", "--report", tmp_path / "report"
    cli("evaluate", "--tasks", tasks, *options)
    (result,) = json.loads((tmp_path / "report/results.json").read_text())["results"]
    assert result["figures"]["recall"] == 1 and result["figures"]["worst_label"] > 0.8
    # The larger host has 40 pages, with a delay between each two.
    assert result["figures"]["seconds"] == pytest.approx(39 * 600, rel=0.1)


def test_a_task_takes_the_weights_that_were_fitted_without_its_web(tasks, cli, tmp_path):
    def kept_f1(*options):
        report = "--strategies", "hybrid", "--report", tmp_path / "report"
        cli("evaluate", "--tasks", tasks, *report, *options)
        (result,) = json.loads((tmp_path / "report/results.json").read_text())["results"]
        return result["figures"]["kept_f1"]

    (folder := tmp_path / "weights").mkdir()
    shipped = json.loads(model_file("weights.json").read_text())
    (folder / "other.json").write_text(json.dumps(shipped))
    assert "without web" in cli("evaluate", "--tasks", tasks, "--weights", folder, code=1).err
    never = {name: shipped[name] | {"bias": -99} for name in ("presence", "whole")}
    (folder / "other+web.json").write_text(json.dumps(shipped | never))
    assert kept_f1("--weights", folder) < 0.1 and kept_f1() > 0.8


def test_replay_finds_and_keeps_what_a_live_crawl_does(site, crawler, evaluate):
    articles = demo.articles()
    site.pages = {url: html for url, (html, _) in articles.items()}
    budget, wanted = 40, {url for url, (_, is_on) in articles.items() if is_on} - set(demo.SEEDS)
    crawler.run(
        seeds=",".join(demo.SEEDS),
        keywords=",".join(demo.KEYWORDS),
        max_pages=budget + len(demo.SEEDS),
    )
    found = wanted.intersection(site.fetched())
    kept = {row["url"] for row in crawler.fed()} - set(demo.SEEDS)
    replayed = evaluate("--strategies", "hybrid", "--budget", budget)[1]["hybrid"]["figures"]
    assert replayed["harvest"] == pytest.approx(len(found) / budget, abs=0.08)
    live_f1 = 2 * len(kept & found) / (len(kept) + len(found))
    assert replayed["kept_f1"] == pytest.approx(live_f1, abs=0.05)


def test_labels_with_targets_give_three_charts_and_an_exhausted_web_a_warning(
    evaluate, replay, tmp_path
):
    need(font_for("模拟查全率"), "a Chinese font")
    location, _ = replay(tree(12))
    (labels := tmp_path / "labels.csv").write_text("http://a.test/1,1\nhttp://a.test/2,1\n")
    options = location, "--labels", labels, "--targets", "a.test/2", "--strategies", "bfs,hybrid"
    printed, _ = evaluate(*options, "--budget", "50", "--chart-lang", "zh")
    report = tmp_path / "report"
    assert "comparison is void" in printed
    drawn = (report / "simulated_recall.svg").read_text("utf-8")
    assert "模拟查全率" in drawn and "广度优先" in drawn and "stroke-dasharray" in drawn
    assert (report / "recall.pdf").read_bytes().startswith(b"%PDF")
    assert (report / "precision.png").read_bytes().startswith(b"\x89PNG")
    assert "recall,simulated_recall" in (report / "curves.csv").read_text("utf-8")
    assert "void" not in evaluate(*options, "--budget", "3")[0]
