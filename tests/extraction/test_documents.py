import io
import textwrap
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml

from tests.documents import MAKERS, drawn, excel, pdf, saved, word
from tests.sites import prose
from topic_crawler import CrawlError, extract
from topic_crawler.extraction.documents import word97
from topic_crawler.extraction.documents.conversion import SHIFTS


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
            archive.writestr(f"word/{name}.bin", content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: pdf("T", "x")[:60], "damaged document"),
        (lambda: word("T", "x")[:5000], "damaged document"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked document"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "damaged document"),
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


def test_public_office_files_give_their_text(vectors):
    found = {}
    for path in (vectors / "office").iterdir():
        if path.name == "poi-SmartArt.pptx":  # its shapes are blank
            with pytest.raises(CrawlError, match="no text"):
                extract(path.read_bytes())
        else:
            found[path.suffix] = page = extract(path.read_bytes())
            assert page.kind == "document" and page.text, path.name
    assert {".doc", ".xls", ".ppt"} <= set(found)


def word_with(xml):
    document = docx.Document()
    spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    document.element.body[:0] = parse_xml(f"<w:body {spaces}>{xml}</w:body>")[:]
    return extract(saved(document))


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (run("10") + "<w:r><w:noBreakHyphen/></w:r>" + run("20"), "10-20"),
        (run("10") + run("4", '<w:vertAlign w:val="superscript"/>'), "10⁴"),
        (run("12", "<w:strike/>") + run("9"), "~~12~~ 9"),
        (run("5") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5μg"),
        (run("seen") + run("hidden", "<w:vanish/>"), "seen"),
        (f"<w:moveFrom>{run('moved')}</w:moveFrom><w:moveTo>{run('moved')}</w:moveTo>", "moved"),
        (f"<w:sdt><w:sdtContent>{run('chosen')}</w:sdtContent></w:sdt>", "chosen"),
        (f"""<w:fldSimple w:instr='HYPERLINK "http://a.test/"'>{run('here')}</w:fldSimple>""", "here"),
    ],
)  # fmt: skip
def test_word_reads_as_word_shows_it(runs, shown):
    assert word_with(f"<w:p>{runs}</w:p>").text == shown


def test_merged_cells_and_numbered_steps_in_word():
    document = docx.Document()
    for step in ("Lift", "Look"):
        document.add_paragraph(step, "List Number")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Site"
    table.cell(0, 2).text, table.cell(1, 0).text, table.cell(1, 2).text = "Watts", "Roof", "5"
    page = extract(saved(document))
    assert page.text.startswith("1. Lift\n2. Look\n")
    assert page.markdown.endswith("| Site |  | Watts |\n| --- | --- | --- |\n| Roof |  | 5 |")


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [(0.125, "0.0%", "12.5%"), (2134, "00000", "02134"), (45356, 31, "2024年3月5日")],
)
def test_excel_reads_as_excel_shows_it(value, form, shown):
    book = openpyxl.Workbook()
    book.active.append(["Value", value])
    book.active["A1048576"].number_format = "0.0"
    book.active["B1"].number_format = form if isinstance(form, str) else "0"
    if isinstance(form, int):
        book.active["B1"]._style.numFmtId = form
    assert extract(saved(book)).text == f"Sheet\nValue {shown}"


def column(text, x=50, width=90):
    return [(x, 700 - 12 * n, line) for n, line in enumerate(textwrap.wrap(text, width))]


def test_pdf_loses_its_running_heads_but_not_what_opens_a_page():
    pages = [
        [(50, 770, "Roof Survey"), (280, 30, f"Page {n} of 4"), (50, 730, f"Article {n}"), *column(prose("solar", n))]
        for n in range(1, 5)
    ]  # fmt: skip
    expected = " ".join(f"Article {n} {prose('solar', n)}" for n in range(1, 5))
    assert extract(drawn(*pages)).text.split() == expected.split()


def test_pdf_table_over_four_pages_keeps_every_row():
    rows = [(str(1000 + n), str(7 * n), f"{n}.5") for n in range(120)]
    pages = [
        [(50 + 150 * c, 760 - 24 * r, text) for r, row in enumerate(rows[start : start + 30]) for c, text in enumerate(row)]
        for start in range(0, 120, 30)
    ]  # fmt: skip
    assert extract(drawn(*pages)).text.split("\n") == [" ".join(row) for row in rows]


def test_pdf_columns_are_read_in_turn():
    left, right = prose("solar", 1), prose("solar", 2)
    lines = sorted(column(left, width=45) + column(right, 320, 45), key=lambda line: -line[1])
    assert extract(drawn(lines)).text.split() == f"{left} {right}".split()


@pytest.mark.parametrize(
    ("end", "start", "shown"),
    [("COVID-", "19", "COVID-19"), ("10-", "20", "10-20"), ("roof-", "mounted", "roof-mounted"), ("instal-", "lation", "installation")],
)  # fmt: skip
def test_pdf_hyphen_at_the_end_of_a_line(end, start, shown):
    lines = [(50, 700, f"The panels stood for two long years through the {end}"), (50, 688, f"{start} and were then taken down.")]  # fmt: skip
    assert f" {shown} " in extract(drawn(lines)).text


@pytest.mark.parametrize(
    ("name", "shown", "unseen"),
    [
        ("made/stars-in-cells.pdf", ["10*20*30", "__init__"], []),
        ("made/one-bad-page.pdf", ["homes and firms"], []),
        ("made/filled-form.pdf", ["Applicant: FILLED VALUE"], []),
        ("made/embedded-body.docx", ["THE WHOLE BODY"], []),
        ("made/ruby-and-styles.docx", ["太陽光で発電します", "Output 6×10⁴"], ["HIDDEN"]),
        ("made/superscript-and-hidden-slide.pptx", ["6×10⁴ W per m²"], ["HIDDEN"]),
        (
            "made/superscript-and-dates.xlsx",
            ["6×10⁴", "2024年3月", "Mar-24", "01:23.45"],
            ["2024-"],
        ),
        ("office/word-extractor-test14.doc", ["inserted"], ["deleted"]),
        ("pdf/multicolumn.pdf", ["km²"], []),
    ],
)
def test_documents_give_what_their_programs_show(vectors, name, shown, unseen):
    text = extract((vectors / name).read_bytes()).text
    assert [part for part in (*shown, *unseen) if part in text] == shown


def test_raised_and_lowered_digits_in_a_pdf():
    shift = ") Tj /F 7 Tf {} Ts ({}) Tj /F 10 Tf 0 Ts (".format
    line = f"Of 104 hives, one has 10{shift(4, 4)} bees that drink H{shift(-2, 2)}O all day."
    assert (
        extract(drawn([(50, 700, line)])).text
        == "Of 104 hives, one has 10⁴ bees that drink H₂O all day."
    )


def test_raised_text_in_a_word_97_file(vectors):
    """The file's mark for deleted text is swapped for the one that raises it."""
    body = (vectors / "office/word-extractor-test14.doc").read_bytes()
    raised = body.replace(b"\x00\x08\x81", b"\x48\x2a\x01").replace(
        b"\x00\x08\x01", b"\x48\x2a\x01"
    )
    raised = raised.replace(b"deleted", b"1234567").replace(
        "deleted".encode("utf-16-le"), "1234567".encode("utf-16-le")
    )
    assert word97.mended(raised)[1][0xC0].startswith(SHIFTS["superscript"][0])
    assert "1234567" in extract(raised).text


def test_dates_in_a_workbook_are_as_their_formats_show_them():
    book = openpyxl.Workbook()
    formats = {
        "yyyy": "2024",
        "d mmmm yyyy, dddd": "5 March 2024, Tuesday",
        "h:mm AM/PM": "1:30 PM",
        "[h]:mm": "1088557:30",
    }
    for row, code in enumerate(formats, 1):
        book.active.cell(row, 1, code)
        book.active.cell(row, 2, 45356.5625).number_format = code
    assert extract(saved(book)).text.split("\n")[1:] == [
        f"{code} {shown}" for code, shown in formats.items()
    ]
