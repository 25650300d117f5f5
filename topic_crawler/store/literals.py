"""Values as PostgreSQL literals. A message of many statements can take no parameters."""

import re
from collections.abc import Sequence
from typing import Any

from psycopg import Connection
from psycopg.adapt import Transformer

_PARAMETER = re.compile(r"\?|(?<![:\w]):([a-z_]+)")


def _elements(kind: str, values: Sequence[Any]) -> list[str]:
    if kind == "text":
        escaped = (own and own.replace("\\", "\\\\").replace('"', '\\"') for own in values)
        return ["NULL" if own is None else f'"{own}"' for own in escaped]
    if kind == "bytea":
        return ["NULL" if own is None else f"\\\\x{own.hex()}" for own in values]
    number = int if kind == "int8" else float
    return ["NULL" if own is None else repr(number(own)) for own in values]


class Literals:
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
