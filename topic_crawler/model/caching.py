"""A base for the dataclasses of a crawl's state that have cached properties."""

from dataclasses import fields
from typing import Any


class Caching:
    """It is pickled without them: they are large, and another thread may add one meanwhile."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
