"""The key, and the file that holds it."""

import json
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import platformdirs
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from veilface.errors import KeyFileError, MissingKeyError, NewerFormatError, WrongKeyError
from veilface.plumbing.files import replace_file, sync_folder, write_new

KEYRING_FORMAT = 1
Part = str | int | bytes


def encode(*parts: Part) -> bytes:
    """Each part follows its length, so that no two lists of parts give the same bytes."""
    encoded = [part if isinstance(part, bytes) else str(part).encode() for part in parts]
    return b"".join(len(part).to_bytes(4) + part for part in encoded)


def mac(key: bytes, *parts: Part) -> bytes:
    code = hmac.HMAC(key, hashes.SHA256())
    code.update(encode(*parts))
    return code.finalize()


class Key:
    """A secret that can be derived from, and cannot be printed or pickled."""

    def __init__(self, secret: bytes | None = None) -> None:
        self._secret = secrets.token_bytes(32) if secret is None else secret
        self.id = self.derive("key id")[:8].hex()

    def derive(self, label: str, *context: Part, salt: bytes | None = None) -> bytes:
        return HKDF(hashes.SHA256(), 32, salt, encode("veilface", label, *context)).derive(
            self._secret
        )

    def __repr__(self) -> str:
        return f"Key(id={self.id})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A key cannot be pickled or copied.")


class Keyring:
    """A key file. It holds one key, or more while a rotation is unfinished."""

    def __init__(self, path: str | os.PathLike[str] | None, gallery_id: str) -> None:
        default = platformdirs.user_config_path("veilface") / "keys" / f"{gallery_id}.key"
        self.path = Path(path or default).expanduser().resolve()

    def keys(self) -> list[Key]:
        try:
            content = json.loads(self.path.read_bytes())
            if content["keyring_format"] > KEYRING_FORMAT:
                raise NewerFormatError(
                    f"The key file {self.path}", content["keyring_format"], KEYRING_FORMAT
                )
            return [Key(bytes.fromhex(entry["secret"])) for entry in content["keys"]]
        except FileNotFoundError:
            raise MissingKeyError(
                f"The key file is missing: {self.path}. Restore it, or name it with --key-file (key_file=)."
            ) from None
        except OSError as error:
            raise KeyFileError(f"Cannot read the key file {self.path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise KeyFileError(f"{self.path} is not a veilface key file, or is damaged.") from None

    def key(self, key_id: str) -> Key:
        for key in self.keys():
            if key.id == key_id:
                return key
        raise WrongKeyError(
            f"Wrong key: {self.path} does not hold key {key_id}. It belongs to another gallery, "
            "or the key was rotated after one of the two was copied."
        )

    def create(self, key: Key) -> None:
        self._write([key], write_new)

    def discard(self, key_id: str) -> None:
        """Delete the file if it holds only this key, whose gallery was never finished."""
        with suppress(KeyFileError):
            if [key.id for key in self.keys()] == [key_id]:
                self.path.unlink()

    def replace(self, keys: Sequence[Key]) -> None:
        """Atomic. The caller keeps other rotations out."""
        self._write(keys, replace_file)

    def _write(self, keys: Sequence[Key], write: Callable[[Path, bytes, int], None]) -> None:
        entries = [{"id": key.id, "secret": key._secret.hex()} for key in keys]
        content = json.dumps({"keyring_format": KEYRING_FORMAT, "keys": entries}, indent=2).encode()
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write(self.path, content, 0o600)
            sync_folder(self.path.parent)
        except FileExistsError:
            raise KeyFileError(
                f"{self.path} already exists. A key file is never overwritten."
            ) from None
        except OSError as error:
            raise KeyFileError(
                f"Cannot write the key file {self.path}: {error.strerror}."
            ) from None
