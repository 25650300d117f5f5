from itertools import pairwise

import pytest

from tests.sites import prose
from topic_crawler import CrawlError, Page
from topic_crawler.collection.chunks import Chunking, chunks_of, passages


def texts(markdown, **options):
    return [text for _, text in passages(markdown, Chunking(**options))]


def test_passages_are_cut_at_headings_but_not_within_code():
    long = "Words and more words."
    source = (
        f"{long}\n\n# A\n\n## [B](http://a.test/)\n\n```\n# no\n\nx = 12345\n```\n\n## C\n\n{long}"
    )
    assert list(passages(source, Chunking(100))) == [
        ([], long),
        (["A", "B"], "```\n# no\n\nx = 12345\n```"),
        (["A", "C"], long),
    ]


def test_scraps_join_their_neighbours_and_keep_their_headings():
    source = "# A\n\n## B\n\nOne.\n\n## C\n\nTwo.\n\n## D"
    assert list(passages(source, Chunking())) == [(["A"], "## B\n\nOne.\n\n## C\n\nTwo.\n\n## D")]


def test_long_table_is_cut_between_rows_and_each_piece_has_the_header():
    header, rows = ["| n | name |", "| --- | --- |"], [f"| {n} | item |" for n in range(900)]
    pieces = texts("\n".join(header + rows), size=500)
    assert all(len(text) <= 500 and text.split("\n")[:2] == header for text in pieces)
    assert [row for text in pieces for row in text.split("\n")[2:]] == rows


@pytest.mark.parametrize("size", range(150, 400, 37))
def test_signature_stays_with_its_description(size):
    entries = [
        f"`weigh{n}(hive)`\n\nReturns the mass of hive {n}, in kilograms." for n in range(20)
    ]
    found = texts("\n\n".join(entries), size=size)
    assert all(any(entry in text for text in found) for entry in entries)
    assert max(map(len, found)) <= size


def test_overlap_repeats_the_end_of_the_chunk_before():
    found = texts(" ".join(f"Sentence {n} is here." for n in range(60)), size=300, overlap=60)
    assert max(map(len, found)) <= 300
    for before, text in pairwise(found):
        repeated = text.partition("\n\n")[0]
        assert repeated.startswith("Sentence") and before.endswith(repeated)
    with pytest.raises(CrawlError, match="at most half"):
        Chunking(300, 200)


def test_link_targets_can_be_left_out_but_not_from_code():
    source = "See [the `a[0]` guide](http://a.test/) ![Roof](http://a.test/r.png) `[x](y)`."
    assert texts(source, links=False) == ["See the `a[0]` guide Roof `[x](y)`."]


def test_id_stays_while_the_text_does():
    def ids(*seeds):
        markdown = "\n\n".join(f"# Part\n\n{prose('solar', seed)}" for seed in seeds)
        facts = "http://a.test/", "", "", "en", 1, True, 0, "", None, None, None, False
        page = Page(*facts, markdown=markdown, id="a1")
        return [chunk["id"] for chunk in chunks_of(page, Chunking(1000))]

    assert ids(3, 1, 2)[-len(ids(1, 2)) :] == ids(1, 2)
    assert len(set(ids(1, 1))) == len(ids(1, 1)) > 1
