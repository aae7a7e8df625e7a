"""How a gallery of surrogates learns from its own people."""

from contextlib import suppress

import numpy as np

from veilface.errors import IntegrityError
from veilface.fusion import own_scores
from veilface.fusion.own_scores import Learned
from veilface.gallery.stores import common_tables
from veilface.gallery.stores.state import learn, seal_learned
from veilface.gallery.stores.surrogate.ledger import Ledger


def _sample(ledger: Ledger) -> np.ndarray:
    """Pseudonyms are random, so the subjects of the first buckets are a fair sample."""
    codes: dict[bytes, np.ndarray] = {}
    for bucket in ledger.buckets():
        rows = ledger.search_rows(bucket)
        for pseudonym, is_locked, code in sorted(rows.tolist(), key=lambda row: row[0]):
            if not is_locked:
                codes.setdefault(pseudonym, code)
        if len(codes) >= own_scores.SAMPLE_SIZE:
            break
    sample = np.array(list(codes.values())[: own_scores.SAMPLE_SIZE], np.float32)
    return sample.reshape(-1, ledger.protector.pack.shape.length)


def learned_in(ledger: Ledger) -> Learned:
    """As it is stored. A gallery that could not store it learns it anew."""
    if not ledger.state.has_learned(ledger.protector.pack):
        return learn(ledger.protector.pack, _sample(ledger))
    sealed = common_tables.read_learned(ledger.connection)
    return ledger.state.open_learned(ledger.protector.sealer, sealed)


def learn_if_due(ledger: Ledger) -> None:
    """A damaged record puts this off, since the write that mends it must not fail."""
    pack = ledger.protector.pack
    if ledger.state.must_learn(pack):
        with suppress(IntegrityError):
            sealed = seal_learned(ledger.protector.sealer, learn(pack, _sample(ledger)))
            common_tables.write_learned(ledger.connection, sealed)
            ledger.state = ledger.state.with_learned(sealed)
