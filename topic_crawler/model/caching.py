"""A base for the parts of a crawl's state that have cached properties."""

from typing import Any


class Caching:
    """One thread may pickle it for a child process while another fills a cached property."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self).copy()  # pickle fails on a dict that grows as it is read
