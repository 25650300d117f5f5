"""Mends a Word 97 file for anydoc, which reads no deleted, hidden, raised or lowered style.

Such characters are overwritten by stand-ins that the file does not use, to be translated back in
the text that anydoc gives. The structures are those of [MS-DOC], sections 2.5 to 2.9.
"""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import olefile

from topic_crawler.extraction.documents.conversion import shifted

_DELETED, _HIDDEN, _SHIFT = 0x0800, 0x083C, 0x2A48  # sprmCFRMarkDel, sprmCFVanish and sprmCIss
_SHIFTS = {1: "superscript", 2: "subscript"}
_UNSEEN = "unseen"
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)  # None: the operand begins with its size
_FLAGS, _CHARACTER_RUNS, _PIECES = 0x0A, 0xFA, 0x1A2  # offsets in the file's header
_IN_TABLE_1 = 0x0200
_ONE_BYTE = 0x40000000
_PAGE = 512
_STAND_INS = range(0xC0, 0x100)  # the same in a piece of either width


class _Piece(NamedTuple):
    start: int
    end: int
    width: int  # bytes to a character

    def codes(self, stream: bytes | bytearray) -> set[int]:
        count = (self.end - self.start) // self.width
        return set(struct.unpack_from(f"<{count}{'BH'[self.width - 1]}", stream, self.start))


def _part(stream: bytes, table: bytes, offset: int) -> bytes:
    start, size = struct.unpack_from("<II", stream, offset)
    return table[start : start + size]


def _pieces(clx: bytes) -> Iterator[_Piece]:
    while clx[0] == 1:  # properties come before the table of pieces
        clx = clx[3 + struct.unpack_from("<H", clx, 1)[0] :]
    count = (len(clx) - 9) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", clx, 5)
    for number in range(count):
        (place,) = struct.unpack_from("<I", clx, 5 + 4 * (count + 1) + 8 * number + 2)
        start, width = ((place ^ _ONE_BYTE) // 2, 1) if place & _ONE_BYTE else (place, 2)
        yield _Piece(start, start + width * (bounds[number + 1] - bounds[number]), width)


def _style(properties: bytes) -> str:
    style, place = "", 0
    while place + 2 < len(properties):
        code, value = struct.unpack_from("<HB", properties, place)
        if code in (_DELETED, _HIDDEN) and value & 1:
            return _UNSEEN
        if code == _SHIFT:
            style = _SHIFTS.get(value, "")
        place += 2 + (_OPERAND_SIZES[code >> 13] or 1 + value)
    return style


def _styled_runs(stream: bytes, index: bytes) -> Iterator[tuple[int, int, str]]:
    """Each run's start and end in the stream, and its style."""
    pages = max(0, len(index) - 4) // 8
    for number in struct.unpack_from(f"<{pages}I", index, 4 * (pages + 1)) if pages else ():
        page = stream[number * _PAGE : (number + 1) * _PAGE]
        bounds = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for run, half in enumerate(page[4 * len(bounds) :][: page[-1]]):
            if half and (style := _style(page[2 * half + 1 :][: page[2 * half]])):
                yield bounds[run], bounds[run + 1], style


def _with_stand_ins(stream: bytes, table: bytes) -> tuple[bytes, dict[int, str]]:
    runs = list(_styled_runs(stream, _part(stream, table, _CHARACTER_RUNS)))
    pieces = list(_pieces(_part(stream, table, _PIECES))) if runs else []
    free = sorted(set(_STAND_INS).difference(*(piece.codes(stream) for piece in pieces)))
    mended, stand_ins = bytearray(stream), dict[str, int]()
    for start, end, style in runs:
        for piece in pieces:
            for place in range(max(start, piece.start), min(end, piece.end), piece.width):
                raw = stream[place : place + piece.width]
                character = raw.decode("cp1252" if piece.width == 1 else "utf-16-le", "replace")
                meaning = "" if style == _UNSEEN else shifted(character, style)
                # Control characters give the text its structure.
                if character >= " " and (meaning in stand_ins or len(stand_ins) < len(free)):
                    code = stand_ins.setdefault(meaning, free[min(len(stand_ins), len(free) - 1)])
                    mended[place : place + piece.width] = code.to_bytes(piece.width, "little")
    return bytes(mended), {code: meaning for meaning, code in stand_ins.items()}


def mended(body: bytes) -> tuple[bytes, dict[int, str]]:
    """The file, and the table by which to translate its text. What is amiss is anydoc's to say."""
    try:
        with olefile.OleFileIO(file := io.BytesIO(body), write_mode=True) as compound:
            stream = compound.openstream("WordDocument").read()
            is_in_1 = struct.unpack_from("<H", stream, _FLAGS)[0] & _IN_TABLE_1
            table = compound.openstream("1Table" if is_in_1 else "0Table").read()
            stream, meanings = _with_stand_ins(stream, table)
            if not meanings:
                return body, {}
            compound.write_stream("WordDocument", stream)
            return file.getvalue(), meanings
    except (OSError, ValueError, IndexError, struct.error):
        return body, {}
