import hashlib
import json

import numpy as np
import pytest

from tests.languages import SAMPLES, web
from tests.sites import solar
from topic_crawler import open_crawl
from topic_crawler.extraction.language import frequencies
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.language.lexicon import Numberer, lexicon
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.spec import TopicSpec

# Copies are of no interest here, and these pages share most of their sentences.
UNMERGED = {"dedup": "simhash:bits=64,radius=0,overlap=1,overlap_retitled=1"}


@pytest.mark.parametrize("lang", SAMPLES)
def test_a_keyword_picks_the_right_pages_and_another_form_of_it_finds_them(replay, lang):
    keyword, other_form, *_ = SAMPLES[lang]
    location, _ = replay(pages := web(lang), given=TopicSpec([keyword]), **UNMERGED)
    with open_crawl(location) as crawl:
        kept, hits = list(crawl.pages()), crawl.search(other_form)
    wanted = {url for url in pages if "/on/" in url}
    assert {page.url for page in kept} == {hit.url for hit in hits} == wanted
    assert {page.lang for page in kept} == {lang}
    assert all(hit.highlights for hit in hits)


def test_seeds_alone_give_a_topic_of_telling_words(replay, cli):
    seeds = ["http://a.test/on/0", "http://a.test/on/1", "http://a.test/"]
    location, _ = replay(web("de"), seeds, **UNMERGED)
    status = json.loads(cli("status", location, "--json").out)
    assert {"angriff", "angriffe", "angriffen"} & set(status["topic"][:3])
    assert not {"eine", "der", "und"} & set(status["topic"])
    assert status["kept"] == 4


def test_languages_limits_what_is_kept_and_can_be_changed_without_fetching(replay, cli, crawler):
    pages = web("de") | {f"http://a.test/off/{n}": solar(n) for n in range(3)}
    topic = TopicSpec(["Angriff", "solar"])
    location, _ = replay(pages, given=topic, languages="en", threshold=0.3, **UNMERGED)
    exported = cli("export", location).out.splitlines()
    assert [json.loads(line)["lang"] for line in exported] == ["en"] * 3
    assert crawler.reason("http://a.test/on/1") == "other language"
    crawler.run(languages="German, pt-BR")
    assert [row["lang"] for row in crawler.fed()] == ["de"] * 4
    assert "'klingonisch' is not a language" in crawler.run(languages="klingonisch", code=1)


def test_the_text_outweighs_a_wrong_declaration_and_a_declaration_settles_a_short_text():
    assert language(SAMPLES["fr"][2], declared="en-US") == "fr"
    assert language("Kontakt", declared="de_DE") == "de"


def test_word_numbers_and_frequencies_are_those_of_the_first_release():
    numbers = Numberer(Segmenter())("solar panels 太阳能 zzyzxq")
    assert numbers == [2413, 1872, 72956, 155748]
    hundredths = (np.log10(lexicon().frequency[:259_073].astype(float)) * 100).round().astype("<i4")
    assert hashlib.sha256(hundredths.tobytes()).hexdigest()[:16] == "8f186eda87d071f9"


def test_crawl_of_the_first_release_keeps_its_rules_for_other_languages():
    assert Segmenter(version=1).words("eine Lücke атаки", "de") == [
        "eine",
        "lucke",
        "атаки",
    ]
    assert Segmenter().words("eine Lücke атаки", "de") == ["de:lücke", "ru:атаки"]


def test_damaged_cache_of_frequencies_is_worked_out_again(tmp_path, monkeypatch):
    whole = frequencies.background()
    monkeypatch.setattr(frequencies, "_work_out", lambda: whole)
    (cache := tmp_path / "cache.npz").write_bytes(b"PK\x03\x04 cut short")
    assert np.array_equal(frequencies._cached(cache).frequency, lexicon().frequency)
    assert np.load(cache)["frequency"].shape == lexicon().frequency.shape
