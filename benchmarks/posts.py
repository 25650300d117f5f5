"""Compares `posts` with the markup of four forums, in a crawl of each.

    uv run --group benchmarks python -m benchmarks.posts WEBS [PAGES]

It takes so many thread pages of each forum in the web `boards`, and reads them as a crawl does.
A post is found if one of ours has 80% of its words and few others. The truth is each engine's own
elements, without quotations, signatures and tooltips; those may be kept or left out. Posts with
no words do not count.
"""

import random
import re
import sys
from collections import Counter
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from topic_crawler.app.evaluate.parsed import by_templates
from topic_crawler.app.evaluate.webs import open_web
from topic_crawler.arguments import Arguments
from topic_crawler.extraction.decoding import decode
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.inputs.job import Job
from topic_crawler.page import Details
from topic_crawler.store.setup import new_setup


def day(text, pattern, form):
    return datetime.strptime(re.search(pattern, text)[0], form).date().isoformat()


def phpbb(tree):
    names = [node for node in tree.css("span.name") if node.parent.tag == "td"]
    for name in names:
        head = name.parent.parent
        row = head.next
        while row.tag != "tr":
            row = row.next
        body = row.css("td.row2 > table, td.row1 > table")[-1]
        text = body.text(separator=" ").partition("_________________")[0]
        yield name.text(), day(head.text(), r"\d\d\.\d\d\.\d{4}", "%d.%m.%Y"), text


def discuz(tree):
    """The first post's author and time stand apart from it."""
    pairs = pairwise(tree.css(".pti, td.t_f"))  # a post that has been removed has no text
    for number, (head, body) in enumerate(pair for pair in pairs if pair[1].tag == "td"):
        name = head.css_first(".authi a") if number else tree.css_first(".Card_user_name")
        for extra in reversed(body.css(".tip, .pstatus, .jammer, script, [style*='display:none']")):
            extra.decompose()
        when = day(head.html, r"20\d\d-\d\d?-\d\d?", "%Y-%m-%d")
        yield name.text(), when, body.text(separator=" ")


def discourse(tree):
    for post in tree.css("div.crawler-post"):
        if (body := post.css_first("div.post")) and (when := post.css_first("time")):
            name = post.css_first(".creator [itemprop=name]")
            yield name.text(), when.attributes["datetime"][:10], body.text(separator=" ")


def drupal(tree):
    for post in tree.css("div.comment"):
        byline, body = post.css_first(".submitted").text(), post.css_first(".content")
        for extra in body.css(".forum-topic-navigation"):
            extra.decompose()
        name = re.search(r"by (.*?)(?: \(not verified\))? on \w{3},", byline)[1]
        yield name, day(byline, r"\d\d/\d\d/\d{4}", "%d/%m/%Y"), body.text(separator=" ")


FORUMS = {
    r"computer\.test/viewtopic\.php\?t=\d+$": phpbb,
    r"thinkpad\.test/thread-": discuz,
    r"stackstorm\.test/t/": discourse,
    r"energy\.test/node/\d{4,}$": drupal,
}


def words(text):
    return Counter(re.findall(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+", text.lower()))


def score(truth, found):
    counts, ours = Counter(ours=len(found)), [(post, words(post["text"])) for post in found]
    for author, published, text in truth:
        if not (wanted := words(text)):
            continue
        alike = [
            post
            for post, its in ours
            if (shared := (its & wanted).total()) >= 0.8 * wanted.total()
            and shared >= 0.5 * its.total()
        ]
        said = [(post["author"], post["published"]) for post in alike]
        counts.update(
            posts=1, found=bool(alike), right=(" ".join(author.split()), published) in said
        )
    return counts


def main(webs, pages=200):
    web = open_web(str(next(Path(webs, "boards").glob("pages.warc.*"))))
    parser = Parser(ParserOptions.of(new_setup(Job(Arguments(), set()))))
    for pattern, read in FORUMS.items():
        keys = sorted(key for key in web.keys() if re.match(pattern, key))  # noqa: SIM118
        chosen = random.Random(0).sample(keys, min(len(keys), int(pages)))
        responses, counts = list(map(web.response, chosen)), Counter()
        for number, content in dict(by_templates(responses, parser)).items():
            tree = LexborHTMLParser(decode(responses[number - 1].body)[0])
            found = list(Details.unpack(content.page.details).posts_of(content.page.text))
            counts += score(read(tree), found)
        posts = counts["posts"]
        print(
            f"{read.__name__:10}{posts:6,} posts: {counts['found'] / posts:.1%} found, "
            f"{counts['right'] / posts:.1%} with the right author and day; ours: {counts['ours']:,}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
