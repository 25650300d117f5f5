"""How many cores this process may use."""

from joblib import cpu_count


def usable_cores() -> int:
    """It heeds CPU affinity and a container's quota."""
    return int(cpu_count())
