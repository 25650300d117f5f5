"""Reading a request's values."""

from typing import Any

from flask import abort, request

from topic_crawler import urls

DEEPEST = 100_000_000  # as an offset
Json = dict[str, Any]


def sent_json() -> Any:
    """A form on another site cannot send JSON."""
    try:
        return request.get_json()
    except RecursionError:
        abort(400, "That JSON is nested too deeply.")


def number(name: str, default: int, most: int) -> int:
    text = request.args.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) <= most):
        abort(400, f"{name} must be a whole number up to {most}.")
    return int(text)


def http_url(text: object) -> str:
    if not isinstance(text, str) or not (url := urls.resolve(text)):
        abort(400, "url must be an http or https URL.")
    return url


def sent_text(name: str) -> str | None:
    """A field of the request's JSON."""
    body = sent_json()
    value = body.get(name) if isinstance(body, dict) else 0
    if value is not None and not isinstance(value, str):
        abort(400, f"Send {name} as text.")
    return value and value.encode(errors="replace").decode()
