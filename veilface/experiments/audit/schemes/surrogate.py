"""The code as it is, and as a surrogate: with no key, under one key, and as a gallery stores it."""

import numpy as np

from veilface.experiments.audit.schemes.scheme import Matcher, RecordKey, Scheme
from veilface.fusion.code import CODE_LENGTH
from veilface.fusion.decision import compare
from veilface.fusion.rotation import rotation
from veilface.gallery.inputs import UNSPECIFIED
from veilface.gallery.keys.keyring import Key
from veilface.gallery.keys.subject_secrets import Lock, Secret
from veilface.gallery.stores.surrogate.records import Protector, Record
from veilface.generators import surrogate
from veilface.packs.pack import ModelPack


class CodeScheme(Scheme):
    """One whose key gives the code back, to be compared as a gallery compares it."""

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        code = self.invert(template, key, np.empty(0))
        return lambda probes: compare(probes, code).fused


class Unprotected(CodeScheme):
    name, keyless = "unprotected code", True

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        return codes

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        return template


class UnkeyedSurrogate(CodeScheme):
    name, keyless = "unkeyed surrogate (the thesis)", True

    def __init__(self, pack: ModelPack) -> None:
        self._pack = pack

    def rotation(self, key: RecordKey) -> np.ndarray:
        return np.eye(CODE_LENGTH, dtype=np.float32)

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        return surrogate.paint(self._pack.networks["generator"], codes @ self.rotation(key).T)

    def features(self, templates: np.ndarray) -> np.ndarray:
        batches = np.array_split(templates.transpose(0, 3, 1, 2), len(templates) // 64 + 1)
        return np.concatenate(list(map(self._pack.networks["reader"], batches)))

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        return self.features(template[None])[0] @ self.rotation(key)

    def size(self, template: np.ndarray) -> int:
        return len(surrogate.as_png(template))


class OneKeySurrogate(UnkeyedSurrogate):
    name, keyless = "surrogate, one key for all", False

    def rotation(self, key: RecordKey) -> np.ndarray:
        return rotation(key.master)


class Default(OneKeySurrogate):
    """Through the gallery's own derivation."""

    name = "veilface default"

    def rotation(self, key: RecordKey) -> np.ndarray:
        record = Record("subject", UNSPECIFIED, 1, "", key.salt, b"", None, b"")
        return Protector(Key(key.master), "audit", self._pack).rotation(record)


class DefaultWithToken(Default):
    name = "veilface with the subject's token"

    def rotation(self, key: RecordKey) -> np.ndarray:
        return super().rotation(key) @ Lock(Secret("token", key.holder), key.salt).rotation(
            "subject", UNSPECIFIED
        )
