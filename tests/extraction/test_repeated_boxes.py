"""A box that a site repeats is walked on its first pages, and copied from then on."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from topic_crawler.extraction import repeated_boxes, walker
from topic_crawler.extraction.repeated_boxes import RepeatedBoxes

ITEMS = "".join(f'<li><a href="/{n}"><img src="/{n}.png">Part <b>{n}</b></a>' for n in range(30))
MENUS = [
    f"<nav class=menu><ul>{ITEMS}</ul><time datetime=2024-03-05>Tuesday</time><img src=/e></nav>",
    "<div class=pictures>" + "<a href=/p><img src=/p.png alt=Picture></a>" * 30 + "</div>",
    f"<a href=/round><div class=menu><p>{'Within a link. ' * 40}</div></a>",
    f"<table><td><div class=menu><img src=/yes.png alt=Yes><ul>{ITEMS}</ul></div></table>",
]


def page(number, menu):
    before = f"<p>Story <a href=/s/{number}>{number}</a></p><img src=/{number}>" * number
    return LexborHTMLParser(f"{before}{menu}<p>The end of {number}.")


@pytest.fixture
def layouts(monkeypatch):
    def of(trees):
        monkeypatch.setattr(walker, "_REPEATED", RepeatedBoxes())
        return [walker.layout_of(tree) for tree in trees]

    return of


@pytest.mark.parametrize("menu", MENUS)
def test_a_page_has_the_same_layout_whatever_came_before_it(layouts, menu):
    pages = [page(number, menu) for number in (4, 3, 1, 0, 5, 2)]
    assert layouts(pages) == [layouts([one])[0] for one in pages]


def test_a_menu_is_not_walked_after_its_third_page(layouts, monkeypatch):
    hrefs, open_anchor = [], walker._Walker._open_anchor

    def noted(self, tag, attributes):
        hrefs.append(attributes["href"])
        open_anchor(self, tag, attributes)

    monkeypatch.setattr(walker._Walker, "_open_anchor", noted)
    found = layouts(page(number, MENUS[0]) for number in range(10))
    assert hrefs.count("/29") == 3
    assert all("Part 29" in [block.text for block in layout.blocks] for layout in found)


def test_the_boxes_that_are_remembered_are_bounded(layouts, monkeypatch):
    monkeypatch.setattr(repeated_boxes, "_MOST_CHARACTERS", 20_000)
    layouts(page(0, MENUS[0].replace("Part", f"Part {n // 2}")) for n in range(200))
    assert 0 < sum(size for _, size in walker._REPEATED._contents) < 25_000
