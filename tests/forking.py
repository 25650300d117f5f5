"""Starts crawls by forking a process that has the libraries loaded.

A new interpreter spends five seconds of CPU on imports, which is most of what a small crawl costs.
"""

import multiprocessing
import os
import subprocess
import sys
import threading
from multiprocessing.reduction import DupFd

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


def _run(words, folder, variables, stderr):
    from tests.preloaded import run_scrapy

    os.dup2(stderr.detach(), 2)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    run_scrapy(words)


class _Descriptor:
    """Arrives in the new process as a copy of this file descriptor."""

    def __init__(self, number):
        self.number = number

    def __reduce__(self):
        return next, (iter([DupFd(self.number)]),)


class ForkedScrapy:
    """The `scrapy` command, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, words, cwd, env):
        reading, writing = os.pipe()
        self.stderr = os.fdopen(reading, encoding="utf-8")
        self._process = _CONTEXT.Process(target=_run, args=(words, cwd, env, _Descriptor(writing)))
        self._process.start()
        os.close(writing)
        self.pid, self.kill, self.terminate = (
            self._process.pid,
            self._process.kill,
            self._process.terminate,
        )

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("scrapy", timeout)
        return self.returncode

    def communicate(self, timeout=None):
        said = []
        reader = threading.Thread(target=lambda: said.append(self.stderr.read()), daemon=True)
        reader.start()
        self.wait(timeout)
        reader.join()
        return None, said[0]
