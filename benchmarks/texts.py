"""Pages with a labelled main text, headline, date or kind, and how an extraction of one is scored.

A folder of texts holds sets with `pages.tar.xz` and `truth.json.gz`. The folder of articles has
`ground-truth.json` and `html/`.
"""

import gzip
import json
import re
import tarfile
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from topic_crawler import urls
from topic_crawler.extraction.titles import letters
from topic_crawler.terminal import table

SETS = ("wcxb-dev", "zh69", "dates")
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")


@dataclass
class Labelled:
    source: str
    site: str
    url: str
    body: bytes
    text: str | None = None
    title: str | None = None
    published: str | None = None
    is_list: bool | None = None

    def fold(self, count):
        return zlib.crc32(self.site.encode()) % count


def _site(url):
    labels = urls.hostname(urls.host(url)).split(".")
    return ".".join(labels[-3 if len(labels[-1]) == 2 and len(labels[-2]) <= 3 else -2 :])


def read_set(folder: Path):
    truths = json.loads(gzip.decompress((folder / "truth.json.gz").read_bytes()))
    with tarfile.open(folder / "pages.tar.xz", "r|xz") as archive:
        for entry in archive:
            truth, body = (
                truths[entry.name.removesuffix(".html")],
                archive.extractfile(entry).read(),
            )
            url = urls.resolve(truth.get("url") or "")
            # With no URL, the domain that the page names most often stands for its site.
            named = Counter(re.findall(rb"https?://(?:[\w-]+\.)+[a-z]+(?=/)", body)).most_common(1)
            site = _site(url or (named[0][0].decode() if named else f"http://{entry.name}"))
            is_list = truth["type"] in ("listing", "collection") if "type" in truth else None
            labels = (truth.get(name) for name in ("text", "title", "published"))
            yield Labelled(folder.name, site, url or "https://example.org/", body, *labels, is_list)


def read_articles(folder: Path):
    for name, row in json.loads((folder / "ground-truth.json").read_text("utf-8")).items():
        body = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes())
        yield Labelled("articles", _site(row["url"]), row["url"], body, row["articleBody"])


def read_all(texts, articles):
    pages = [page for name in SETS for page in read_set(Path(texts, name))]
    return pages + list(read_articles(Path(articles)))


def words(text):
    return _WORD.findall(text.lower())


def shingles(text):
    found = re.findall(r"\w+", text)
    return [tuple(found[i : i + 4]) for i in range(max(1, len(found) - 3))]


def f1(found, truth):
    found, truth = Counter(found), Counter(truth)
    return 2 * (found & truth).total() / (found.total() + truth.total()) if found or truth else 1.0


def scores(page: Labelled, found):
    """F1 is over shingles of four words for the articles, and over bags of words for the others."""
    by_source = {}
    if page.text is not None:
        cut = shingles if page.source == "articles" else words
        by_source["F1"] = f1(cut(found.text), cut(page.text))
    if page.title is not None:
        by_source["title"] = letters(found.title) == letters(page.title)
    if page.published:
        by_source["date"] = found.published == page.published
        by_source["wrong date"] = found.published not in (None, page.published)
    if page.is_list is not None and (page.is_list or found.kind == "list"):
        by_source["lists"] = page.is_list and found.kind == "list"
    return by_source


def summary(scored):
    """A table of means, from pairs of a set's name and a page's scores."""
    values = defaultdict(lambda: defaultdict(list))
    for source, figures in scored:
        for name, value in figures.items():
            values[source][name].append(value)
    names, rows = ("F1", "title", "date", "wrong date", "lists", "ms"), []
    for source, figures in values.items():
        means = {name: fmean(column) for name, column in figures.items()}
        if "lists" in means:  # from the Jaccard index to F1
            means["lists"] = 2 * means["lists"] / (1 + means["lists"])
        rows.append([source, *(f"{means[name]:.3f}" if name in means else "" for name in names)])
    return table(("set", *names), rows)
