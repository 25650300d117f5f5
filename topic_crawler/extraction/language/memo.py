"""A cache for the small strings that pages repeat."""

from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")


class Memo(dict[str, _T]):
    """A bounded cache of a function, several times faster to look up in bulk than `lru_cache`."""

    def __init__(self, function: Callable[[str], _T], size: int, longest: int = 300) -> None:
        self._function, self._size, self._longest = function, size, longest

    def __missing__(self, key: str) -> _T:
        if len(key) > self._longest:
            return self._function(key)
        if len(self) >= self._size:
            self.clear()
        value = self[key] = self._function(key)
        return value
