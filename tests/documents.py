"""Small PDFs and office files, made by other libraries than those that read them, or by hand."""

import io
import textwrap

import docx
import openpyxl
import pptx
from docx.opc.constants import RELATIONSHIP_TYPE


def pdf(title, text, link="http://a.test/from-pdf"):
    lines = " ".join(f"({line}) Tj 0 -13 Td" for line in textwrap.wrap(text, 70))
    stream = f"BT /F 20 Tf 50 750 Td ({title}) Tj /F 11 Tf 0 -40 Td {lines} ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R /Annots [6 0 R] "
        "/Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI ({link}) >> >>",
    ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


def drawn(*pages):
    """A PDF whose pages are lists of (x, y, text), in the order drawn."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 600 800] "
        "/Resources << /Font << /F 3 0 R >> >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for pieces in pages:
        stream = " ".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in pieces)
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(title, text, link="http://a.test/from-word"):
    document = docx.Document()
    document.add_heading(title, 1)
    document.add_paragraph(text)
    document.add_paragraph("An item", "List Bullet")
    for cell, value in zip(
        document.add_table(2, 2)._cells, ["Year", "Watts", "2020", "5"], strict=True
    ):
        cell.text = value
    document.part.relate_to(link, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    return saved(document)


def excel(title, text, link="http://a.test/from-excel"):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in (["Year", "Watts"], [2020, 5], [text]):
        book.active.append(row)
    book.active["A2"].hyperlink = link
    return saved(book)


def slides(title, text, link="http://a.test/from-slides"):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = title, text
    slide.placeholders[1].text_frame.paragraphs[0].runs[0].hyperlink.address = link
    return saved(deck)


MAKERS = pdf, word, excel, slides
