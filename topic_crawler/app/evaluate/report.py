"""An evaluation as a terminal table, CSV, JSON and one self-contained HTML page."""

import json
from dataclasses import asdict, astuple, dataclass, field
from html import escape
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path
from typing import Any

from topic_crawler.app.evaluate.chart import Chart, font_for
from topic_crawler.app.evaluate.measuring import Result, differences
from topic_crawler.extraction.language.characters import HAN_RUN
from topic_crawler.inputs.files import Warn
from topic_crawler.outputs import replacing, write_csv

_COUNTS = ("pages", "on_topic_hosts", "seconds")
_BY_CLASSIFIER = ("harvest", "on_topic_hosts")
_HEADINGS = {
    "classifier_precision": "clf precision",
    "classifier_recall": "clf recall",
    "classifier_f1": "clf F1",
    "kept_precision": "kept P",
    "kept_recall": "kept R",
    "kept_f1": "kept F1",
    "on_topic_hosts": "hosts",
}
_CHART_WORDS = {
    "en": {
        "precision": "Precision (harvest rate)",
        "recall": "Recall",
        "simulated_recall": "Simulated recall",
        "pages": "Pages fetched",
        "percent": "Pages fetched, in percent of R",
    },
    "zh": {
        "precision": "查准率（收获率）",
        "recall": "查全率",
        "simulated_recall": "模拟查全率",
        "pages": "已抓取的页面数",
        "percent": "已抓取的页面数（占 R 的百分比）",
    },
}
_IN_CHINESE = {
    "bfs": "广度优先",
    "pagerank": "PageRank",
    "best-first": "最佳优先",
    "shark": "Shark-Search",
    "bayes": "朴素贝叶斯",
    "bayes-hits": "贝叶斯 + HITS",
    "hybrid": "混合策略",
}
_STYLE = """
body { font: 15px/1.5 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
  color: #1f2937; background: #fff; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .7rem; text-align: right; border-bottom: 1px solid #e5e7eb;
  white-space: nowrap }
th:first-child, td:first-child { text-align: left } svg { margin-top: 1.5rem; max-width: 100%;
  height: auto }
"""


def _name_in(lang: str, name: str) -> str:
    strategy, *without = name.split(" without ")
    return "，去掉 ".join([_IN_CHINESE.get(strategy, strategy), *without]) if lang == "zh" else name


def _html_table(header: list[str], rows: list[list[str]]) -> str:
    lines = [
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in [("th", header), *(("td", row) for row in rows)]
    ]
    return f"<div><table><tr>{'<tr>'.join(lines)}</table></div>"


@dataclass
class Report:
    """An experiment's results, as tables and files."""

    topic: str
    budget: int
    repeats: int
    labelled: bool
    notes: list[str]
    results: list[Result]
    provenance: dict[str, Any]
    # If there are tasks, each run of a result is one of them, and pages count in hundredths of R.
    tasks: list[str] = field(default_factory=list)

    def _rests_on_classifier(self, figure: str) -> bool:
        return not self.labelled and figure in _BY_CLASSIFIER

    def table(self) -> tuple[list[str], list[list[str]]]:
        names = list(self.results[0].figures)

        def cell(result: Result, name: str) -> str:
            digits = (1 if result.intervals else 0) if name in _COUNTS else 3
            interval = (
                f" ±{result.intervals[name]:.{digits}f}" if result.intervals.get(name) else ""
            )
            return f"{result.figures[name]:.{digits}f}{interval}"

        header = [
            _HEADINGS.get(n, n.replace("_", " ")) + "*" * self._rests_on_classifier(n)
            for n in names
        ]
        return ["strategy", *header], [[r.name, *(cell(r, n) for n in names)] for r in self.results]

    def differences_table(self) -> tuple[list[str], list[list[str]]]:
        """Only those in harvest between the best strategy and each other; the files have all."""
        best = max(self.results, key=lambda result: result.figures["harvest"]).name
        rows = []
        for difference in differences(self.results):
            if difference.figure == "harvest" and best in (difference.strategy, difference.against):
                sign, other = (
                    (1, difference.against)
                    if difference.strategy == best
                    else (-1, difference.strategy)
                )
                low, high = sorted((sign * difference.low, sign * difference.high))
                rows.append(
                    [other, *(f"{value:+.3f}" for value in (sign * difference.mean, low, high))]
                )
        return [f"harvest of {best}, less that of", "mean", "95% from", "to"], rows

    def tasks_table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [task, result.name, *(f"{series[place]:.3f}" for series in result.runs.values())]
            for place, task in enumerate(self.tasks)
            for result in self.results
        ]
        return ["task", *self.table()[0]], rows

    def _charts(self, lang: str) -> dict[str, Chart]:
        """By the name of its files."""
        first, words = self.results[0], _CHART_WORDS[lang]
        drawn = {
            "precision": words["precision"] + "*" * (not self.labelled),
            "recall": words["recall" if self.labelled else "simulated_recall"],
            "simulated_recall": words["simulated_recall"],
        }
        across = words["percent" if self.tasks else "pages"]
        return {
            curve: Chart(
                upward,
                across,
                {_name_in(lang, result.name): getattr(result, curve) for result in self.results},
                self.budget,
            )
            for curve, upward in drawn.items()
            if getattr(first, curve)
        }

    def _draw(self, folder: Path, lang: str, warn: Warn) -> list[str]:
        """Returns each chart as an SVG element."""
        charts, elements = self._charts(lang), []
        words = "".join(chart.words for chart in charts.values())
        has_a_font = not HAN_RUN.search(words) or font_for(words)
        if not has_a_font:
            warn("The charts are SVG alone: for PDF and PNG, install a Chinese font.")
        for name, chart in charts.items():
            for ending in ("svg", "pdf", "png") if has_a_font else ("svg",):
                with replacing(folder / f"{name}.{ending}") as file:
                    file.write(drawing := chart.drawn(ending))
                if ending == "svg":
                    elements.append(drawing[drawing.index(b"<svg") :].decode())
        return elements

    def remarks(self) -> list[str]:
        if self.tasks:
            return self.notes
        remarks = [
            f"Each crawl had {self.budget:,} pages after its seeds. "
            "Hosts are those with an on-topic page."
        ]
        if self.labelled:
            remarks.append(
                "clf is the crawler's classifier against the labels, on the pages fetched; kept is "
                "its collection, which also leaves out duplicates and lists."
            )
        else:
            remarks.append("* By the crawler's own classifier, as there are no labels.")
        if self.repeats > 1:
            remarks.append(f"± is the 95% confidence interval over {self.repeats} repeats.")
        if len(self.results) > 1 and all(result.exhausts_the_web for result in self.results):
            remarks.append(
                "The comparison is void: every crawl fetched all that it could reach, so only the "
                "curves can differ. Give a smaller --budget."
            )
        return remarks + self.notes

    def _html(self, charts: list[str]) -> str:
        tables = [
            _html_table(*table)
            for table in (self.table(), self.differences_table(), self.tasks_table())
            if table[1]
        ]
        made_by = escape(json.dumps(self.provenance, ensure_ascii=False, indent=2))
        title = escape(f"Crawl strategies compared: {self.topic}")
        return (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>"
            f"{'<br>'.join(tables)}"
            f"<p>{'<br>'.join(map(escape, self.remarks()))}</p>"
            f"{''.join(charts)}"
            f"<h2>To repeat it</h2><div><pre>{made_by}</pre></div></html>\n"
        )

    def write(self, folder: Path, lang: str, warn: Warn) -> None:
        """`lang` is that of the charts."""
        first = self.results[0]
        names = [n + "_by_classifier" * self._rests_on_classifier(n) for n in first.figures]
        with replacing(folder / "results.csv") as file:
            rows = ([r.name, *r.figures.values(), *r.intervals.values()] for r in self.results)
            write_csv(
                file, ["strategy", *names, *(f"{n}_ci95" for n in names if first.intervals)], rows
            )
        with replacing(folder / "curves.csv") as file:
            curves = ["precision", "recall", *["simulated_recall"] * bool(first.simulated_recall)]
            points = (
                [r.name, page, *point]
                for r in self.results
                for page, point in enumerate(zip_longest(*attrgetter(*curves)(r)), 1)
            )
            columns = curves if self.labelled else ["precision_by_classifier", "simulated_recall"]
            write_csv(
                file, ["strategy", "percent_of_r" if self.tasks else "pages", *columns], points
            )
        if self.tasks:
            with replacing(folder / "tasks.csv") as file:
                write_csv(file, ["task", "strategy", *names], self.tasks_table()[1])
        gaps = differences(self.results)
        with replacing(folder / "differences.csv") as file:
            write_csv(
                file,
                ["strategy", "against", "figure", "mean", "ci95_low", "ci95_high"],
                map(astuple, gaps),
            )
        with replacing(folder / "results.json") as file:
            shown = [name for name in first.figures if self._rests_on_classifier(name)]
            file.write(
                json.dumps(
                    {
                        "version": 1,
                        "by_classifier": shown,
                        **asdict(self),
                        "differences": list(map(asdict, gaps)),
                    },
                    ensure_ascii=False,
                ).encode()
            )
        with replacing(folder / "report.html") as file:
            file.write(self._html(self._draw(folder, lang, warn)).encode())
