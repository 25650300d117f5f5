"""One child process and the pipes to it. It imports little, so that one can start early."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

# The matrices here are small: more threads would only spin on the cores that parse pages.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_PIPE_SIZE = 1 << 18  # bytes: most jobs then cross without a switch of process
_early: list["Process"] = []


class Process:
    """A child that answers one job at a time."""

    def __init__(self, learns: bool, options: bytes = b"") -> None:
        home = str(Path(__file__).parents[2])
        path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home)))
        role = ["learn"] if learns else []
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", "topic_crawler.crawl.child", *role],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_SIZE,
            env={**os.environ, **ONE_THREAD, "PYTHONPATH": path},
            # Ctrl-C is for the crawl, which then finishes what it has. A new session would do that
            # too, but Linux shares the CPU out evenly among sessions, whatever their niceness.
            process_group=0,
        )
        self.unsent = options
        self.edition: object = None  # of the state that it judges by

    def ask(self, *messages: object) -> Any:
        """The last is the job."""
        assert self.child.stdin and self.child.stdout
        pickles = (pickle.dumps(message, pickle.HIGHEST_PROTOCOL) for message in messages)
        self.child.stdin.write(b"".join([self.unsent, *pickles]))
        self.child.stdin.flush()
        self.unsent = b""
        return pickle.load(self.child.stdout)

    def end(self) -> None:
        self.child.kill()
        with suppress(OSError, ValueError):
            self.child.communicate()


def start_learner_early() -> None:
    """Its scikit-learn is the slowest thing to load, so it loads while Scrapy does."""
    _early.append(Process(learns=True))


def learner() -> Process:
    return _early.pop() if _early else Process(learns=True)
