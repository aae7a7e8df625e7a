"""Holds every reference's centred code in memory for identify, and keeps up with other writers."""

import threading
import time
from typing import NamedTuple

import numpy as np

from veilface.fusion.decision import DecisionRule, compare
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
            deadline = time.monotonic() + seconds
            for bucket in changed_buckets(self._digests, ledger.digests):
                if time.monotonic() > deadline:
                    return None
                self._replace(bucket, ledger.search_rows(bucket))
                self._digests[span_of(bucket)] = ledger.digests[span_of(bucket)]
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

    def _grow(self, extra: int) -> None:
        size, length = self._codes.shape
        self._codes.resize((size + extra, length), refcheck=False)  # in place, with no second copy
        self._pseudonyms.resize(size + extra, refcheck=False)
        self._free = np.r_[self._free, size : size + extra]

    def _replace(self, bucket: str, rows: np.ndarray) -> None:
        self._locked[bucket] = int(rows["locked"].sum())
        rows = rows[~rows["locked"]]
        self._free = np.r_[self._places.pop(bucket, _NOWHERE), self._free]
        if len(self._free) < len(rows):
            self._grow(len(rows) + len(self._codes) // 100)
        places = self._free[: len(rows)].copy()
        self._free = self._free[len(rows) :]
        self._codes[places] = rows["code"]
        self._pseudonyms[places] = rows["pseudonym"]
        self._places[bucket] = places
