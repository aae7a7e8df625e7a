"""Biometric cryptosystems. They need no key: a template hides a random secret, which a close enough probe releases."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import galois
import numpy as np

from veilface.experiments.audit.schemes.scheme import Matcher, RecordKey, Scheme
from veilface.fusion.code import CODE_LENGTH
from veilface.fusion.rotation import rotation

HASH_BYTES = 32


@cache
def _projection(bits: int) -> np.ndarray:
    """Public, and the same for everyone."""
    return np.hstack([rotation(n.to_bytes(32)) for n in range(bits // CODE_LENGTH + 1)])[:, :bits]


def _binarised(codes: np.ndarray, bits: int) -> np.ndarray:
    return (codes @ _projection(bits) > 0).astype(np.uint8)


def _signs(bits: np.ndarray) -> np.ndarray:
    return 2 * bits.astype(np.float32) - 1


def _hashes(words: np.ndarray) -> np.ndarray:
    return np.array(
        [np.frombuffer(hashlib.sha256(word.tobytes()).digest(), np.uint8) for word in words]
    )


@cache
def _bch(length: int, secret_bits: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Every codeword, its hash, and the number of errors that the code corrects."""
    numbers = galois.GF(
        length + 1, compile="python-calculate"
    )  # compiling would take longer than the work
    code = galois.BCH(length, secret_bits, extension_field=numbers)
    messages = np.arange(2**secret_bits)[:, None] >> np.arange(secret_bits) & 1
    words = (messages @ np.array(code.G) % 2).astype(np.uint8)
    return words, _hashes(words), code.t


@dataclass(frozen=True)
class FuzzyCommitment(Scheme):
    """Bits XOR a BCH codeword, then the codeword's hash.

    Two captures differ in about a fifth of their bits, so only codes with a very short secret correct enough.
    """

    name, keyless = "fuzzy commitment", True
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
        return _signs(
            np.array([template[: self.bits] ^ self._codeword(template) for template in templates])
        )

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        """Decoding gives the word with this hash exactly when the errors are no more than the code corrects."""
        word, most_errors = self._codeword(template), _bch(self.bits, self.secret_bits)[2]
        return lambda probes: (
            1.0
            * (
                (_binarised(probes, self.bits) ^ template[: self.bits] != word).sum(1)
                <= most_errors
            )
        )

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        return _projection(self.bits) @ self.features(template[None])[0]

    def size(self, template: np.ndarray) -> int:
        return -(-self.bits // 8) + HASH_BYTES


@cache
def _reed_solomon(points: int, coefficients: int) -> galois.ReedSolomon:
    return galois.ReedSolomon(points, coefficients)


@dataclass(frozen=True)
class FuzzyVault(Scheme):
    """Each quantised feature picks one of two points: one on a secret polynomial, and one of chaff. Then the hash."""

    name, keyless = "fuzzy vault", True
    points: int = 63
    coefficients: int = 27
    # By hash. Only to skip decodings that are bound to fail, which would take most of the audit's time.
    _genuine: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    def candidates(self, pairs: np.ndarray) -> Sequence[Scheme]:
        return [FuzzyVault(63, coefficients) for coefficients in (31, 27, 25, 23)]

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        rng, bits = key.rng(), _binarised(codes, self.points)
        secrets = rng.integers(
            self.points + 1, size=(len(codes), self.coefficients), dtype=np.uint8
        )
        genuine, hashes = self._points_of(secrets), _hashes(secrets)
        self._genuine.update(zip(map(bytes, hashes), genuine, strict=True))
        chaff = genuine ^ rng.integers(1, self.points + 1, genuine.shape, np.uint8)
        return np.c_[np.where(bits, chaff, genuine), np.where(bits, genuine, chaff), hashes]

    def features(self, templates: np.ndarray) -> np.ndarray:
        return templates[:, :-HASH_BYTES].astype(np.float32) - self.points / 2

    def _points_of(self, secrets: np.ndarray) -> np.ndarray:
        code = _reed_solomon(self.points, self.coefficients)
        return np.bitwise_xor.reduce(
            np.array(code.field(secrets)[..., None] * code.G, np.uint8), axis=-2
        )

    def _unlock(self, template: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each probe decodes to, and whether that is the secret."""
        picked = np.where(
            _binarised(probes, self.points), *template[:-HASH_BYTES].reshape(2, -1)[::-1]
        )
        code = _reed_solomon(self.points, self.coefficients)
        secrets = np.zeros((len(probes), self.coefficients), np.uint8)
        if (
            near := (picked != self._genuine[bytes(template[-HASH_BYTES:])]).sum(axis=1) <= code.t
        ).any():
            secrets[near] = code.decode(picked[near])
            near[near] = (_hashes(secrets[near]) == template[-HASH_BYTES:]).all(axis=1)
        return secrets, near

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        return lambda probes: 1.0 * self._unlock(template, probes)[1]

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        """The false-accept attack: try other people's codes until one opens it, which shows every genuine point."""
        secrets, opened = self._unlock(template, public_codes)
        if not opened.any():
            return np.zeros(CODE_LENGTH)
        return _projection(self.points) @ _signs(
            template[: self.points] != self._points_of(secrets[opened.argmax()])
        )

    def size(self, template: np.ndarray) -> int:
        return -(-2 * self.points * self.points.bit_length() // 8) + HASH_BYTES
