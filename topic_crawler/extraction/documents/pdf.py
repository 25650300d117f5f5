"""A PDF as HTML. LiteParse finds the blocks of each page, and here the pages are joined."""

import re
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import Any

from liteparse import LiteParse, ParseError
from liteparse.types import AnnotationRect, LayoutBlock, ParsedPage
from markdown_it import MarkdownIt
from wordfreq import zipf_frequency

from topic_crawler.extraction.documents.conversion import Converted
from topic_crawler.extraction.documents.pdf_shifts import mark_shifts
from topic_crawler.extraction.language.characters import CHINESE_TEXT
from topic_crawler.reasons import FetchError, Reason

MAX_PAGES = 2000
_PASSWORD_FIELD = 1 << 13
_STAMP = 25  # characters, which a scanner or a watermark may put on each page
_MARGIN = 0.1  # of a page's height
_APART = 1.8  # times its height, from a running head to the nearest line of the text
_LIGATURES = re.compile("[\ufb00-\ufb06\u2f00-\u2fdf]")
_SPACE_IN_CHINESE = re.compile(rf"(?<=[{CHINESE_TEXT}]) (?=[{CHINESE_TEXT}])")
_BROKEN_COMPOUND = re.compile(r"(?<=[A-Za-z]-) (?=\d)")
_AT_LINE_END = re.compile(r"([A-Za-z]{3,})-\n([a-z]{3,})")
_COMMON, _RARE = 3.8, 1.6  # on the Zipf scale
_PAGE_NUMBER = re.compile(r"\W*(?:page |p\. ?|第)?\s*0(?:\s*(?:of|/|页\W*共)\s*0)?\s*页?\W*", re.I)
_ADDRESS = re.compile(r"https?://[!#-;=?-~]+[\w/]", re.A)
_STYLES = MarkdownIt("zero").enable(["emphasis", "escape", "backticks", "link"])
_ALWAYS: dict[str, Any] = {
    "ocr_enabled": False,
    "quiet": True,
    "num_workers": 1,
    "continue_on_page_error": True,
}
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not thread-safe


def _parse(body: bytes, **options: Any) -> Any:
    try:
        with _ONE_AT_A_TIME:
            return LiteParse(**_ALWAYS, **options).parse(body)
    except ParseError as error:
        if "password" in str(error).lower():
            raise FetchError(Reason.LOCKED, "it needs a password") from error
        raise FetchError(Reason.DAMAGED, "not a whole PDF") from error


def convert(body: bytes) -> Converted:
    body = body[body.find(b"%PDF-") :]
    opening = _parse(body, max_pages=1, extract_document_metadata=True)
    if opening.total_pages > MAX_PAGES:
        raise FetchError(Reason.TOO_LARGE, f"more than {MAX_PAGES:,} pages")
    # Its own search for running heads takes rows of tables too.
    pages: list[ParsedPage] = _parse(
        body,
        max_pages=MAX_PAGES,
        output_format="markdown",
        extract_blocks=True,
        extract_annotations=True,
        extract_form_fields=True,
        keep_headers_footers=True,
    ).pages
    if not pages:
        raise FetchError(Reason.DAMAGED, "none of its pages can be read")
    with _ONE_AT_A_TIME:
        mark_shifts(body, pages)
    if all(len(page.text.strip()) < _STAMP for page in pages) and b"/Image" in body:
        raise FetchError(Reason.SCANNED, "it has images and no text")
    converted = Converted(created=(opening.doc_meta and opening.doc_meta.creation_date) or "")
    for block in _joined(pages):
        converted.add(_markup(block))
    for page in pages:
        converted.links += [note.uri for note in page.annotations or () if note.uri]
        converted.links += _ADDRESS.findall(page.text)
    return converted


def _margin_lines(page: ParsedPage) -> Iterator[list[str]]:
    """The pieces of its first and last lines, if they are in the margin and apart from the rest."""
    items = sorted((item for item in page.text_items if item.text.strip()), key=lambda i: i.y)
    for ordered in (items, items[::-1]) if items else ():
        outer = ordered[0]
        line = [item for item in ordered if abs(item.y - outer.y) < outer.height / 2]
        rest = ordered[len(line) :]
        in_margin = min(outer.y, page.height - outer.y - outer.height) < _MARGIN * page.height
        is_apart = not rest or abs(rest[0].y - outer.y) > _APART * outer.height
        is_number = _PAGE_NUMBER.fullmatch(_shape([item.text for item in line]))
        if (in_margin or is_number) and is_apart and rest:
            yield [item.text.strip() for item in sorted(line, key=lambda item: item.x)]


def _shape(pieces: list[str]) -> str:
    return re.sub(r"\d+", "0", " ".join(pieces))


def _running_heads(pages: list[ParsedPage]) -> list[list[str]]:
    """For each page, its margin's lines that others have too, but for the page's number."""

    def forms(line: list[str], page: int) -> set[str]:
        text = " ".join(line)
        if _PAGE_NUMBER.fullmatch(_shape(line)):
            return {"page number"}
        # "Article 3" at the top of the third page would pass for a numbered head.
        numbers = re.finditer(r"\d{1,4}", text) if len(text) > 20 else ()
        return {text} | {
            f"{text[: n.start()]}{int(n[0]) - page}{text[n.end() :]}#" for n in numbers
        }

    lines = [[(line, forms(line, page.page_num)) for line in _margin_lines(page)] for page in pages]
    seen = Counter(form for found in lines for _, its in found for form in its)
    least = max(2, len(pages) / 4)
    return [
        [" ".join(line) for line, its in found if any(seen[form] >= least for form in its)]
        for found in lines
    ]


def _without(head: str, blocks: list[LayoutBlock]) -> None:
    """The head is a block of its own, or has been joined to the text or the table beside it."""
    sought = r"[\s*]*".join(map(re.escape, head.replace(" ", "")))
    whole, at_an_end = rf"[\s*]*{sought}[\s*]*", rf"^\**{sought}\** | \**{sought}\**$"
    for place, block in enumerate(blocks):
        if block.kind != "table" and re.fullmatch(whole, _words(block)):
            del blocks[place]
            return
    for block in (*blocks[-1:], *blocks[:1]):
        if block.text and re.search(at_an_end, block.text):
            block.text = re.sub(at_an_end, "", block.text, count=1)
            return
        rows = _rows(block)
        kept = [row for row in rows if not re.fullmatch(whole, " ".join(c.text for c in row))]
        if len(kept) < len(rows):
            block.header, block.rows = None, kept
            return
    pieces = [block for block in (*blocks[:3], *blocks[-3:]) if block.text and block.text in head]
    if sum(len(block.text or "") + 1 for block in pieces) == len(head) + 1:
        blocks[:] = [block for block in blocks if all(block is not piece for piece in pieces)]


def _words(block: LayoutBlock) -> str:
    return f"{block.marker or ''}{block.text or ' '.join(block.lines or ())}"


def _rows(block: LayoutBlock) -> list[list[Any]]:
    return [*filter(None, [block.header]), *(block.rows or ())]


def _joined(pages: list[ParsedPage]) -> list[LayoutBlock]:
    """A paragraph or a table that runs over the end of a page is one block."""
    joined: list[LayoutBlock] = []
    for page, heads in zip(pages, _running_heads(pages), strict=True):
        blocks = [block for block in page.blocks or () if block.kind not in ("rule", "figure")]
        _restore_hyphens(page, blocks)
        _fill_in(page, blocks)
        for head in heads:
            _without(head, blocks)
        if joined and blocks and _run_on(joined[-1], blocks[0]):
            del blocks[0]
        joined += blocks
    return joined


def _fill_in(page: ParsedPage, blocks: list[LayoutBlock]) -> None:
    """Puts each answer in a form after the block that its label is likeliest to end."""
    fields = [(field.rect, field) for field in page.form_fields or () if field.rect]
    fields.sort(key=lambda pair: (round(pair[0].y), pair[0].x))
    answers: defaultdict[int, list[str]] = defaultdict(list)  # by the place of the block before
    for rect, field in fields:
        answer = "☑" * bool(field.checked) if field.checked is not None else field.value or ""
        if not answer or field.field_flags & _PASSWORD_FIELD or _is_drawn(answer, rect, page):
            continue
        middle = rect.y + rect.height / 2
        tops = ((block.bbox.y, place) for place, block in enumerate(blocks) if block.bbox)
        _, place = max((top for top in tops if top[0] < middle), default=(0, -1))
        answers[place].append(re.sub(r"[\\*_`\[]", r"\\\g<0>", answer))
    for place in sorted(answers, reverse=True):
        if place >= 0 and blocks[place].kind == "paragraph":
            blocks[place].text = " ".join([blocks[place].text or "", *answers[place]])
        else:
            blocks.insert(place + 1, LayoutBlock("paragraph", " ".join(answers[place])))


def _is_drawn(answer: str, rect: AnnotationRect, page: ParsedPage) -> bool:
    """Whether the page's own text has it there already."""
    level = (item for item in page.text_items if abs(item.y - rect.y) < rect.height)
    return any(answer.split("\n")[0].strip()[:20] in item.text for item in level)


def _restore_hyphens(page: ParsedPage, blocks: list[LayoutBlock]) -> None:
    """LiteParse takes every hyphen or dash at a line's end for the break within one word."""
    for line, following in pairwise(item.text.strip() for item in page.text_items):
        if line.endswith("-") and (pair := _AT_LINE_END.search(f"{line[-40:]}\n{following}")):
            first, second = pair.groups()
            are_words = min(zipf_frequency(word, "en") for word in pair.groups()) > _COMMON
            if are_words and zipf_frequency(first + second, "en") < _RARE:
                for block in blocks:
                    block.text = block.text and block.text.replace(
                        first + second, f"{first}-{second}"
                    )


def _run_on(last: LayoutBlock, following: LayoutBlock) -> bool:
    """Adds the following block to the last, if it continues that."""
    before, after = _rows(last), _rows(following)
    if before and after and len(before[0]) == len(after[0]):
        repeats_header = [cell.text for cell in after[0]] == [cell.text for cell in before[0]]
        last.rows = [*(last.rows or ()), *after[repeats_header:]]
        return True
    if (
        following.kind != "paragraph"
        or last.kind == "heading"
        or not (last.text and following.text)
    ):
        return False
    is_open = last.text[-1].isalnum() or last.text[-1] in ",，、"
    is_chinese = _SPACE_IN_CHINESE.search(f"{last.text[-1]} {following.text[0]}")
    if is_open and len(last.text) > 30 and (following.text[0].islower() or is_chinese):
        last.text += f" {following.text}"
        return True
    return False


def _tidy(text: str | None) -> str:
    text = _LIGATURES.sub(lambda sign: unicodedata.normalize("NFKC", sign[0]), text or "")
    return _BROKEN_COMPOUND.sub("", _SPACE_IN_CHINESE.sub("", text))


def _inline(text: str | None) -> str:
    """A block's text is Markdown, whereas a cell's is plain."""
    return str(_STYLES.renderInline(_tidy(text)))


def _markup(block: LayoutBlock) -> str:
    if rows := _rows(block):
        cells = ("".join(f"<td>{escape(_tidy(cell.text))}" for cell in row) for row in rows)
        return f"<table><tr>{'<tr>'.join(cells)}</table>"
    if block.lines:
        return "<pre>" + escape("\n".join(block.lines)) + "</pre>"
    if block.kind == "list_item":
        if block.ordered:
            return f"<p>{escape(block.marker or '')} {_inline(block.text)}</p>"
        return f"<li>{_inline(block.text)}</li>"
    tag = f"h{min(block.level or 1, 6)}" if block.kind == "heading" else "p"
    return f"<{tag}>{_inline(block.text)}</{tag}>"
