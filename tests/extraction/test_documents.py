import io
import zipfile

import pytest

from tests.documents import MAKERS, excel, pdf, word
from tests.sites import prose
from topic_crawler import CrawlError, extract


@pytest.mark.parametrize("make", MAKERS)
def test_document_gives_its_title_text_and_links(make):
    page = extract(make("Roof survey", prose("solar", 1)), url="http://a.test/get?id=1")
    assert (page.kind, page.title, page.lang) == ("document", "Roof survey", "en")
    assert prose("solar", 1) in page.text.split("\n")
    assert page.markdown.startswith(("# Roof survey\n", "## Roof survey\n"))
    assert page.links == [f"http://a.test/from-{make.__name__}"]


@pytest.mark.parametrize("make", [word, excel])
def test_tables_stay_tables(make):
    assert "| Year | Watts |\n| --- | --- |\n| 2020 | 5 |" in extract(make("T", "x")).markdown


def packed(**parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(f"word/{name}.xml", content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: pdf("T", "x")[:60], "damaged document"),
        (lambda: word("T", "x")[:5000], "damaged document"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked document"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "before 2007"),
        (lambda: packed(document=bytes(40_000_000)), "too large"),
    ],
)
def test_unreadable_document_gets_its_true_reason(make, reason):
    with pytest.raises(CrawlError, match=reason):
        extract(make())


def test_public_pdfs_give_their_text_or_a_true_reason(vectors):
    found = {}
    for path in (vectors / "pdf").glob("*.pdf"):
        try:
            found[path.stem] = "text" if extract(path.read_bytes()).text else "nothing"
        except CrawlError as error:
            found[path.stem] = str(error).split()[3]
    assert found == {
        name: "locked" if "password" in name else "scanned" if "imagemagick" in name else "text"
        for name in found
    }
    assert set(found.values()) == {"locked", "scanned", "text"}
