"""Inner products under SEAL's CKKS, with numbers as polynomial coefficients. docs/encrypted.md explains the choices."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import seal

from veilface.fusion.code import CODE_LENGTH, HALF_LENGTH, halves
from veilface.fusion.decision import Scores
from veilface.gallery.stores.encrypted.messages import LayoutName

DEGREE = 2048
MODULUS = 2**53 + 40961  # the first prime of 54 bits that the transform allows
SCALE = 2.0**22
STEP = 2.0**-11  # stored numbers lie on this grid, so that rounding a decryption removes its noise

_parameters = seal.EncryptionParameters(seal.scheme_type.ckks)
_parameters.set_poly_modulus_degree(DEGREE)
_parameters.set_coeff_modulus([seal.Modulus(MODULUS)])
CONTEXT = seal.SEALContext(_parameters, True, seal.sec_level_type.tc128)
_ENCODER, _EVALUATOR = seal.CKKSEncoder(CONTEXT), seal.Evaluator(CONTEXT)

# SEAL's encoder takes a polynomial's values at the roots of unity numbered by powers of 3.
_TWIST = np.exp(1j * np.pi * np.arange(DEGREE) / DEGREE)
_ROOTS = np.array([pow(3, power, 2 * DEGREE) // 2 for power in range(DEGREE // 2)])


def _encode(coefficients: np.ndarray, scale: float) -> seal.Plaintext:
    return _ENCODER.encode_complex(
        np.fft.ifft(coefficients * _TWIST, norm="forward")[_ROOTS], scale
    )


def _decode(plain: seal.Plaintext) -> np.ndarray:
    values = np.zeros(DEGREE, complex)
    values[_ROOTS] = _ENCODER.decode_complex(plain)
    return 2 * (np.fft.fft(values, norm="forward") * _TWIST.conj()).real


@dataclass(frozen=True)
class Layout:
    """Where the numbers of `capacity` codes lie among the coefficients of `ciphertexts` polynomials."""

    capacity: int
    ciphertexts: int
    code_stride: int
    number_stride: int

    def places(self) -> np.ndarray:
        return (
            np.arange(self.capacity)[:, None] * self.code_stride
            + np.arange(CODE_LENGTH) * self.number_stride
        )


# For verify: codes side by side in one polynomial, whose upper half stays free for the iris score.
PAGE = Layout(capacity=10, ciphertexts=1, code_stride=CODE_LENGTH, number_stride=1)
# For identify: one polynomial for each number of the code. It spans a whole number of pages.
BLOCK = Layout(capacity=2040, ciphertexts=CODE_LENGTH, code_stride=1, number_stride=DEGREE)
LAYOUTS: dict[LayoutName, Layout] = {"page": PAGE, "block": BLOCK}


def _score_places(position: int) -> list[int]:
    return [
        position * CODE_LENGTH + HALF_LENGTH - 1,
        DEGREE // 2 + position * CODE_LENGTH + CODE_LENGTH - 1,
    ]


def stored_form(codes: np.ndarray) -> np.ndarray:
    """Each half of length 1, so that a product is a cosine, and on the grid."""
    return np.round(np.concatenate(halves(codes), axis=-1) / STEP) * STEP


def new_secret_key() -> bytes:
    return seal.KeyGenerator(CONTEXT).secret_key().to_string()


class Cipher:
    """The client's side: all that needs the secret key."""

    def __init__(self, secret_key: bytes) -> None:
        key = CONTEXT.from_secret_str(secret_key)
        self._encryptor = seal.Encryptor(CONTEXT, key)
        self._decryptor = seal.Decryptor(CONTEXT, key)

    def _encrypt(self, plain: seal.Plaintext) -> bytes:
        return self._encryptor.encrypt_symmetric(plain).to_string()

    def decrypt(self, ciphertext: bytes) -> np.ndarray:
        return _decode(self._decryptor.decrypt(CONTEXT.from_cipher_str(ciphertext)))

    def pack(self, layout: Layout, rows: np.ndarray) -> list[bytes]:
        """`rows` holds a code in stored form, or zeros, for each position."""
        coefficients = np.zeros(layout.ciphertexts * DEGREE)
        coefficients[layout.places()] = rows
        return [
            self._encrypt(_encode(polynomial, SCALE))
            for polynomial in coefficients.reshape(-1, DEGREE)
        ]

    def unpack(self, layout: Layout, ciphertexts: Sequence[bytes]) -> np.ndarray:
        return (
            np.round(np.concatenate(list(map(self.decrypt, ciphertexts)))[layout.places()] / STEP)
            * STEP
        )

    def page_probe(self, probe: np.ndarray) -> bytes:
        """Each half reversed, so that one coefficient of the product with a page is its inner product."""
        coefficients = np.zeros((2, DEGREE // 2))
        coefficients[:, :HALF_LENGTH] = np.array(halves(probe))[:, ::-1]
        return self._encrypt(_encode(coefficients.ravel(), SCALE))

    def page_scores(self, reply: bytes, position: int) -> Scores:
        return Scores(*self.decrypt(reply)[_score_places(position)])

    def block_probe(self, probe: np.ndarray) -> list[bytes]:
        return [
            self._encrypt(_ENCODER.encode(float(number), SCALE))
            for number in np.concatenate(halves(probe))
        ]


# The server's side, which needs no key of any kind.


def load(ciphertexts: Sequence[bytes], count: int) -> list[seal.Ciphertext]:
    """Raises ValueError or RuntimeError unless these are `count` fresh ciphertexts of our parameters."""
    loaded = list(map(CONTEXT.from_cipher_str, ciphertexts))
    if len(loaded) != count or any(
        (c.size(), c.scale(), c.is_ntt_form()) != (2, SCALE, True) for c in loaded
    ):
        raise ValueError("the ciphertexts are of the wrong number or kind")
    return loaded


def add(one: Sequence[seal.Ciphertext], other: Sequence[seal.Ciphertext]) -> list[bytes]:
    return [_EVALUATOR.add(a, b).to_string() for a, b in zip(one, other, strict=True)]


def score_page(page: seal.Ciphertext, probe: seal.Ciphertext, position: int) -> bytes:
    """One reference's two scores. Every other coefficient is hidden by a number uniform over the modulus."""
    uniform = np.frombuffer(secrets.token_bytes(8 * DEGREE), np.int64) / 2**63
    mask = (
        uniform * (2**52 - 2**20) / SCALE**2
    )  # SEAL encodes below 2^52, which is half the modulus
    mask[_score_places(position)] = 0
    return _EVALUATOR.add_plain(
        _EVALUATOR.multiply(page, probe), _encode(mask, SCALE**2)
    ).to_string()


def score_block(
    block: Sequence[seal.Ciphertext], probe: Sequence[seal.Ciphertext]
) -> tuple[bytes, bytes]:
    """The face scores and the iris scores. Each coefficient is one position's score, so none needs hiding."""

    def total(first: int) -> bytes:
        result = _EVALUATOR.multiply(block[first], probe[first])
        for number in range(first + 1, first + HALF_LENGTH):
            _EVALUATOR.add_inplace(result, _EVALUATOR.multiply(block[number], probe[number]))
        return result.to_string()

    return total(0), total(HALF_LENGTH)
