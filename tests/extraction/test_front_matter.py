import pytest

from topic_crawler import extract
from topic_crawler.inputs.texts import read_document

TEXT = "A colony has one queen, and she lays all of its eggs. The workers feed her."
YAML = '---\ntitle: "Bees & <wasps>"\ndate: 2024-03-15\nauthor: Ann Lee\ndescription: null\ntags: [a, b]\n---\n'
TOML = '+++\ntitle = "Bees & <wasps>"\ndate = 2024-03-15T10:00:00Z\nauthor = "Ann Lee"\n+++\n'


@pytest.mark.parametrize("matter", [YAML, TOML])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_front_matter_gives_fields_and_no_text(tmp_path, matter, encoding, newline):
    (path := tmp_path / "bees.md").write_text(f"{matter}\n{TEXT}\n", encoding, newline=newline)
    page = read_document(path)
    assert (page.title, page.published, page.author) == ("Bees & <wasps>", "2024-03-15", "Ann Lee")
    assert (page.text, page.description) == (TEXT, None)


def test_a_date_of_another_name_is_not_the_date_of_publication():
    matter = '---\ntitle: Bees\nfetched_at: "2024-03-15T10:00:00"\npublished: null\n---\n'
    assert extract(f"{matter}# Bees\n\n{TEXT}").published is None


@pytest.mark.parametrize("between", ["Notes on bees", "a: b: [", "[" * 5000])
def test_text_between_two_rules_stays_text(between):
    assert between in extract(f"---\n{between}\n---\n{TEXT}").text
