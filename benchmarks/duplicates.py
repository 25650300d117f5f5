"""Near-duplicate detectors on real pages, with generated reposts and real hard negatives.

    uv run --group benchmarks python -m benchmarks.duplicates WEBS_FOLDER

Originals are pages with a title of their own and at least 600 bytes of main text. They come in
runs of neighbours by URL or title, so that articles in one template and sibling reference pages
meet. Half get a repost: the text in another template, with each of five edits made by the toss of a
coin. A detector sees every original and then every repost. It is right when it puts a repost in
its original's cluster, and wrong for any other merge. Pages of one web with the same text to the
letter count once. The last column is the recall of further reposts of the news articles, each with
its first line cut, or with words of its own text for a headline.
"""

import random
import re
import sys
import time
from dataclasses import replace
from html import escape
from pathlib import Path

import opencc
from datasketch import MinHash, MinHashLSH

from topic_crawler.app.evaluate.webs import open_web
from topic_crawler.dedup.detector import Document
from topic_crawler.dedup.finder import Clusters, choose, sketch_of
from topic_crawler.dedup.shingling import shingles
from topic_crawler.extraction.language.characters import HAN_RUN
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.media import parse
from topic_crawler.terminal import table

RUNS, RUN_LENGTH = 40, 20
SEGMENTER, TRADITIONAL = Segmenter(), opencc.OpenCC("s2t")
TEMPLATES = (
    "<title>{title} - Daily Digest</title><nav><a href=/>Home</a> <a href=/n>News</a></nav>"
    "<article><h1>{title}</h1>{body}</article><footer>All rights reserved.</footer>",
    "<title>{title}_文摘网</title><div class=top><a href=/>首页</a></div><div id=c><h1>{title}</h1>"
    "<div class=txt>{body}</div></div><div class=side><a href=/r>热门文章排行</a></div>",
    "<title>{title}</title><table><tr><td><a href=/>Index</a><td><div>{body}</div></table>",
)


def originals(folder, chance):
    web = open_web(str(next(folder.glob("pages.warc.*"))))
    addresses = sorted(web.pages.values())
    if (
        folder.name == "sina"
    ):  # its other pages are listings, many of them real copies of each other
        addresses = [url for url in addresses if re.search(r"/(doc|detail)-\w+\.shtml$", url)]
    elif folder.name == "mdn-zh":  # its URLs are opaque
        addresses.sort(key=lambda url: re.search(rb"<title>(.*?)<", web.reply(url).body, re.S)[1])
    starts = chance.sample(range(0, len(addresses), RUN_LENGTH), RUNS)
    pages = (
        parse(url, web.reply(url).body)
        for start in starts
        for url in addresses[start : start + RUN_LENGTH]
    )
    pages = {
        page.title: page for page in pages if len(page.text.encode()) >= 600 and page.kind != "list"
    }
    return list({page.text: page for page in pages.values()}.values())


def pieces(text):
    """Words and what lies between them, which join up to the text again."""
    parts = re.split(f"({HAN_RUN.pattern}|[A-Za-z]+)", text)
    return [
        word
        for part in parts
        for word in (SEGMENTER.cut(part) if HAN_RUN.fullmatch(part) else [part])
    ]


def repost(page, other, chance):
    lines, toss = page.text.split("\n"), lambda: chance.random() < 0.5
    small = lambda text: [line for line in text if 20 < len(line) <= len(page.text) / 5]  # noqa: E731
    if toss():
        lines.insert(
            0,
            "来源：文摘网 作者：本站编辑"
            if page.lang == "zh"
            else "By a staff writer, Daily Digest",
        )
    if toss() and (extra := small(other.text.split("\n"))):
        lines.insert(chance.randrange(len(lines) + 1), chance.choice(extra))
    if toss() and (spare := small(lines)):
        lines.remove(chance.choice(spare))
    text, title = "\n".join(lines), page.title
    if toss():
        rate, words = chance.uniform(0.01, 0.05), [w for w in pieces(other.text) if w.isalpha()]
        text = "".join(
            chance.choice(words) if w.isalpha() and chance.random() < rate else w
            for w in pieces(text)
        )
    if toss():
        text, title = TRADITIONAL.convert(text), TRADITIONAL.convert(title)
    body = "".join(f"<p>{escape(line)}</p>" for line in text.split("\n"))
    html = chance.choice(TEMPLATES).format(title=escape(title), body=body)
    return parse("http://repost.test/", html.encode())


def rewritten(page, chance):
    lines, title = page.text.split("\n"), page.title
    if len(lines) > 4 and chance.random() < 0.5:
        del lines[0]
    else:
        title = max(re.split("[，。]", chance.choice(lines[:3])), key=len)[:25]
    return replace(page, title=title, text="\n".join(lines))


def ours(spec):
    detector = choose(spec)
    clusters = Clusters(detector)

    def place(number, document):
        sketch = sketch_of(detector, document)
        return clusters.place(number, sketch), len(sketch)

    return place


def datasketch():
    index, blank = MinHashLSH(threshold=0.55, num_perm=128), MinHash(num_perm=128)

    def place(number, document):
        filled = blank.copy()
        filled.update_batch({shingle.encode() for shingle in shingles(document.simplified)})
        if not (found := index.query(filled)):
            index.insert(number, filled)
        return min(found, default=number), filled.hashvalues.nbytes

    return place


def measure(place, pages, truth, variants):
    numberer, began = Numberer(SEGMENTER), time.process_time()
    placed = [place(n, Document(page.title, page.text, numberer)) for n, page in enumerate(pages)]
    seconds = time.process_time() - began
    merged = [n for n, (first, _) in enumerate(placed) if first != n]
    right = sum(n in truth and placed[n][0] == placed[truth[n]][0] for n in merged)
    size = sum(size for _, size in placed) / len(pages)
    found = [
        place(len(pages) + n, Document(page.title, page.text, numberer))[0] == placed[source][0]
        for n, (source, page) in enumerate(variants)
    ]
    return (
        f"{right / len(merged):.3f}",
        f"{right / len(truth):.3f}",
        f"{len(pages) / seconds:.0f}",
        f"{size:.0f}",
        f"{sum(found) / len(found):.3f}",
    )


def corpus(webs):
    chance = random.Random(0)
    groups = [originals(webs / name, chance) for name in ("wiki", "mdn-zh", "sina")]
    pages, truth = [page for group in groups for page in group], {}
    for group in groups:
        for page in chance.sample(group, len(group) // 2):
            truth[len(pages)] = pages.index(page)
            pages.append(repost(page, chance.choice(group), chance))
    print(f"{' + '.join(str(len(group)) for group in groups)} originals, {len(truth)} reposts")
    news = [pages.index(page) for page in chance.sample(groups[-1], 200)]
    return pages, truth, [(source, rewritten(pages[source], chance)) for source in news]


def main():
    sets = corpus(Path(sys.argv[1]))
    specs = (
        "simhash",
        "simhash:weights=position",
        "simhash:bits=64,radius=10",
        "simhash-plain",
        "shingling",
        "imatch",
        "spotsigs",
    )
    rows = [(spec, *measure(ours(spec), *sets)) for spec in specs]
    rows.append(("datasketch MinHashLSH", *measure(datasketch(), *sets)))
    print(table(("detector", "precision", "recall", "pages/s", "bytes/page", "rewritten"), rows))


if __name__ == "__main__":
    main()
