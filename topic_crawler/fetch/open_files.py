"""Shares out the process's limit on open files, which on macOS is as low as 256."""

import sys

_WITHOUT_A_LIMIT = 16_384
_FOR_THE_REST = 64  # the store, the parsers' pipes, feeds and name lookups


def _for_connections() -> int:
    if sys.platform == "win32":
        return _WITHOUT_A_LIMIT
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _WITHOUT_A_LIMIT if limit == resource.RLIM_INFINITY else limit - _FOR_THE_REST


def most_downloads() -> int:
    return max(1, _for_connections() * 2 // 3)


def most_idle_connections() -> int:
    return _for_connections() // 3
