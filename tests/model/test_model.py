from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.naive_bayes import MultinomialNB

from tests.sites import prose
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.bayes import fit_bayes, word_weights
from topic_crawler.model.dewey import dewey
from topic_crawler.model.page_fitting import fit
from topic_crawler.model.profile import Texts
from topic_crawler.model.spec import TopicSpec, example, profile_of


def training(keywords=(), **more):
    return replace(TopicSpec(list(keywords)).training_texts(Segmenter()), **more)


def profile(text):
    return profile_of(example("", text, Segmenter()))


def some(subject, count):
    return [profile(prose(subject, number)) for number in range(count)]


def test_fast_scorer_agrees_with_scikit_learn():
    counts, labels = np.random.default_rng(0).poisson(1, (30, 50)).astype(float), np.arange(30) % 2
    counts /= counts.sum(axis=1, keepdims=True)
    theirs = (
        MultinomialNB(alpha=2e-6).fit(counts, labels, np.full(30, 1 / 15)).predict_log_proba(counts)
    )
    ours = counts @ word_weights(fit_bayes(csr_array(counts), labels * 1.0, 1.0 - labels))
    assert ours == pytest.approx(theirs[:, 1] - theirs[:, 0], abs=1e-4)


def test_model_does_not_drift_to_what_the_crawl_mostly_fetched():
    fitted = fit(training(crawled=some("solar", 3) + some("cooking", 200), seeds=[0, 1, 2]))
    on, off = fitted.model.log_odds(
        Texts([profile(prose(subject, "new")) for subject in ("solar", "cooking")])
    )
    assert on > 0 > off


def test_with_keywords_a_seed_may_be_a_mere_starting_point():
    fitted = fit(
        training(
            ["solar", "photovoltaic"],
            crawled=some("cooking", 2) + some("solar", 1),
            seeds=[0, 1, 2],
        )
    )
    assert fitted.example_seeds == [2]


@pytest.mark.parametrize(
    ("word", "text"), [("solar", "sun sunlight"), ("nest", "bird nesting"), ("Angriff", "attack")]
)
def test_keyword_has_the_meaning_of_its_own_language(word, text):
    meaning = training([word]).query.vector()
    assert profile(text).vector @ meaning > profile("bank loan").vector @ meaning + 0.3


def test_meaning_carries_a_topic_to_words_and_a_language_that_it_never_saw():
    model = fit(training(["bird", "feather"])).model
    texts = [
        "albatross petrel gull heron",
        "麻雀 燕子 海鸥 鹦鹉",
        "Чайки, воробьи и орлы вьют гнёзда на скалах, а утки и гуси живут у воды.",
        "mortgage lender pension",
        "Банк выдаёт кредиты и платит проценты по вкладам своих клиентов.",
        "银行 贷款 利率",
    ]
    scores = model.log_odds(Texts(list(map(profile, texts))))
    assert min(scores[:3]) > max(scores[3:])


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("The sparrow builds its nest in a hedge, and its plumage is brown.", "598"),
        ("央行下调利率以后，股票和债券价格上涨，投资者买入基金。", "332"),
        ("The striker scored twice as the team won the league match.", "796"),
    ],
)
def test_texts_are_placed_in_dewey_classes(text, number):
    assert dewey().classify(profile(text).vector) == number


def test_dewey_has_every_division_and_nearness_follows_the_tree():
    classes = dewey()
    assert {f"{number:03}" for number in range(0, 1000, 10)} <= set(classes.numbers)
    birds = dict(zip(classes.numbers, classes.nearness[classes.numbers.index("598")], strict=True))
    assert birds["598"] > birds["599"] > birds["520"] > birds["332"]
    assert [classes.listed(number) for number in ("598.9", "4", "523")] == ["598", "004", "520"]


def test_a_synonym_of_one_word_of_a_sentence_is_related_to_it():
    spec = TopicSpec(about="如何保护 Linux 服务器不受攻击")
    model = fit(spec.training_texts(Segmenter())).model
    security, garlic = (float(model.related(profile(word).words)[0]) for word in ("安全", "大蒜"))
    assert security > 0.25 and garlic == 0
