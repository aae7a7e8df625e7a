"""The encrypted gallery's reference, as a scheme to audit."""

import numpy as np

from veilface.experiments.audit.schemes.scheme import Matcher, RecordKey
from veilface.experiments.audit.schemes.surrogate import CodeScheme
from veilface.fusion.code import CODE_LENGTH
from veilface.gallery.stores.encrypted import scheme
from veilface.gallery.stores.encrypted.scheme import PAGE, Cipher


class Encrypted(CodeScheme):
    name = "veilface encrypted"

    def __init__(self) -> None:
        self._secret_keys: dict[
            bytes, bytes
        ] = {}  # SEAL's keys take no seed, so each master stands for one

    def _cipher(self, key: RecordKey) -> Cipher:
        if key.master not in self._secret_keys:
            self._secret_keys[key.master] = scheme.new_secret_key()
        return Cipher(self._secret_keys[key.master])

    def protect(self, codes: np.ndarray, key: RecordKey) -> np.ndarray:
        cipher, pages = self._cipher(key), np.zeros((len(codes), PAGE.capacity, CODE_LENGTH))
        pages[:, 0] = scheme.stored_form(codes)
        return np.array([np.frombuffer(cipher.pack(PAGE, page)[0], np.uint8) for page in pages])

    def features(self, templates: np.ndarray) -> np.ndarray:
        """The leading values of each of the two polynomials, which end the serialised ciphertext."""
        polynomials = (
            templates[:, -16 * scheme.DEGREE :].copy().view("<u8").reshape(-1, 2, scheme.DEGREE)
        )
        return (
            (polynomials[..., :CODE_LENGTH] / scheme.MODULUS - 0.5)
            .reshape(len(templates), -1)
            .astype(np.float32)
        )

    def invert(self, template: np.ndarray, key: RecordKey, public_codes: np.ndarray) -> np.ndarray:
        return self._cipher(key).unpack(PAGE, [template.tobytes()])[0]

    def matcher(self, template: np.ndarray, key: RecordKey) -> Matcher:
        """One probe takes the server's steps. For speed, many meet the decrypted reference, and score alike."""
        cipher = self._cipher(key)
        (page,) = scheme.load([template.tobytes()], 1)
        in_clear = super().matcher(template, key)

        def scores(probes: np.ndarray) -> np.ndarray:
            if len(probes) > 1:
                return in_clear(probes)
            (probe,) = scheme.load([cipher.page_probe(probes[0])], 1)
            return np.array([cipher.page_scores(scheme.score_page(page, probe, 0), 0).fused])

        return scores
