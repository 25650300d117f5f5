"""CPU time of the main process for a page, against that of a Scrapy spider that parses nothing.

    uv run python -m benchmarks.main_process [PAGES [LINKS]]

Both fetch pages of the generated web, on 150 hosts with 15 links each, or so many. Time is counted
from the engine's start to its stop, over all threads. The plain spider is given its URLs.
"""

import json
import subprocess
import sys
import tempfile
import time

import scrapy
from scrapy import signals


class Clock:
    """A Scrapy extension that prints the process's CPU time."""

    @classmethod
    def from_crawler(cls, crawler):
        clock = cls()
        crawler.signals.connect(clock.tell, signals.engine_started)
        crawler.signals.connect(clock.tell, signals.engine_stopped)
        return clock

    def tell(self):
        print(time.process_time())


class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        for number in range(int(self.pages)):
            yield scrapy.Request(f"http://h{number % 150}.test/{number}")

    def parse(self, response):
        pass


def main(pages=5000, links=15):
    from benchmarks import generated
    from tests.running import ROOT, environment

    generated.HOSTS, generated.LINKS = 150, int(links)
    proxy, costs = generated.Proxy(), []
    clock = json.dumps({"benchmarks.main_process.Clock": 0})
    with tempfile.TemporaryDirectory() as folder:
        ours = {"seeds": ",".join(generated.SEEDS), "max_pages": pages, "delay": 0, "out": folder}
        runs = [
            (ROOT, ["crawl", "topic", *(f"-a{name}={value}" for name, value in ours.items())]),
            (folder, ["runspider", __file__, f"-apages={pages}", "-LERROR"]),
        ]
        for place, words in runs:
            printed = subprocess.check_output(
                [sys.executable, "-m", "scrapy", *words, f"-sEXTENSIONS={clock}"],
                cwd=place,
                env=environment(proxy.address, PYTHONPATH=str(ROOT)),
            )
            start, stop = map(float, printed.split())
            costs.append(1000 * (stop - start) / int(pages))
    ours, plain = costs
    print(
        f"{ours:.2f} ms against {plain:.2f}: {ours / plain:.2f} times, or {1000 / ours:.0f} pages/s"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
