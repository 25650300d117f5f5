import json
import random
from unittest.mock import patch

import opencc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topic_crawler.app.demo import articles
from topic_crawler.dedup import blocks
from topic_crawler.dedup.blocks import BlockTables
from topic_crawler.dedup.detector import Document
from topic_crawler.dedup.finder import Clusters, choose, parameters, restore, sketch_of
from topic_crawler.dedup.imatch import IMatch
from topic_crawler.dedup.keep import Copy, in_order
from topic_crawler.dedup.shingling import Shingling
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.media import parse

NUMBERER = Numberer(Segmenter())
ALL = [
    "simhash",
    "simhash:bits=64,radius=9,weights=position",
    "simhash-plain",
    "shingling",
    "shingling:unit=characters,size=6",
    "imatch",
    "spotsigs",
]


def site_text(host):
    return "\n".join(
        parse(url, html.encode()).text for url, (html, _) in articles().items() if host in url
    )


ENGLISH, CHINESE, OTHER = site_text("//solar"), site_text("guangfu"), site_text("kitchen")


def places(spec, *texts):
    detector = choose(spec)
    clusters = Clusters(restore(json.loads(json.dumps(parameters(detector)))))
    pairs = (text if isinstance(text, tuple) else ("", text) for text in texts)
    return [
        clusters.place(n, sketch_of(detector, Document(*pair, NUMBERER)))
        for n, pair in enumerate(pairs)
    ]


@pytest.mark.parametrize("spec", ALL)
def test_reposts_join_their_originals_in_both_languages(spec):
    traditional = opencc.OpenCC("s2t").convert(CHINESE)
    assert places(spec, ENGLISH, CHINESE, OTHER, f"Reposted. {ENGLISH}", traditional) == [
        0,
        1,
        2,
        0,
        1,
    ]


@pytest.mark.parametrize("spec", ALL)
def test_very_short_texts_match_only_exactly_and_empty_ones_never(spec):
    assert places(spec, "", " ", "Price: 3.5", "Price: 35", "Price:  3.5", "") == [0, 1, 2, 3, 2, 5]


def test_sibling_reference_pages_stay_apart_and_a_retitled_repost_does_not():
    first, second = (
        f"get{kind}() reads one {kind} from the buffer.\n{ENGLISH}" for kind in ("Int", "Float")
    )
    texts = ("getInt()", first), ("getFloat()", second), ("Ten tips you need", f"By us. {first}")
    assert places("simhash", *texts) == [0, 1, 0]


def test_a_disclaimer_under_two_headlines_is_no_copy():
    notice = (
        "The opinions shown on this page belong to whoever uploaded the clip. Write to our office "
        "within thirty days if you hold the rights to any part of it, and we will take it down."
    )
    titles = (
        "Goats climb a dam in the Alps",
        "How bakers fold their dough",
        "Goats climb a dam in the Alps",
    )
    assert places("simhash", *((title, notice) for title in titles)) == [0, 1, 0]


def test_rewritten_or_cut_repost_is_a_copy_and_the_next_of_a_series_is_not():
    lead = "Village hall votes for panels after a long winter of debate."
    texts = [
        ("Village hall votes for panels, week 12", f"{lead}\n{ENGLISH}"),
        ("Why one parish now makes its own power", f"Why one parish makes its power.\n{ENGLISH}"),
        ("A small town and its new roof", ENGLISH),
        ("Village hall votes for panels, week 13", f"{lead} Again.\n{ENGLISH}"),
    ]
    assert places("simhash", *texts) == [0, 0, 0, 3]


def test_imatch_survives_an_added_word_and_can_use_the_corpus_own_lexicon():
    edited = f"{ENGLISH} zebra"
    assert places("imatch:lexicons=1", ENGLISH, edited) == [0, 1]
    assert places("imatch", ENGLISH, edited) == [0, 0]
    documents = [Document("", text, NUMBERER) for text in (ENGLISH, edited, OTHER)]
    fitted = IMatch(lexicons=1).for_corpus(documents)
    assert (
        fitted.signature(documents[0])
        == fitted.signature(documents[1])
        != fitted.signature(documents[2])
    )


@settings(max_examples=25)
@given(st.sampled_from([(64, 0), (64, 3), (64, 10), (128, 7), (128, 20)]), st.integers(0, 1 << 32))
def test_block_tables_find_exactly_what_a_scan_finds(shape, seed):
    (bits, radius), chance = shape, random.Random(seed)
    centre = chance.getrandbits(bits)
    flipped = (
        chance.sample(range(bits), chance.randint(max(0, radius - 2), radius + 2))
        for _ in range(1200)
    )
    prints = [centre ^ sum(1 << bit for bit in bits) for bits in flipped]
    packed = [value.to_bytes(bits // 8) for value in prints]
    scanned = [n for n, value in enumerate(prints) if (value ^ centre).bit_count() <= radius]
    for most_scanned in (0, 500, 2000):  # tables from the start, from the second add, and never
        with patch.object(blocks, "_MOST_SCANNED", most_scanned):
            tables = BlockTables(bits, radius)
            for start, end in ((0, 7), (7, 900), (900, 1200)):
                tables.add(range(start, end), packed[start:end])
            assert tables.candidates(centre.to_bytes(bits // 8)) == scanned


@pytest.mark.parametrize("spec", ["imatch", "spotsigs"])
@settings(max_examples=10)
@given(seed=st.integers(0, 1 << 32))
def test_grouped_indexes_miss_nothing_that_a_scan_finds(spec, seed):
    chance, detector, lines = random.Random(seed), choose(spec), ENGLISH.split("\n")
    texts = [" ".join(chance.sample(lines, chance.randint(8, len(lines)))) for _ in range(25)]
    signatures = [detector.signature(Document("", text, NUMBERER)) for text in texts]
    index = detector.index()
    index.add(range(25), signatures)
    for signature in signatures:
        assert {
            n for n, other in enumerate(signatures) if detector.matches(signature, other)
        } <= set(index.candidates(signature))


def test_lsh_finds_pairs_at_its_stated_rate():
    detector, found = Shingling(size=1), 0
    for pair in range(300):  # 40 shared words of 100: an overlap of 0.4
        one, other = (
            detector.signature(Document("", " ".join(f"w{pair}x{n}" for n in span), NUMBERER))
            for span in (range(70), range(30, 100))
        )
        index = detector.index()
        index.add([1], [one])
        found += len(index.candidates(other))
    assert found / 300 == pytest.approx(1 - (1 - 0.4**4) ** 32, abs=0.08)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"canonical": "https://b.test/x", "published": "2019-01-01"}, {"published": "2020-01-01"}),
        ({"published": "2019-10-10"}, {"published": "2019-10-09"}),
        ({"source": "B.test"}, {}),
    ],
)
def test_original_is_told_by_canonical_link_then_date_then_credit(first, second):
    copies = [Copy(1, "http://a.test/x", **first), Copy(2, "http://b.test/x", **second)]
    assert [in_order(copies, policy)[0].number for policy in ("first", "original")] == [1, 2]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("simhsh", "'simhash'"), ("simhash:bits=32", "64 or 128"), ("imatch:foo=1", "foo")],
)
def test_bad_algorithm_names_its_cause(spec, cause):
    with pytest.raises(CrawlError, match=cause):
        choose(spec)


def test_no_break_spaces_do_not_hide_a_copy():
    assert places("simhash", ENGLISH, ENGLISH.replace(" ", "\xa0")) == [0, 0]
