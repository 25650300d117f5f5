"""A Scrapy extension that says how long the steps of a cycle held the crawl's own thread."""

import sys
import time

from scrapy import signals

from topic_crawler.learning.cycles import Learner


class Stalls:
    def __init__(self, crawler):
        self.times = [0.0]
        for name in ("training_set", "adopt", "step"):
            setattr(Learner, name, self._timed(getattr(Learner, name)))
        crawler.signals.connect(self._tell, signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def _timed(self, step):
        def timed(*arguments):
            began = time.monotonic()
            result = step(*arguments)
            self.times.append(time.monotonic() - began)
            return result

        return timed

    def _tell(self):
        over = sum(seconds > 0.25 for seconds in self.times)
        print(f"longest cycle step {max(self.times) * 1000:.0f} ms ({over} over)", file=sys.stderr)
