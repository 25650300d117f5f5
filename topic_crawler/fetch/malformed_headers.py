"""Mends a response's head before aiohttp's strict parser sees it, as browsers forgive much."""

import asyncio
import re
from typing import Any

import aiohttp
from aiohttp.connector import Connection

LONGEST_HEAD = 256 * 1024
_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_FIELD = re.compile(rb"([!#-'*+.\w^`|~-]+)[ \t]*:[ \t]*([^\0]*)")
# aiohttp alters or drops a cookie that has such bytes, so its jar is given them escaped.
_UNSAFE_IN_A_COOKIE = re.compile(rb'[\x80-\xff"\\, ]|~(?=!)')
_ESCAPED = re.compile(rb"~!([0-9A-F]{2})")
_FOLD = re.compile(rb"\r?\n[ \t]+")


def _escaped(cookie: bytes) -> bytes:
    pair, gap, attributes = cookie.partition(b";")
    name, equals, value = pair.partition(b"=")
    value = _UNSAFE_IN_A_COOKIE.sub(lambda found: b"~!%02X" % ord(found[0]), value.strip())
    return name + equals + value + gap + attributes


def unescaped(cookie: bytes) -> bytes:
    """With the bytes that the server sent."""
    return _ESCAPED.sub(lambda found: bytes.fromhex(found[1].decode()), cookie)


def _mended(head: bytes) -> tuple[bytes, int | None]:
    """The head without what is no field or contradicts another, and the length of the body."""
    status, *lines = _FOLD.sub(b" ", head).lstrip().splitlines() or [b""]
    fields = [(found[1], found[2]) for line in lines if (found := _FIELD.fullmatch(line))]
    values = {name.lower(): value for name, value in reversed(fields)}
    fields = [
        (name, _escaped(value) if name.lower() == b"set-cookie" else value)
        for name, value in fields
        if name.lower() not in (b"content-length", b"transfer-encoding")
    ]
    length = None
    if b"chunked" in values.get(b"transfer-encoding", b"").lower():
        fields.append((b"Transfer-Encoding", b"chunked"))
    elif declared := re.match(rb"\d{1,18}", values.get(b"content-length", b"")):
        fields.append((b"Content-Length", declared[0]))
        length = int(declared[0])
    return b"\r\n".join([status, *map(b": ".join, fields), b"", b""]), length


class _MendingProtocol(asyncio.Protocol):
    """It stands between a connection's transport and aiohttp's protocol, for one response."""

    def __init__(self, protocol: Any) -> None:
        self._protocol = protocol
        self._head: bytes | None = b""  # None once it has been passed on
        self._left: int | None = None

    def connection_lost(self, error: Exception | None) -> None:
        self._protocol.connection_lost(error)

    def eof_received(self) -> None:
        self._protocol.eof_received()

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()

    def data_received(self, data: bytes) -> None:
        head = b""
        while self._head is not None:
            self._head, data = self._head + data, b""
            if not (end := _END_OF_HEAD.search(self._head)):
                if len(self._head) < LONGEST_HEAD:
                    return
                data, self._head = self._head, None  # for the parser to refuse
                break
            whole_head, data = self._head[: end.start()], self._head[end.end() :]
            is_interim = whole_head[9:10] == b"1"
            self._head = b"" if is_interim else None
            if not is_interim:
                head, self._left = _mended(whole_head)
        if self._left is not None:
            if len(data) > self._left:  # the rest would be taken for another response
                data = data[: self._left]
                self._protocol.force_close()
            self._left -= len(data)
        self._protocol.data_received(head + data)


class _CookieTransport:
    def __init__(self, transport: Any) -> None:
        self._transport = transport

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, head: bytes) -> None:
        self._transport.write(re.sub(rb"\nCookie: .*", lambda found: unescaped(found[0]), head))


class ForgivingRequest(aiohttp.ClientRequest):
    """A request whose response may have malformed headers."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        protocol: Any = conn.protocol
        if transport := protocol.transport:
            transport.set_protocol(_MendingProtocol(protocol))
        if "~!" in self.headers.get("Cookie", ""):
            protocol.transport = _CookieTransport(transport)
        try:
            return await super().send(conn)
        finally:
            protocol.transport = protocol.transport and transport
