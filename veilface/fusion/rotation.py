"""A uniformly random (Haar) rotation from a seed. Every step is fixed by the gallery format."""

import threading
from collections.abc import Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
_BLAS_LOCK = threading.Lock()


def _normal_numbers(seed: bytes, count: int) -> np.ndarray:
    """ChaCha20's key stream, through the Box-Muller transform."""
    pairs = (count + 1) // 2
    cipher = Cipher(algorithms.ChaCha20(seed, bytes(16)), mode=None)
    stream = cipher.encryptor().update(bytes(16 * pairs))
    uniform = ((np.frombuffer(stream, "<u8") >> 12) + 0.5) / 2**52
    radius = np.sqrt(-2 * np.log(uniform[0::2]))
    angle = 2 * np.pi * uniform[1::2]
    normal = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return normal.ravel()[:count]


def rotation(seed: bytes, size: int) -> np.ndarray:
    """An orthogonal matrix of size x size, from 32 secret bytes."""
    normal = _normal_numbers(seed, size * size).reshape(size, size)
    # Threads gain nothing here, and would then spin on the networks' cores.
    with _BLAS_LOCK, _BLAS.limit(limits=1):
        q, r = np.linalg.qr(normal)
    return (q * np.sign(np.diag(r))).astype(np.float32)


def rotated(seeds: Sequence[bytes], codes: np.ndarray) -> np.ndarray:
    """Each code under its seed's `rotation`. As Q = A R^-1, the matrix need not be formed."""
    size = codes.shape[1]
    normal = np.stack([_normal_numbers(seed, size * size) for seed in seeds])
    normal = normal.reshape(-1, size, size)
    with _BLAS_LOCK, _BLAS.limit(limits=1):
        r = np.linalg.qr(normal, mode="r")
        signed = np.sign(np.diagonal(r, axis1=1, axis2=2)) * codes
        turned = normal @ np.linalg.solve(r, signed[..., None])
    return turned[..., 0].astype(np.float32)
