"""Biometric cryptosystems. A template hides a random secret, which a close probe releases."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import galois
import numpy as np

from veilface.experiments.audit.schemes.scheme import Matcher, RecordKey, Scheme
from veilface.fusion.rotation import rotation

HASH_BYTES = 32


@cache
def _projection(length: int, bits: int) -> np.ndarray:
    """Public, and the same for everyone."""
    rotations = [rotation(seed.to_bytes(32), length) for seed in range(bits // length + 1)]
    return np.hstack(rotations)[:, :bits]


def _binarised(codes: np.ndarray, bits: int) -> np.ndarray:
    return (codes @ _projection(codes.shape[1], bits) > 0).astype(np.uint8)


def _signs(bits: np.ndarray) -> np.ndarray:
    return 2 * bits.astype(np.float32) - 1


def _hashes(words: np.ndarray) -> np.ndarray:
    digests = [hashlib.sha256(word.tobytes()).digest() for word in words]
    return np.array([np.frombuffer(digest, np.uint8) for digest in digests])


@cache
def _bch(length: int, secret_bits: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Every codeword, its hash, and the number of errors that the code corrects."""
    # Compiling the field's arithmetic would take longer than the work.
    numbers = galois.GF(length + 1, compile="python-calculate")
    code = galois.BCH(length, secret_bits, extension_field=numbers)
    messages = np.arange(2**secret_bits)[:, None] >> np.arange(secret_bits) & 1
    words = (messages @ np.array(code.G) % 2).astype(np.uint8)
    return words, _hashes(words), code.t


@dataclass(frozen=True)
class FuzzyCommitment(Scheme):
    """Bits XOR a BCH codeword, then the codeword's hash.

    Two captures differ in about a fifth of their bits, so only codes with a very short secret
    correct enough.
    """

    name = "fuzzy commitment"
    keyless = True
    bits: int = 255
    secret_bits: int = 9

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        return [FuzzyCommitment(*code) for code in [(255, 13), (255, 9), (127, 8)]]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        words, hashes, _ = _bch(self.bits, self.secret_bits)
        chosen = key.rng().integers(len(words), size=len(codes))
        return np.c_[_binarised(codes, self.bits) ^ words[chosen], hashes[chosen]]

    def _codeword(self, template: np.ndarray) -> np.ndarray:
        """Found by trying every secret against the hash."""
        words, hashes, _ = _bch(self.bits, self.secret_bits)
        return words[(hashes == template[self.bits :]).all(axis=1).argmax()]

    def features(self, templates: np.ndarray) -> np.ndarray:
        bits = [template[: self.bits] ^ self._codeword(template) for template in templates]
        return _signs(np.array(bits))

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        """Decoding gives the word with this hash exactly when the code corrects all the errors."""
        enrolled = template[: self.bits] ^ self._codeword(template)
        _, _, most_errors = _bch(self.bits, self.secret_bits)

        def opens(probes: np.ndarray) -> np.ndarray:
            errors = np.count_nonzero(_binarised(probes, self.bits) != enrolled, axis=1)
            return 1.0 * (errors <= most_errors)

        return opens

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        return _projection(public_codes.shape[1], self.bits) @ self.features(template[None])[0]

    def size(self, template: np.ndarray) -> int:
        return math.ceil(self.bits / 8) + HASH_BYTES


@cache
def _reed_solomon(points: int, coefficients: int) -> galois.ReedSolomon:
    return galois.ReedSolomon(points, coefficients)


@dataclass(frozen=True)
class FuzzyVault(Scheme):
    """Each bit of the code picks one of two points: one on a secret polynomial, and one of chaff.

    A template holds the points for a 0, the points for a 1, and the secret's hash.
    """

    name = "fuzzy vault"
    keyless = True
    points: int = 63
    coefficients: int = 27
    # By hash. It only skips decodings that are bound to fail, and would take most of the time.
    _genuine: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        return [FuzzyVault(63, coefficients) for coefficients in (31, 27, 25, 23)]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        rng = key.rng()
        bits = _binarised(codes, self.points)
        shape = (len(codes), self.coefficients)
        secrets = rng.integers(self.points + 1, size=shape, dtype=np.uint8)
        genuine = self._points_of(secrets)
        hashes = _hashes(secrets)
        self._genuine.update(zip(map(bytes, hashes), genuine, strict=True))
        chaff = genuine ^ rng.integers(1, self.points + 1, genuine.shape, np.uint8)
        return np.c_[np.where(bits, chaff, genuine), np.where(bits, genuine, chaff), hashes]

    def features(self, templates: np.ndarray) -> np.ndarray:
        return templates[:, :-HASH_BYTES].astype(np.float32) - self.points / 2

    def _points_of(self, secrets: np.ndarray) -> np.ndarray:
        code = _reed_solomon(self.points, self.coefficients)
        terms = np.array(code.field(secrets)[..., None] * code.G, np.uint8)
        return np.bitwise_xor.reduce(terms, axis=-2)

    def _unlock(self, template: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each probe decodes to, and whether that is the secret."""
        for_zero, for_one = template[:-HASH_BYTES].reshape(2, -1)
        stored_hash = template[-HASH_BYTES:]
        picked = np.where(_binarised(probes, self.points), for_one, for_zero)
        code = _reed_solomon(self.points, self.coefficients)
        errors = np.count_nonzero(picked != self._genuine[bytes(stored_hash)], axis=1)
        is_near = errors <= code.t
        secrets = np.zeros((len(probes), self.coefficients), np.uint8)
        opened = np.zeros(len(probes), bool)
        if is_near.any():
            secrets[is_near] = code.decode(picked[is_near])
            opened[is_near] = (_hashes(secrets[is_near]) == stored_hash).all(axis=1)
        return secrets, opened

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        return lambda probes: 1.0 * self._unlock(template, probes)[1]

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        """Tries other people's codes until one opens it, which shows every genuine point."""
        secrets, opened = self._unlock(template, public_codes)
        length = public_codes.shape[1]
        if not opened.any():
            return np.zeros(length)
        genuine = self._points_of(secrets[opened.argmax()])
        bits = template[: self.points] != genuine
        return _projection(length, self.points) @ _signs(bits)

    def size(self, template: np.ndarray) -> int:
        return math.ceil(2 * self.points * self.points.bit_length() / 8) + HASH_BYTES
