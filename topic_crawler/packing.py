"""The compressed form in which responses and other large values are stored."""

import sys
import zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "compress", "decompress", "zstd"]
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def compress(data: bytes) -> bytes:
    return zstd.compress(data, 1)


def decompress(packed: bytes) -> bytes:
    """Versions 1 and 2 of the store have zlib."""
    return zstd.decompress(packed) if packed.startswith(ZSTD_MAGIC) else zlib.decompress(packed)
