"""An evaluation as a terminal table, CSV, JSON and one self-contained HTML page."""

import json
from dataclasses import asdict, astuple, dataclass, field
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

from topic_crawler.evaluate.chart import chart
from topic_crawler.evaluate.measuring import Result, differences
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
_STYLE = """
body { font: 15px/1.5 system-ui, "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif;
  color: #1f2937; background: #fff; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .7rem; text-align: right; border-bottom: 1px solid #e5e7eb;
  white-space: nowrap }
th:first-child, td:first-child { text-align: left } svg { margin-top: 1.5rem; max-width: 46rem }
"""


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

    def _charts(self) -> dict[str, str]:
        titles = {
            "precision": "Precision (harvest rate)" + "*" * (not self.labelled),
            "recall": "Recall" if self.labelled else "Simulated recall",
        }
        return {
            curve: chart(
                title,
                "pages fetched, in percent of R" if self.tasks else "pages fetched",
                {r.name: getattr(r, curve) for r in self.results},
                self.budget,
            )
            for curve, title in titles.items()
            if getattr(self.results[0], curve)
        }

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
        return remarks + self.notes

    def _html(self) -> str:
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
            f"{''.join(self._charts().values())}"
            f"<h2>To repeat it</h2><div><pre>{made_by}</pre></div></html>\n"
        )

    def write(self, folder: Path) -> None:
        first = self.results[0]
        names = [n + "_by_classifier" * self._rests_on_classifier(n) for n in first.figures]
        with replacing(folder / "results.csv") as file:
            rows = ([r.name, *r.figures.values(), *r.intervals.values()] for r in self.results)
            write_csv(
                file, ["strategy", *names, *(f"{n}_ci95" for n in names if first.intervals)], rows
            )
        with replacing(folder / "curves.csv") as file:
            points = (
                [r.name, page, *point]
                for r in self.results
                for page, point in enumerate(zip_longest(r.precision, r.recall), 1)
            )
            columns = (
                ["precision", "recall"]
                if self.labelled
                else ["precision_by_classifier", "simulated_recall"]
            )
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
        for curve, drawing in self._charts().items():
            with replacing(folder / f"{curve}.svg") as file:
                file.write(drawing.encode())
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
            file.write(self._html().encode())
