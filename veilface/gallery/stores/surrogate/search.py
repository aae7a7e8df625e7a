"""Holds every reference's centred code in memory for identify, and keeps up with other writers."""

import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from veilface.fusion.decision import DecisionRule, compare
from veilface.gallery.stores.repeats import Arrival, rows_like
from veilface.gallery.stores.store import shortlist
from veilface.gallery.stores.surrogate.blocks import PSEUDONYM_TYPE
from veilface.gallery.stores.surrogate.ledger import NO_BUCKETS, Ledger, changed_buckets, span_of
from veilface.packs.pack import ModelPack

_NOWHERE = np.empty(0, int)


class Likeliest(NamedTuple):
    pseudonyms: list[str]
    searched: int  # references
    not_searched: int  # subjects


class SearchIndex:
    """One matrix, in which a changed bucket gives up its rows and takes free ones."""

    def __init__(self, pack: ModelPack) -> None:
        self.pack = pack
        self._lock = threading.Lock()
        self._digests = bytearray(NO_BUCKETS)
        self._codes = np.empty((0, pack.shape.length), np.float32)
        self._pseudonyms = np.empty(0, PSEUDONYM_TYPE)
        self._places: dict[str, np.ndarray] = {}
        self._locked: dict[str, int] = {}
        self._free = _NOWHERE

    def search(
        self, ledger: Ledger, probe: np.ndarray, rule: DecisionRule, count: int, seconds: float
    ) -> Likeliest | None:
        """For a centred probe. None if reading what has changed needs longer: call it again."""
        with self._lock:
            if not self._catch_up(ledger, seconds):
                return None
            searched = len(self._codes) - len(self._free)
            fused = self._codes @ probe
            fused[self._free] = -np.inf
            pseudonyms = shortlist(
                fused,
                lambda rows: compare(probe, self._codes[rows], self.pack.shape),
                lambda row: self._pseudonyms[row].decode(),
                rule,
                count,
                searched,
            )
            return Likeliest(pseudonyms, searched, sum(self._locked.values()))

    def holders(self, ledger: Ledger, arrivals: Sequence[Arrival]) -> list[set[str]]:
        """For each, the pseudonyms under which that person is enrolled."""
        with self._lock:
            self._catch_up(ledger, seconds=np.inf)
            searched = len(self._codes) - len(self._free)
            found = rows_like(arrivals, self._codes, self.pack.shape, searched)
            return [{self._pseudonyms[row].decode() for row in rows} for rows in found]

    def _catch_up(self, ledger: Ledger, seconds: float) -> bool:
        """Whether that was done in time."""
        deadline = time.monotonic() + seconds
        for bucket in changed_buckets(self._digests, ledger.digests):
            if time.monotonic() > deadline:
                return False
            self._replace(bucket, ledger.search_rows(bucket))
            self._digests[span_of(bucket)] = ledger.digests[span_of(bucket)]
        return True

    def _grow(self, extra: int) -> None:
        size, length = self._codes.shape
        self._codes.resize((size + extra, length), refcheck=False)  # in place, with no second copy
        self._pseudonyms.resize(size + extra, refcheck=False)
        self._free = np.r_[self._free, size : size + extra]

    def _replace(self, bucket: str, rows: np.ndarray) -> None:
        self._locked[bucket] = int(rows["locked"].sum())
        rows = rows[~rows["locked"]]
        vacated = self._places.pop(bucket, _NOWHERE)
        self._codes[vacated] = 0  # which is like nobody
        self._free = np.r_[vacated, self._free]
        if len(self._free) < len(rows):
            self._grow(len(rows) + len(self._codes) // 100)
        places = self._free[: len(rows)].copy()
        self._free = self._free[len(rows) :]
        self._codes[places] = rows["code"]
        self._pseudonyms[places] = rows["pseudonym"]
        self._places[bucket] = places
