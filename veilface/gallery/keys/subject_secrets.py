"""A subject's own secret. It gives an inner rotation, which the gallery's key cannot undo."""

import os
import re
import secrets
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.constant_time import bytes_eq
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from veilface.errors import SecretError
from veilface.fusion.rotation import rotation
from veilface.gallery.keys.keyring import Key
from veilface.plumbing.files import sync_folder, write_new

TokenSource = str | os.PathLike[str] | bytes
SHORTEST_PASSPHRASE = 12


@dataclass(frozen=True)
class Secret:
    kind: str  # "token" or "passphrase"
    material: bytes = field(repr=False)


class Lock:
    """A secret with a salt.

    Its `text` is the kind, the salt and a check. That tests a guess, so it is only stored sealed.
    """

    def __init__(self, secret: Secret, salt: bytes | None = None) -> None:
        self._salt = salt or secrets.token_bytes(16)
        material = secret.material
        if secret.kind == "passphrase":  # RFC 9106's second recommended setting
            argon2 = Argon2id(salt=self._salt, length=32, iterations=3, lanes=4, memory_cost=65536)
            material = argon2.derive(material)
        self._key = Key(material)
        check = self._key.derive("lock check", salt=self._salt)[:16]
        self.text = f"{secret.kind}:{self._salt.hex()}:{check.hex()}"

    def rotation(self, subject: str, eye: str, size: int) -> np.ndarray:
        return rotation(self._key.derive("lock rotation", subject, eye, salt=self._salt), size)


def kind_of(text: str) -> str | None:
    """Of the secret that a lock's text asks for. None if there is no lock."""
    return text.partition(":")[0] or None


def open_lock(subject: str, text: str, secret: Secret | None) -> Lock | None:
    """None if the subject has no lock."""
    if not text:
        return None
    kind, salt, _ = text.split(":")
    if secret is None or secret.kind != kind:
        raise SecretError(
            f"{subject!r} holds a {kind} of their own. Give it with --{kind} ({kind}=)."
        )
    lock = Lock(secret, bytes.fromhex(salt))
    if not bytes_eq(lock.text.encode(), text.encode()):
        raise SecretError(f"That is not the {kind} of {subject!r}.")
    return lock


def new_token() -> bytes:
    return f"veilface-token-1 {secrets.token_hex(32)}\n".encode()


def create_token_file(path: Path) -> None:
    """Unless it exists: a subject may bring a token that they have."""
    try:
        write_new(path, new_token(), 0o600)
        sync_folder(path.parent)
    except FileExistsError:
        pass
    except OSError as error:
        raise SecretError(f"Cannot write the token file {path}: {error.strerror}.") from None


def _read_token(source: TokenSource) -> bytes:
    if isinstance(source, bytes):
        return source
    try:
        with Path(source).open("rb") as file:
            return file.read(200)
    except OSError as error:
        raise SecretError(f"Cannot read the token file {source}: {error.strerror}.") from None


def secret_from(
    token: TokenSource | None, passphrase: str | None, is_new: bool = False
) -> Secret | None:
    if token is not None and passphrase is not None:
        raise SecretError("Give a token or a passphrase, not both.")
    if token is not None:
        found = re.fullmatch(rb"veilface-token-1 ([0-9a-f]{64})\s*", _read_token(token))
        if not found:
            raise SecretError("The token is not a veilface token, or is damaged.")
        return Secret("token", bytes.fromhex(found[1].decode()))
    if passphrase is None:
        return None
    typed = unicodedata.normalize("NFKC", passphrase).strip()
    if is_new and len(typed) < SHORTEST_PASSPHRASE:
        raise SecretError(
            f"A passphrase needs at least {SHORTEST_PASSPHRASE} characters. A token is safer."
        )
    return Secret("passphrase", typed.encode())
