"""The Markdown of a page that was stored without it, from its response."""

from contextlib import suppress

from topic_crawler.extraction.layout import unpack_numbers
from topic_crawler.extraction.markdown import from_text
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.reading import Reading
from topic_crawler.extraction.source import Source
from topic_crawler.reasons import FetchError


def markdown_of(url: str, content_type: str, body: bytes, blocks: bytes, text: str) -> str:
    """Plain paragraphs, should these blocks of the response no longer give the stored text."""

    def stored_reading(source: Source) -> Reading:
        count = len(source.layout.blocks)
        return Reading([number for number in unpack_numbers(blocks) if number < count], "")

    with suppress(FetchError):
        page = parse(url, body, {"content-type": content_type}, reader=stored_reading)
        if page.text == text:
            return page.markdown
    return from_text(text)
