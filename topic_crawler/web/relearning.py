"""Applies marks and changes of topic in the background, and keeps what they did."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from topic_crawler.admin import steering
from topic_crawler.store.store import Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Effect:
    """The numbers of the pages that came into the collection, and of those that left it."""

    came: list[int] = field(default_factory=list)
    left: list[int] = field(default_factory=list)


class Relearner:
    """Changes that come quickly share one pass, and one effect."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._lock = threading.Lock()
        self._wanted = self.busy = False
        self.effect: Effect | None = None

    def change(self, store: Store, make: Callable[[], None]) -> None:
        with self._lock:
            before = None if self.busy else (store.pages.last(), store.pages.kept_numbers())
            make()
            self._wanted = True
            if before is not None:
                self.busy, self.effect = True, None
                threading.Thread(target=self._work, args=before).start()

    def _work(self, last: int, before: set[int]) -> None:
        """Pages after `last` have been crawled meanwhile, and are no effect of the change."""
        effect = None
        while True:
            with self._lock:
                if not self._wanted:
                    self.busy, self.effect = False, effect
                    return
                self._wanted = False
            try:
                with Store.open(self._location) as store:
                    steering.relearn(store, steering.open_tracker(store))
                    now = {number for number in store.pages.kept_numbers() if number <= last}
                effect = Effect(sorted(now - before), sorted(before - now))
            except Exception as error:  # the change is stored, and whoever comes next applies it
                logger.warning("Could not apply the change: %s", error)
