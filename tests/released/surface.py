"""The public surface, as plain data: those of the product's names that its manual shows.

As a script, it prints what the installed release offers.
"""

import dataclasses
import inspect
import json
import re
import sys
from pathlib import Path

import topic_crawler
import topic_crawler.crawl
from topic_crawler.app.cli.options import build_parser
from topic_crawler.app.web.guard import Guard
from topic_crawler.app.web.routes import create_app
from topic_crawler.arguments import Arguments
from topic_crawler.reasons import Reason

FOR_DEVELOPERS = ("architecture.md", "benchmarks.md", "development.md")


def manual():
    pages = [path for path in Path("docs").glob("*.md") if path.name not in FOR_DEVELOPERS]
    return "".join(path.read_text("utf-8") for path in [Path("README.md"), *pages])


def _parameters(function):
    return [
        f"{parameter.kind.name} {parameter.name}"
        + ("" if parameter.default is parameter.empty else f"={parameter.default!r}")
        for parameter in inspect.signature(function).parameters.values()
    ]


def _calls(text):
    """From each callable's path to its parameters, in order.

    A constructor or a method counts only where the manual calls or defines it.
    """
    calls = {}
    for package in (topic_crawler, topic_crawler.crawl):
        for name in package.__all__:
            path, thing = f"{package.__name__}.{name}", getattr(package, name)
            if not re.search(rf"\b{name}\b", text):
                continue
            calls[path] = [] if inspect.isclass(thing) else _parameters(thing)
            for member in vars(thing) if inspect.isclass(thing) else ():
                written = name if member == "__init__" else member
                is_shown = re.search(rf"(?<!class )\b{written}\(", text)
                if is_shown and inspect.isroutine(getattr(thing, member)):
                    calls[f"{path}.{member}"] = _parameters(getattr(thing, member))
    return calls


def _commands():
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        for action in command._actions:
            for flag in action.option_strings or [action.metavar]:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} {choice}" for choice in action.choices or ())


def _routes(crawl, text):
    for rule in create_app(crawl, Guard("secret")).url_map.iter_rules():
        if rule.rule.removeprefix("/") in text:
            yield from (f"{method} {rule}" for method in rule.methods & {"GET", "POST"})


def surface(crawl):
    text = manual()
    names = {
        "arguments": [f"{field.name}={field.default!r}" for field in dataclasses.fields(Arguments)],
        "commands": _commands(),
        "reasons": [f"{reason}: {reason.state.name}" for reason in Reason],
        "routes": _routes(crawl, text),
        "settings": set(re.findall(r"`([A-Z]+(?:_[A-Z]+)+)`", text)),
    }
    return {"calls": _calls(text)} | {kind: sorted(members) for kind, members in names.items()}


if __name__ == "__main__":
    print(json.dumps(surface(sys.argv[1]), indent=1))
