"""Every word and number of a generated page or document arrives once, and in order."""

import random
import re
import unicodedata
from itertools import count

import docx
import openpyxl
import pytest

from tests.documents import drawn, saved
from tests.sites import prose
from topic_crawler import extract
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Rules


class Tokens:
    """Words and numbers that all differ."""

    def __init__(self, seed):
        self.random, self.given, self._serials = random.Random(seed), [], count(1000)

    def some(self, most=6):
        new = [self.random.choice(["", "", "w", "蜂"]) + str(next(self._serials)) for _ in range(self.random.randint(1, most))]  # fmt: skip
        self.given += new
        return " ".join(new)

    def repeat(self, make, most=4):
        return "".join(make() for _ in range(self.random.randint(1, most)))


def html(tokens):
    def inline():
        tag = tokens.random.choice("span b i code del ins sup sub a".split())
        return f"{tokens.some()} <{tag} href=/x>{tokens.some(2)}</{tag}> "

    def block(depth=0):
        def inner():
            return block(depth + 1) if depth < 2 else inline()

        def row():
            return "<tr>" + tokens.repeat(lambda: f"<td colspan={tokens.random.randint(1, 2)}>{inner()}")  # fmt: skip

        return tokens.random.choice([
            lambda: f"<p>{tokens.repeat(inline)}</p>",
            lambda: f"<h2>{inline()}</h2>",
            lambda: f"<pre>{tokens.some()}\n  {tokens.some()}</pre>",
            lambda: f"<ol start=3>{tokens.repeat(lambda: f'<li>{inner()}</li>')}</ol>",
            lambda: f"<ul><li>{inline()}</li><ul><li>{inner()}</li></ul></ul>",
            lambda: f"<blockquote>{tokens.repeat(inner)}</blockquote>",
            lambda: f"<table><tr><th>{inline()}<th>{inline()}{tokens.repeat(row)}</table>",
            lambda: f"<figure><img src=/i.png><figcaption>{inline()}</figcaption></figure>",
            lambda: f"<p><math><mfrac><mi>{tokens.some(1)}</mi><mi>{tokens.some(1)}</mi></mfrac></math></p>",
        ])()  # fmt: skip

    return f"<meta charset=utf-8><title>T</title><main>{tokens.repeat(block, 8)}</main>".encode()


def word(tokens):
    document = docx.Document()
    for _ in range(10):
        style = tokens.random.choice(["Normal", "Heading 2", "List Number", "List Bullet 2", None])
        if style is None:
            for cell in document.add_table(2, 3)._cells:
                cell.text = tokens.some()
            continue
        paragraph = document.add_paragraph(f"{tokens.some()} ", style)
        font = paragraph.add_run(tokens.some(2)).font
        setattr(font, tokens.random.choice(["bold", "strike", "superscript", "subscript"]), True)
    return saved(document)


def excel(tokens):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet()):
        for _ in range(6):
            cells = [tokens.some(1) for _ in range(tokens.random.randint(1, 5))]
            sheet.append([int(cell) if cell.isdigit() else cell for cell in cells])
    return saved(book)


def pdf(tokens):
    def line():
        return f"the {tokens.some(8).replace('蜂', 'w')} and so on"

    return drawn(*([(50, 760 - 13 * n, line()) for n in range(55)] for _ in range(3)))


@pytest.mark.parametrize(("make", "seeds"), [(html, 150), (word, 10), (excel, 10), (pdf, 5)])
def test_every_word_and_number_arrives_once_and_in_order(make, seeds):
    for seed in range(seeds):
        tokens = Tokens(seed)
        page = parse("http://a.test/", make(tokens), rules=Rules("main"))
        expected = [token[-4:] for token in tokens.given]
        # The headline is not repeated in the text, if the page has one.
        titled = re.findall(r"\d{4,}", unicodedata.normalize("NFKC", page.title))
        if titled and titled[0] not in page.text:
            expected = [token for token in expected if token not in titled]
        for output in (page.text, page.markdown):
            assert re.findall(r"\d{4,}", unicodedata.normalize("NFKC", output)) == expected, seed


def test_a_small_table_stays_and_an_offer_and_a_forums_junk_go():
    table = "<table><tr><td>Option<td>Default<tr><td>depth<td>240</table>"
    offer = (
        "<div class=paywall-prompt><p>Get all our reports on solar power for a pound a week, and "
        "cancel at any time.</p><a href=/subscribe>Subscribe</a></div>"
    )
    paid = f"<div class=paywall><p>{prose('solar', 2)}<font class=jammer>) j4 k: Q+</font></div>"
    middle = f"<ul><li>Panel<li>Cable</ul>{table}<pre>mount --depth 240</pre>"
    text = extract(f"<article><p>{prose('solar', 1)}</p>{middle}{paid}{offer}</article>").text
    assert "depth 240\nmount" in text and text.endswith(prose("solar", 2))
