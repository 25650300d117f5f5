"""The public surface, as plain data. As a script, it prints what the installed release offers."""

import dataclasses
import inspect
import json
import re
import sys
from pathlib import Path

import topic_crawler
import topic_crawler.crawl
from topic_crawler.arguments import Arguments
from topic_crawler.cli.parser import build_parser
from topic_crawler.reasons import Reason
from topic_crawler.web.app import create_app
from topic_crawler.web.guard import Guard


def _parameters(function):
    return [
        f"{parameter.kind.name} {parameter.name}"
        + ("" if parameter.default is parameter.empty else f"={parameter.default!r}")
        for parameter in inspect.signature(function).parameters.values()
    ]


def _calls():
    """From each public callable's path to its parameters, in order."""
    calls = {}
    for package in (topic_crawler, topic_crawler.crawl):
        for name in package.__all__:
            path, thing = f"{package.__name__}.{name}", getattr(package, name)
            if not inspect.isclass(thing):
                calls[path] = _parameters(thing)
                continue
            for member in vars(thing):
                is_public = not member.startswith("_") or member in ("__init__", "__enter__")
                if is_public and inspect.isroutine(getattr(thing, member)):
                    calls[f"{path}.{member}"] = _parameters(getattr(thing, member))
            calls.setdefault(path, [])
    return calls


def _commands():
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        for action in command._actions:
            for flag in action.option_strings or [action.metavar]:
                yield f"{name} {flag}"
                yield from (f"{name} {flag} {choice}" for choice in action.choices or ())


def _settings():
    """Those that the manual names."""
    manual = "".join(path.read_text("utf-8") for path in Path("docs").glob("*.md"))
    return set(re.findall(r"`([A-Z]+(?:_[A-Z]+)+)`", manual)) - {"TEST_VECTORS"}


def surface(crawl):
    routes = create_app(crawl, Guard()).url_map.iter_rules()
    names = {
        "arguments": [f"{field.name}={field.default!r}" for field in dataclasses.fields(Arguments)],
        "commands": _commands(),
        "reasons": [f"{reason}: {reason.state.name}" for reason in Reason],
        "routes": [f"{method} {rule}" for rule in routes for method in rule.methods],
        "settings": _settings(),
    }
    return {"calls": _calls()} | {kind: sorted(members) for kind, members in names.items()}


if __name__ == "__main__":
    print(json.dumps(surface(sys.argv[1]), indent=1))
