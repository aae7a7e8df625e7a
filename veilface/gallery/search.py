"""Holds every reference's code in memory for identify, and keeps up with other writers."""

import threading

import numpy as np

from veilface.fusion.code import CODE_LENGTH, HALF_LENGTH, halves
from veilface.fusion.decision import DecisionRule, Scores, ranking
from veilface.gallery.ledger import NO_BUCKETS, Ledger, changed_buckets


class SearchIndex:
    def __init__(self, rule: DecisionRule) -> None:
        self._rule, self._lock, self._digests = rule, threading.Lock(), NO_BUCKETS
        self._rows = np.empty(0, [("bucket", "U3"), ("subject", object)])
        self._faces = self._irises = np.empty((0, HALF_LENGTH), np.float32)

    def _refresh(self, ledger: Ledger) -> None:
        changed = changed_buckets(self._digests, bytes(ledger.digests))
        if not changed:
            return
        rows, codes = [], list[np.ndarray]()
        for bucket in changed:
            for records in ledger.subjects_in(bucket):
                rows += [(bucket, record.subject) for record in records]
                codes += map(ledger.protector.exact_code, records)
        faces, irises = halves(np.reshape(codes, (-1, CODE_LENGTH)))
        kept = ~np.isin(self._rows["bucket"], changed)
        self._rows = np.concatenate([self._rows[kept], np.array(rows, self._rows.dtype)])
        self._faces = np.concatenate([self._faces[kept], faces])
        self._irises = np.concatenate([self._irises[kept], irises])
        self._digests = bytes(ledger.digests)

    def shortlist(self, ledger: Ledger, probe: np.ndarray, count: int) -> tuple[list[str], int]:
        """Up to `count` of the likeliest subjects, and the number of references searched."""
        with self._lock:
            self._refresh(ledger)
            rows, faces, irises = self._rows, self._faces, self._irises
        if not len(rows):
            return [], 0
        face, iris = halves(probe)
        scores = Scores(faces @ face, irises @ iris)
        order = -ranking(scores, self._rule.accepts(scores))
        best = np.argpartition(order, min(2 * count, len(rows)) - 1)[: 2 * count]  # two eyes each, at most
        return list(dict.fromkeys(rows["subject"][best[np.argsort(order[best])]]))[:count], len(rows)
