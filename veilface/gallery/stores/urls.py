"""Takes a URL apart so that no part of its password can reach a message."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote

import sqlalchemy as sql

from veilface.errors import GalleryError

_OPTIONS = re.compile(r"\?(?=[a-z_]+=)")
_HOST = re.compile(r"(?:\[([\w:.%]+)\]|([\w.%-]*))(?::(\d{1,5}))?")


@dataclass(frozen=True)
class _Parts:
    scheme: str
    user: str = field(repr=False)  # with the password
    hosts: str
    path: str
    options: str = field(repr=False)


def _split(url: str) -> _Parts | None:
    """None if the hosts cannot be told from the password, which may hold `@`, `/` or `?`."""
    scheme, _, rest = url.partition("://")
    rest, *options = _OPTIONS.split(rest, maxsplit=1)
    user, _, address = rest.rpartition("@")
    hosts, slash, path = address.partition("/")
    if not all(_HOST.fullmatch(host) for host in hosts.split(",")):
        return None
    if not slash and "@" in "".join(options):
        return None
    return _Parts(scheme, user, hosts, slash + path.partition("?")[0], "".join(options))


def shown(location: object) -> str:
    """For messages: a URL loses its user, password and options."""
    text = str(location)
    if "://" not in text:
        return text
    parts = _split(text)
    if parts is None:
        return f"{text.partition('://')[0]}://..."
    return f"{parts.scheme}://{parts.hosts}{parts.path}"


def postgres_url(url: str) -> sql.URL:
    """SQLAlchemy's form of a PostgreSQL URL, which may list several hosts."""
    parts = _split(url)
    if parts is None:
        raise GalleryError(
            f"{shown(url)} is not a valid PostgreSQL URL. Give the password in PGPASSWORD."
        )
    query: dict[str, str | list[str]] = {}
    if parts.hosts:
        found = [match for host in parts.hosts.split(",") if (match := _HOST.fullmatch(host))]
        query["host"] = ",".join(unquote(match[1] or match[2]) for match in found)
        if len(found) > 1 or found[0][3]:
            query["port"] = ",".join(match[3] or "5432" for match in found)
    for name, values in parse_qs(parts.options).items():
        query[name] = values if len(values) > 1 else values[0]
    user, _, password = parts.user.partition(":")
    return sql.URL.create(
        "postgresql+psycopg",
        username=unquote(user) or None,
        password=unquote(password) or None,
        database=unquote(parts.path.removeprefix("/")) or None,
        query=query,
    )
