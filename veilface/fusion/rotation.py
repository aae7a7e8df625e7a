"""A uniformly random (Haar) rotation from a seed. Every step is fixed by the gallery format."""

import threading

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from threadpoolctl import ThreadpoolController

from veilface.fusion.code import CODE_LENGTH

_BLAS, _BLAS_LOCK = ThreadpoolController().select(user_api="blas"), threading.Lock()


def rotation(seed: bytes) -> np.ndarray:
    """An orthogonal 100x100 matrix from 32 secret bytes."""
    stream = (
        Cipher(algorithms.ChaCha20(seed, bytes(16)), mode=None)
        .encryptor()
        .update(bytes(8 * CODE_LENGTH**2))
    )
    uniform = ((np.frombuffer(stream, "<u8") >> 12) + 0.5) / 2**52
    radius, angle = np.sqrt(-2 * np.log(uniform[0::2])), 2 * np.pi * uniform[1::2]  # Box-Muller
    normal = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).reshape(
        CODE_LENGTH, CODE_LENGTH
    )
    with (
        _BLAS_LOCK,
        _BLAS.limit(limits=1),
    ):  # threads gain nothing here, and then spin on the networks' cores
        q, r = np.linalg.qr(normal)
    return (q * np.sign(np.diag(r))).astype(np.float32)
