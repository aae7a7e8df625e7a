"""Fits how far thresholds must rise for a poor probe, against references with the same fault."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from veilface.fusion.calibration import RATES, normal_thresholds
from veilface.fusion.decision import QUALITY_STEP
from veilface.packs.survey import SEVERITIES, Series
from veilface.plumbing.quality import LEAST_TO_PROBE

LEAST_PAIRS = 400
ROWS = 100 // QUALITY_STEP + 1
_WELL_MEASURED = RATES.tolist().index(0.05)


def _margin(poor: np.ndarray, clean: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """What a fault adds to these pairs' scores, less the room that the thresholds leave them."""
    clean_needs = normal_thresholds(clean)
    room = thresholds[_WELL_MEASURED] - clean_needs[_WELL_MEASURED]
    return normal_thresholds(poor) - clean_needs - room


def fit_margins(
    all_series: Sequence[Series],
    clean_codes: np.ndarray,
    to_codes: Callable[[np.ndarray], np.ndarray],
    least_reference: int,
    thresholds: np.ndarray,
    by_kind: bool,
) -> np.ndarray:
    """For every ten points of a probe's quality, the most that any fault adds to `thresholds`.

    Each fault counts at each severity of probe and of reference, at its probes' median quality.
    With `by_kind`, the series of one kind count as one fault.
    """
    pooled = defaultdict(list)
    for number, series in enumerate(all_series):
        fault = series.kind if by_kind else number
        codes = to_codes(series.embeddings)
        clean = clean_codes[series.places] @ clean_codes[series.places].T
        are_strangers = ~np.eye(len(clean), dtype=bool)
        for probes, references in product(range(len(SEVERITIES)), repeat=2):
            is_probe = series.qualities[probes] >= LEAST_TO_PROBE
            is_reference = series.qualities[references] >= least_reference
            probe, reference = np.nonzero(are_strangers & np.outer(is_probe, is_reference))
            poor = codes[probes] @ codes[references].T
            pairs = poor[probe, reference], clean[probe, reference], series.qualities[probes, probe]
            pooled[fault, probes, references].append(pairs)

    rises = np.zeros((ROWS, len(RATES)))
    for parts in pooled.values():
        poor, clean, qualities = np.concatenate(parts, axis=1)
        if len(poor) >= LEAST_PAIRS:
            row = int(np.median(qualities)) // QUALITY_STEP
            rises[row] = np.maximum(rises[row], _margin(poor, clean, thresholds))
    # A poorer probe never gets a lower threshold.
    return np.maximum.accumulate(rises[::-1])[::-1].round(3)
