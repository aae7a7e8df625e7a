"""The interface of a template protection scheme. A new one needs only a `name` and `protect`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import ClassVar

import numpy as np

from veilface.fusion.code import CODE_LENGTH, unit

Matcher = Callable[
    [np.ndarray], np.ndarray
]  # from probes' codes to their scores; higher means more alike


@dataclass(frozen=True)
class RecordKey:
    master: bytes = field(repr=False)  # one for the gallery
    salt: bytes  # new for each record
    holder: bytes = field(repr=False)  # the subject's own, which no theft from the operator gives

    @classmethod
    def new(cls, rng: np.random.Generator, master: bytes | None = None) -> "RecordKey":
        return cls(master or rng.bytes(32), rng.bytes(32), rng.bytes(32))

    def stolen(self, rng: np.random.Generator) -> "RecordKey":
        return replace(self, holder=rng.bytes(32))

    def rng(self) -> np.random.Generator:
        """Random numbers for this record alone."""
        return np.random.default_rng(int.from_bytes(self.master + self.salt))


@cache
def _spread_probes() -> tuple[np.ndarray, np.ndarray]:
    probes = unit(np.random.default_rng(0).normal(size=(1000, CODE_LENGTH)))
    return probes, np.linalg.pinv(probes)


class Scheme:
    name: ClassVar[str]
    keyless: ClassVar[bool] = (
        False  # matching needs no key, so a thief of the gallery can match too
    )

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        """A template for each row of `codes`, which are unit vectors of 100 numbers."""
        raise NotImplementedError

    def candidates(self, pairs: np.ndarray) -> Sequence["Scheme"]:
        """Settings, of which the most accurate on training people is audited. `pairs` holds their mated codes."""
        return [self]

    def features(self, templates: np.ndarray) -> np.ndarray:
        """Each template as a vector, as someone without the key would read it. Their cosine is the scheme's score."""
        return templates.reshape(len(templates), -1).astype(np.float32)

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        reference = unit(self.features(template[None])[0])
        return lambda probes: unit(self.features(self.protect(probes, key))) @ reference

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        """The best guess at the code, given the key. By default, solved from the scores of random probes."""
        probes, solver = _spread_probes()
        scores = self.matcher(template, key)(probes)
        return solver @ (scores - scores.mean())

    def size(self, template: np.ndarray) -> int:
        """Bytes, as stored."""
        return template.nbytes

    def settings(self) -> dict[str, object]:
        return {
            name: value
            for name, value in vars(self).items()
            if isinstance(value, int | float | str)
        }
