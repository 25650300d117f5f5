"""A saved model, from Python and in a datatrove pipeline."""

import json
import pickle

import pyarrow.parquet
import pytest
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import ParquetWriter

from tests.sites import prose
from topic_crawler import CrawlError, load_topic
from topic_crawler.datatrove import TopicFilter

TEXTS = [
    prose("solar", 0),
    prose("cooking", 1),
    "",
    "光伏电站\n屋顶上的太阳能电池板为整栋楼供电，太阳能发电量逐年增加。",
]


@pytest.fixture
def model(cli, tmp_path):
    def train(keywords="solar,photovoltaic,太阳能,光伏"):
        cli("train", "--keywords", keywords, "-o", tmp_path / "model.json")
        return tmp_path / "model.json"

    return train


def test_each_text_is_scored_alone(model):
    topic = load_topic(model())
    scores = topic.score(iter(TEXTS))
    assert [score >= topic.threshold for score in scores] == [True, False, False, True]
    assert [topic.score([text])[0] for text in TEXTS] == pytest.approx(scores, abs=1e-3)
    assert pickle.loads(pickle.dumps(topic)).score(TEXTS) == scores and topic.score([]) == []


def test_a_required_word_is_required(model):
    without, with_it = load_topic(model("solar,+Spain")).score([TEXTS[0], f"Spain: {TEXTS[0]}"])
    assert without == 0 < with_it


def test_mistakes_are_named(model, tmp_path):
    with pytest.raises(TypeError, match=r"\[text\]"):
        load_topic(model()).score("solar")
    with pytest.raises(CrawlError, match="does not exist"):
        TopicFilter(tmp_path / "other.json")


@pytest.mark.slow
def test_datatrove_filters_in_worker_processes_that_lack_the_model_file(model, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for n in range(2):
        texts = {f"{subject} {n}": prose(subject, n) for subject in ("solar", "cooking")}
        lines = (json.dumps({"id": name, "text": text}) for name, text in texts.items())
        (folder / f"{n}.jsonl").write_text("\n".join(lines))
    pipeline = [
        JsonlReader(str(folder)),
        TopicFilter(path := model("solar,photovoltaic")),
        ParquetWriter(f"{tmp_path}/out"),
    ]
    path.unlink()
    LocalPipelineExecutor(pipeline, tasks=2, workers=2, logging_dir=f"{tmp_path}/logs").run()
    rows = pyarrow.parquet.read_table(tmp_path / "out").to_pylist()
    assert sorted(row["id"] for row in rows) == ["solar 0", "solar 1"]
    assert all(row["metadata"]["relevance"] >= 0.35 for row in rows)
