"""Access tokens. Their file holds only hashes, and is read for each request, so a revoked one stops at once."""

import hashlib
import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs
from filelock import FileLock

from veilface.errors import VeilfaceError
from veilface.plumbing.files import replace_file

Role = Literal["match", "manage", "encrypted"]
GRANTS = {"match": {"match"}, "manage": {"match", "manage"}, "encrypted": {"encrypted"}}


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class AccessFile:
    def __init__(self, path: Path | None, gallery_id: str) -> None:
        self.path = (
            path or platformdirs.user_config_path("veilface") / "access" / f"{gallery_id}.json"
        )

    def callers(self) -> dict[str, Caller]:
        """By the hash of their token."""
        try:
            return {
                digest: Caller(**caller)
                for digest, caller in json.loads(self.path.read_bytes()).items()
            }
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError, AttributeError):
            raise VeilfaceError(
                f"{self.path} is not a veilface access file, or is damaged."
            ) from None

    def caller(self, token: str) -> Caller | None:
        return self.callers().get(_hash(token))

    def grant(self, name: str, role: Role) -> str:
        """A new token, which cannot be shown again."""
        if not re.fullmatch(r"[\w.@-]{1,64}", name):
            raise VeilfaceError("A token's name is 1 to 64 letters, digits or any of _ . @ -")
        token = f"vf_{secrets.token_urlsafe(32)}"
        with self._lock():
            if name in {caller.name for caller in self.callers().values()}:
                raise VeilfaceError(
                    f"A token named {name!r} exists. Revoke it first, or use another name."
                )
            self._save(self.callers() | {_hash(token): Caller(name, role)})
        return token

    def revoke(self, name: str) -> None:
        with self._lock():
            callers = self.callers()
            if len(kept := {digest: c for digest, c in callers.items() if c.name != name}) == len(
                callers
            ):
                raise VeilfaceError(f"There is no token named {name!r}.")
            self._save(kept)

    def _lock(self) -> FileLock:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(f"{self.path}.lock")

    def _save(self, callers: dict[str, Caller]) -> None:
        replace_file(
            self.path,
            json.dumps({d: vars(c) for d, c in callers.items()}, indent=2).encode(),
            0o600,
        )
