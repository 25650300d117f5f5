"""Bytes to text: a BOM wins, a label that does not decode gives way, and detection comes last."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import webencodings

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Pages labelled with these use the larger sets that browsers accept under the same names.
_SUPERSETS = {"gbk": "gb18030", "big5": "big5hkscs", "shift_jis": "cp932", "euc-kr": "cp949"}
_HEADER_LABEL = re.compile(r"charset\s*=\s*[\"']?\s*([\w:.-]+)", re.I)
_OWN_LABEL = re.compile(
    rb"<(?:meta[^<>]{0,200}?charset|\?xml[^<>]{0,60}?encoding)\s*=\s*[\"']?\s*([\w:.-]+)", re.I
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_ACCENTS = re.compile(rb"[A-Za-z][\xc0-\xff]{1,2}(?=[A-Za-z])")
_SAMPLE = 200_000  # bytes
_EUROS = {"gb18030": b"\x80", "big5hkscs": b"\xa3\xe1"}
_MULTI_BYTE = frozenset({"utf-8", "euc_jp", *_SUPERSETS.values()})
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"\x1f\x8b", b"ID3")


def is_binary(head: bytes) -> bool:
    """Whether a file that starts with these bytes is something other than text."""
    head = head[:1024]
    if head.startswith(tuple(bom for bom, _ in _BOMS)) or _bare_utf16(head):
        return False
    return head.startswith(_SIGNATURES) or len(_CONTROL_BYTES.findall(head)) * 20 > len(head)


def decode(body: bytes, content_type: str = "") -> tuple[str, str]:
    """The text, and the Python name of the encoding that it was read in. Never raises."""
    for bom, name in _BOMS:
        if body.startswith(bom):
            return body[len(bom) :].decode(name, "replace"), name
    if bare := _bare_utf16(body[:1024]):
        return body.decode(bare, "replace"), bare
    labels = list(dict.fromkeys(_labels(body, content_type)))
    if body.isascii():
        name = labels[0] if labels else "utf-8"
        return body.decode(name, "replace"), name
    # Other encodings hardly ever form valid UTF-8, whereas UTF-8 often passes as GBK.
    with suppress(UnicodeError):
        text = codecs.getincrementaldecoder("utf-8")().decode(body)
        if not text.isascii():
            return text, "utf-8"
    # Any bytes pass as windows-1252, which servers claim by default, so that label proves nothing.
    if labels[:1] == ["cp1252"] and _is_latin(body):
        return _read(body, "cp1252"), "cp1252"
    trusted = [name for name in labels if name != "cp1252"]
    for name in trusted:
        text = _read(body, name)
        if "\ufffd" not in text and (
            name not in ("gb18030", "big5hkscs") or _common_character_share(text) > 0.5
        ):
            return text, name
    return _detect(body, labels)


def _is_latin(body: bytes) -> bool:
    """Accented letters come one or two at a time, within words; Chinese bytes come in runs."""
    runs = len(_HIGH_BYTES.findall(body, 0, _SAMPLE))
    return 2 * len(_ACCENTS.findall(body, 0, _SAMPLE)) > runs


def _as_browsers_do(error: UnicodeError) -> tuple[str, int]:
    """Python's codecs lack the euro signs that WHATWG's GBK and Big5 have."""
    assert isinstance(error, UnicodeDecodeError)
    euro = _EUROS.get(error.encoding)
    if euro and error.object.startswith(euro, error.start):
        return "€", error.start + len(euro)
    return "\ufffd", error.end


codecs.register_error("whatwg", _as_browsers_do)


def _bare_utf16(head: bytes) -> str | None:
    """UTF-16 without a BOM shows by the zero in every other byte of its ASCII."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if len(head) < 8 or max(even, odd) * 4 < len(head) or min(even, odd) * 40 > len(head):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _labels(body: bytes, content_type: str) -> Iterator[str]:
    header, declared = _HEADER_LABEL.search(content_type), _OWN_LABEL.search(body[:8192])
    for label in (header and header[1], declared and declared[1].decode()):
        encoding = webencodings.lookup(label) if label and label.isascii() else None
        if encoding and not encoding.name.startswith(("utf-16", "replacement", "x-user")):
            yield _SUPERSETS.get(encoding.name, encoding.codec_info.name)


def _read(body: bytes, name: str) -> str:
    """Decodes without the last character, if the body was cut inside it."""
    try:
        return codecs.getincrementaldecoder(name)("whatwg").decode(body)
    except UnicodeError:
        return body.decode(name, "replace")


def _damage(text: str) -> float:
    """The share of the characters beyond ASCII that did not decode."""
    broken = text.count("\ufffd")
    return broken and broken / sum(map(len, _NON_ASCII.findall(text)))


@lru_cache(maxsize=10_000)
def _is_everyday(character: str) -> bool:
    """Both national standards list punctuation and everyday characters before the rare ones."""
    simplified, traditional = (character.encode(name, "ignore") for name in ("gb2312", "big5"))
    return (
        character == "€"
        or b"\xb0" <= simplified < b"\xd8"
        or b"\xa1" <= simplified < b"\xa4"
        or b"\xa4\x40" <= traditional < b"\xc6\xa0"
    )


def _common_character_share(text: str) -> float:
    """How much the text reads like Chinese, from 0 to 1."""
    sample = "".join(run[0] for run in islice(_NON_ASCII.finditer(text), 100))[:400]
    return sum(map(_is_everyday, sample)) / max(1, len(sample))


def _detect(body: bytes, labels: list[str]) -> tuple[str, str]:
    for name in dict.fromkeys(("utf-8", *labels)):  # right but for a few stray bytes
        text = _read(body, name)
        is_readable = name not in ("gb18030", "big5hkscs") or _common_character_share(text) > 0.5
        if name in _MULTI_BYTE and _damage(text) < 0.1 and is_readable and not text.isascii():
            return text, name
    # Accented letters stand alone among ASCII ones; Chinese bytes come in runs.
    runs = _HIGH_BYTES.findall(body, 0, _SAMPLE)
    if sum(map(len, runs)) > 1.4 * len(runs):
        readings = [(_read(body, name), name) for name in ("gb18030", "big5hkscs")]
        best = max(readings, key=lambda reading: _common_character_share(reading[0]))
        if _common_character_share(best[0]) > 0.7:
            return best
        import charset_normalizer

        sound = [name for name in labels if name != "cp1252" and not _damage(_read(body, name))]
        if sound:
            return _read(body, sound[0]), sound[0]
        if "cp1252" not in labels and (guess := charset_normalizer.from_bytes(body).best()):
            return _read(body, guess.encoding), guess.encoding
    name = "utf-8" if _read(body, "utf-8").isascii() and "cp1252" not in labels else "cp1252"
    return _read(body, name), name
