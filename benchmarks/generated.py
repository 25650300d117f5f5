"""An endless web of invented pages in English and Chinese, and a quick proxy that serves it.

A page's number decides all about it. Its words are drawn by their real frequencies, mixed with
those of one of ten subjects. Links favour the page's own subject, and half of the anchors tell
the target's.
"""

import asyncio
import random
import re
import threading
import time
from itertools import accumulate

import wordfreq

SUBJECTS, HOSTS, PAGES = 10, 2000, 10**9
_STOP_WORDS = 150
_WORDS, LINKS, _POPULAR = 400, 30, 0.4


class Language:
    def __init__(self, is_english):
        listed = wordfreq.get_frequency_dict("en" if is_english else "zh")
        rows = [
            row for row in listed.items() if row[0].isalpha() and row[0].isascii() == is_english
        ]
        rows = rows[_STOP_WORDS:64_000]
        self.space = " " * is_english
        self.words = [word for word, _ in rows]
        weights = list(accumulate(frequency for _, frequency in rows))
        # Slicing one long text costs far less than drawing each page's words.
        self.stream = random.Random(0).choices(self.words, cum_weights=weights, k=2_000_000)

    def text(self, chance, subject, size, share):
        subject_words = self.words[3000 + subject : 5000 : SUBJECTS]
        start, topical = chance.randrange(len(self.stream) - size), int(size * share)
        words = self.stream[start : start + size - topical] + chance.choices(
            subject_words, k=topical
        )
        chance.shuffle(words)
        return self.space.join(words)


LANGUAGES = Language(True), Language(False)


def url(number):
    return f"http://h{number // SUBJECTS % HOSTS}.test/{number}"


def number_of(address):
    found = re.search(r"/(\d+)$", address)
    return int(found[1]) if found else None


def language_of(number):
    return LANGUAGES[number // SUBJECTS % 2]


SEEDS = [url(SUBJECTS * place) for place in range(1, 11)]  # all on subject 0


def page(number):
    chance, subject, language = random.Random(number), number % SUBJECTS, language_of(number)
    links = []
    for place in range(LINKS):
        block = chance.randrange(PAGES // SUBJECTS)
        if place < _POPULAR * LINKS:  # popular pages, which many others link to as well
            block = int((PAGES // SUBJECTS) ** chance.random())
        its_subject = subject if chance.random() < 0.3 else chance.randrange(SUBJECTS)
        anchor = language.text(chance, its_subject, 4, 0.25 * (chance.random() < 0.5))
        links.append(f'<li><a href="{url(block * SUBJECTS + its_subject)}">{anchor}</a>')
    text = "".join(f"<p>{language.text(chance, subject, _WORDS // 5, 0.2)}.</p>" for _ in range(5))
    title = language.text(chance, subject, 6, 0.34)
    return f"<title>{title}</title><article>{text}</article><ul>{''.join(links)}</ul>".encode()


class Proxy:
    """`log` has the time and the number of each page that was asked for."""

    def __init__(self, latency=0.0):
        self.log, self._latency = [], latency
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, parser, writer):
        try:
            while True:
                number = number_of((await parser.readuntil(b"\r\n\r\n")).split()[1].decode())
                status, body = b"404 Not Found", b""
                if number is not None:
                    self.log.append((time.monotonic(), number))
                    status, body = b"200 OK", page(number)
                await asyncio.sleep(self._latency)
                head = b"HTTP/1.1 %b\r\nContent-Type: text/html; charset=utf-8\r\n" % status
                writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
