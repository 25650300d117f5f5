"""The types of document that a crawl knows, and which of them it reads."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class DocumentType:
    """`reader` names the module of `extraction` whose `convert` turns such a file into HTML."""

    extensions: tuple[str, ...]
    media_type: str  # a pattern
    signature: bytes = b""  # a pattern for a file's first bytes
    reader: str = ""


DOCUMENT_TYPES = (
    # Some servers put a few stray bytes first.
    DocumentType(("pdf",), "pdf", rb"\s{0,1000}.{0,7}?\s{0,16}%PDF-", "pdf"),
    DocumentType(
        ("docx", "xlsx", "pptx"),
        "officedocument",
        rb"(?=PK\x03\x04).{0,4000}?PK\x03\x04.{26}"
        rb"(?:\[Content_Types\]|_rels/|docProps/|docMetadata/|word/|xl/|ppt/|customXml/)",
        "office",
    ),
    DocumentType(
        ("doc", "xls", "ppt"), "msword|ms-excel|ms-powerpoint", rb"\xd0\xcf\x11\xe0", "office"
    ),
    DocumentType(("odt", "ods", "odp"), "opendocument"),
    DocumentType(("rtf", "epub", "ps", "caj", "csv"), "epub|rtf|csv"),
)
_BY_EXTENSION = {name: kind for kind in DOCUMENT_TYPES for name in kind.extensions}


def type_by_path(path: str) -> DocumentType | None:
    return _BY_EXTENSION.get(path.rpartition(".")[2].lower())


def type_by_content(head: bytes) -> DocumentType | None:
    signed = (kind for kind in DOCUMENT_TYPES if kind.signature)
    return next((kind for kind in signed if re.match(kind.signature, head, re.S)), None)


def is_document_type(media_type: str) -> bool:
    return any(re.search(kind.media_type, media_type) for kind in DOCUMENT_TYPES)
