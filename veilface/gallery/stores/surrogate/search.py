"""Holds every reference's code in memory for identify, and keeps up with other writers."""

import threading

import numpy as np

from veilface.fusion.code import CODE_LENGTH
from veilface.fusion.decision import DecisionRule, compare, likeliest, ranking
from veilface.gallery.stores.surrogate.blocks import ROW
from veilface.gallery.stores.surrogate.ledger import NO_BUCKETS, Ledger, changed_buckets

_NOWHERE = np.empty(0, int)


class SearchIndex:
    """One matrix, in which a changed bucket gives up its rows and takes free ones."""

    def __init__(self, rule: DecisionRule) -> None:
        self._rule, self._lock, self._digests = rule, threading.Lock(), NO_BUCKETS
        self._codes = np.empty((0, CODE_LENGTH), np.float32)
        self._tokens = np.empty(0, ROW["token"])
        self._places: dict[str, np.ndarray] = {}
        self._locked: dict[str, int] = {}
        self._free = _NOWHERE

    def _grow(self, extra: int) -> None:
        size = len(self._codes)
        self._codes.resize(
            (size + extra, CODE_LENGTH), refcheck=False
        )  # in place: no second copy at a million
        self._tokens.resize(size + extra, refcheck=False)
        self._free = np.r_[self._free, size : size + extra]

    def _replace(self, bucket: str, rows: np.ndarray) -> None:
        self._locked[bucket], rows = int(rows["locked"].sum()), rows[~rows["locked"]]
        self._free = np.r_[self._places.get(bucket, _NOWHERE), self._free]
        if len(self._free) < len(rows):
            self._grow(len(rows) + len(self._codes) // 100)
        places, self._free = self._free[: len(rows)].copy(), self._free[len(rows) :]
        self._codes[places] = rows["code"]
        self._tokens[places] = rows["token"]
        self._places[bucket] = places

    def shortlist(
        self, ledger: Ledger, probe: np.ndarray, count: int
    ) -> tuple[list[str], int, int]:
        """The tokens of up to `count` likely subjects, the references searched and the subjects left out."""
        with self._lock:
            before, self._digests = (
                self._digests,
                b"\xff" * len(NO_BUCKETS),
            )  # after an error, read all again
            for bucket in changed_buckets(before, bytes(ledger.digests)):
                self._replace(bucket, ledger.search_rows(bucket))
            self._digests = bytes(ledger.digests)
            fused, searched = self._codes @ probe, len(self._codes) - len(self._free)
            fused[self._free] = -np.inf
            best = likeliest(
                fused, min(2 * count, searched), self._rule.fused_threshold()
            )  # two eyes each, at most
            codes = self._codes[best]
            tokens = self._tokens[best]
            locked = sum(self._locked.values())
        scores = compare(probe, codes)
        order = np.argsort(-ranking(scores, self._rule.accepts(scores)))
        return list(dict.fromkeys(tokens[order].astype(str).tolist()))[:count], searched, locked
