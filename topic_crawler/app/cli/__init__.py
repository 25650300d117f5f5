"""The `topic-crawler` command. Each subcommand's module is imported only when it runs."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from topic_crawler import terminal
from topic_crawler.app.cli.options import build_parser
from topic_crawler.errors import CrawlError


def main(words: Sequence[str] | None = None) -> None:
    terminal.prepare()
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # more are slower on matrices this small
    parser = build_parser()
    try:
        options = parser.parse_args(words)
        if options.command is None:
            parser.print_help()
            return
        module, _, function = options.run.partition(":")
        getattr(import_module(f"{__name__}.{module}"), function)(options)
        sys.stdout.flush()
    except CrawlError as error:
        terminal.say(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _discard_output()
    except OSError as error:
        _discard_output()
        terminal.say(f"Cannot write {error.filename or 'the output'}: {error.strerror or error}.")
        sys.exit(1)


def _discard_output() -> None:
    """Or else Python would try again to write it, on the way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
