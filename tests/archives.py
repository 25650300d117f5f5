"""WARC records, written by hand so that a test can make them wrong."""

import gzip
import hashlib

MAY, JUNE, JULY = (f"2024-0{month}-01T10:00:00Z" for month in (5, 6, 7))
HTML = "Content-Type: text/html; charset=utf-8\r\n"


def record(kind, url, block, date=MAY, **fields):
    identity = hashlib.sha1(f"{kind} {url} {date}".encode()).hexdigest()
    fields = {
        "WARC-Type": kind,
        "WARC-Target-URI": url,
        "WARC-Date": date,
        "WARC-Record-ID": f"<urn:uuid:{identity}>",
        "Content-Type": "application/http; msgtype=response",
        "Content-Length": len(block),
    } | {name.replace("_", "-"): value for name, value in fields.items()}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"WARC/1.1\r\n{head}\r\n".encode() + block + b"\r\n\r\n"


def response(url, body, date=MAY, headers=HTML, status="200 OK", kind="response", **fields):
    body = body.encode() if isinstance(body, str) else body
    block = f"HTTP/1.1 {status}\r\n{headers}\r\n".encode("latin-1") + body
    return record(kind, url, block, date, **fields)


def gzipped(records):
    """Each record in a member of its own, as crawlers write them."""
    return b"".join(map(gzip.compress, records))
