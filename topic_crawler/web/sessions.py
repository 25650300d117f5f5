"""The owner's sessions. Each is an empty file in the user's cache, and so outlasts a restart."""

import hmac
import secrets
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

LIFETIME = 30 * 86400  # seconds


class Sessions:
    """A cookie holds a session's secret. A new token ends every session."""

    def __init__(self, token: str) -> None:
        self._key = token.encode()
        self._folder = platformdirs.user_cache_path("topic-crawler") / "sessions"
        self._unsaved: set[Path] = set()  # where the cache cannot be written

    def _path(self, secret: str) -> Path:
        return (
            self._folder / hmac.digest(self._key, secret.encode(errors="replace"), "sha256").hex()
        )

    def begin(self) -> str:
        path = self._path(secret := secrets.token_hex(16))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path.touch()
        except OSError:
            self._unsaved.add(path)
        return secret

    def end(self, secret: str) -> None:
        self._unsaved.discard(path := self._path(secret))
        with suppress(OSError):
            path.unlink()

    def __contains__(self, secret: str) -> bool:
        path = self._path(secret)
        with suppress(OSError):
            return path.stat().st_mtime > time.time() - LIFETIME
        return path in self._unsaved
