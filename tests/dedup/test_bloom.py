from hypothesis import given
from hypothesis import strategies as st

from topic_crawler.dedup.bloom import MultiLayerBloomFilter


@given(st.lists(st.text("ab/?中", max_size=20), max_size=60))
def test_nothing_added_is_ever_missed(keys):
    seen = MultiLayerBloomFilter(capacity=2, error_rate=0.1)
    for key in keys:
        seen.add(key)
    assert all(key in seen for key in keys)


def test_error_rate_holds_after_growing_twenty_fold():
    seen = MultiLayerBloomFilter(capacity=1000, error_rate=0.01)
    for number in range(20_000):
        seen.add(f"a.test/list?page={number}")
    assert 0 < sum(f"a.test/list?page=-{number}" in seen for number in range(1, 20_001)) <= 200


def test_layers_are_tied_together():
    seen = MultiLayerBloomFilter(capacity=1000)
    for number in range(50):
        seen.add(f"h.test/a{number}/x{number}")
    assert not any(f"h.test/a{a}/x{x}" in seen for a in range(50) for x in range(50) if a != x)
