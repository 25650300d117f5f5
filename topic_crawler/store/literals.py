"""Values as PostgreSQL literals. A message of many statements can take no parameters."""

import re
from collections.abc import Sequence
from typing import Any

from psycopg import Connection
from psycopg.adapt import Transformer

_PARAMETER = re.compile(r"\?|(?<![:\w]):([a-z_]+)")


def _elements(kind: str, values: Sequence[Any]) -> list[str]:
    if kind == "text":
        escaped = (value and value.replace("\\", "\\\\").replace('"', '\\"') for value in values)
        return ["NULL" if text is None else f'"{text}"' for text in escaped]
    if kind == "bytea":
        return ["NULL" if value is None else f"\\\\x{value.hex()}" for value in values]
    number = int if kind == "int8" else float
    return ["NULL" if value is None else repr(number(value)) for value in values]


class Literals:
    """Writes values into SQL text, so that many statements fit in one message."""

    def __init__(self, connection: Connection[Any]) -> None:
        self._quote = Transformer(connection).as_literal

    def bind(self, sql: str, values: Sequence[Any]) -> bytes:
        """Puts the values in the place of each `?`, or those of a dict in that of each `:name`."""
        if not values:
            return sql.encode()
        parts, in_order = _PARAMETER.split(sql), iter(values)
        bound = [parts[0].encode()]
        for name, rest in zip(parts[1::2], parts[2::2], strict=True):
            bound += [self._quote(values[0][name] if name else next(in_order)), rest.encode()]
        return b"".join(bound)

    def array(self, kind: str, values: Sequence[Any]) -> bytes:
        """psycopg's own way with lists takes several times as long."""
        quoted = self._quote(f"{{{','.join(_elements(kind, values))}}}")
        return quoted + f"::{kind}[]".encode()
