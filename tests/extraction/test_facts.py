"""The facts and attachments of one page."""

import json

import pytest

from tests.sites import prose
from topic_crawler import extract

URL = "http://shop.test/item/7"
TEXT = "".join(f"<p>{prose('solar', n)}</p>" for n in range(3))


def item(before="", after="", head=""):
    menu = "<nav><a href=/>Home</a> <a href=/all>All</a></nav>"
    main = f"<main><h1>Roof panel</h1>{before}<div class=about>{TEXT}{after}</div></main>"
    foot = "<footer><p>Phone: 555 0100</p><p>Street: Mill Lane 3</p></footer>"
    return extract(f"<title>Roof panel</title>{head}{menu}{main}{foot}", URL)


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><th>Place<td>Hall 2<tr><th>Time<td>9 May, 14:00</table>",
        "<dl><dt>Place<dd>Hall 2<dt>Time:<dd>9 May, 14:00</dl>",
        "<ul><li><b>Place:</b> Hall 2<li>Time：9 May, 14:00</ul>",
        "<div>Place:</div><div>Hall 2</div><div>Time:</div><div>9 May, 14:00</div>",
    ],
)
def test_labelled_values_that_stand_together_are_facts_and_are_in_the_text(markup):
    found = item(markup)
    assert found.facts == {"Place": "Hall 2", "Time": "9 May, 14:00"}
    assert "Hall 2" in found.text and "Hall 2" in found.markdown and "Mill Lane" not in found.text


@pytest.mark.parametrize("price", ["£8.50", "1.299,00 €", "￥59", "$10 – $20"])
def test_a_price_under_the_headline_needs_no_label(price):
    found = item(f"<div class=tag>{price}</div>")
    assert found.facts == {"price": price} and price in found.text


@pytest.mark.parametrize(
    "markup",
    [
        "<p>来源：日报</p><p>作者：李明</p>",
        "<p>Anna: Is it dear</p><p>Ben: No</p><p>Anna: Good</p><p>Ben: Yes</p>",
        "<table><tr><th>Model<th>Watts<tr><td>Small<td>90<tr><td>Large<td>400</table>",
        "<pre>width: 3</pre><pre>height: 4</pre>",
    ],
)
def test_credits_dialogues_tables_of_data_and_code_are_no_facts(markup):
    assert item(after=markup).facts == {}


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Bring:</p><p>• A pencil</p><p>• A ruler</p>",
        "<p>Bring:<br>- A pencil<br>- A ruler</p>",
        "<p>Bring:</p><p>1. A pencil</p><p>2. A ruler</p>",
        "<p>携带：（1）A pencil</p><p>（2）A ruler</p>",
        "<p>Bring:</p><ul><li>A pencil<li>A ruler</ul>",
        "<p>Bring:</p><ul><li><p>A pencil</p><li><p>A ruler</p></ul>",
        "<p>Bring:</p><div>A pencil<br>A ruler</div>",
        "<dl><dt>Bring<dd>A pencil<dd>A ruler</dl>",
        "<dl><dt>Bring:<dd><p>A pencil<dd><p>A ruler</dl>",
    ],
)
def test_the_first_item_of_a_list_is_not_taken_for_the_whole_value(markup):
    found = item(after=f"<p>Place: Hall 2</p><p>Time: 14:00</p>{markup}")
    assert found.facts == {"Place": "Hall 2", "Time": "14:00"}
    assert "A pencil" in found.text and "A ruler" in found.text


def test_a_labelled_value_beside_a_labelled_list_is_still_a_fact():
    found = item(after="<p>Place: Hall 2</p><p>Bring: 1. A pencil</p><p>2. A ruler</p>")
    assert found.facts == {"Place": "Hall 2"}


def test_the_last_definition_of_a_list_within_a_definition_is_whole():
    inner = "<dl><dt>Place<dd>Hall 2<dt>Time<dd>14:00</dl>"
    found = item(after=f"<dl><dt>The talk<dd>{inner}<p>All are welcome.</p></dl>")
    assert found.facts == {"Place": "Hall 2", "Time": "14:00"}


def test_a_value_that_only_opens_like_a_list_is_a_fact():
    found = item(after="<p>1. Weight: 1.5 kg</p><p>2. Lowest: -5 °C</p><p>- Date: 1. Mai</p>")
    assert found.facts == {"Weight": "1.5 kg", "Lowest": "-5 °C", "Date": "1. Mai"}


def test_schema_org_data_gives_facts_and_adds_what_the_text_lacks():
    offer = {"price": 120, "priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
    product = {"@type": "Product", "brand": {"name": "Helio"}, "offers": [offer]}
    data = json.dumps({"@graph": [{"@type": "WebSite"}, product]})
    found = item(head=f'<script type="application/ld+json">{data}</script>')
    assert found.facts == {"price": "120 EUR", "brand": "Helio", "availability": "InStock"}
    assert "price: 120 EUR" in found.text


def test_attachments_are_the_documents_that_the_text_links_to_or_embeds():
    found = item(
        after='<p>See <a href="rules.PDF?v=2">the rules</a>, <a href="/get?id=4">form.docx</a> '
        'and <a href="/other">this</a>.</p><div viewersrc="/files/plan.pdf"></div>'
    )
    paths = "files/plan.pdf", "item/rules.PDF?v=2", "get?id=4"
    assert found.attachments == [f"http://shop.test/{path}" for path in paths]
    assert found.attachments[0] in found.links


def test_words_for_screen_readers_are_no_part_of_a_heading():
    found = item(after=f'<h2>Prices<span class="sr-only"> Link to this section</span></h2>{TEXT}')
    assert "Prices" in found.text and "Link to" not in found.text


def test_a_line_break_between_two_spans_does_not_part_a_chinese_word():
    assert extract("<p><span>我们研究机器学</span>\n<span>习的方法。</span></p>").text == (
        "我们研究机器学习的方法。"
    )


def test_the_prose_of_a_post_with_much_code_decides_its_language():
    code = "\n".join(f"result{n} = compute the value of the item and {n}" for n in range(80))
    page = f"<article><h1>排序</h1><p>下面的程序把列表排好顺序，然后打印结果。</p><pre>{code}</pre>"
    found = extract(page)
    assert code in found.text and found.lang == "zh"
