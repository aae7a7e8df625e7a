"""`veilface serve`, and its access tokens."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from veilface.cli.options import AsJson, KeyFile, Place, report

if TYPE_CHECKING:
    from veilface.service.access import AccessFile

app = typer.Typer()
access_app = typer.Typer(
    help="Grant, list and revoke the service's access tokens.", no_args_is_help=True
)
app.add_typer(access_app, name="access")

AccessPath = Annotated[
    Path | None, typer.Option(help="The tokens' hashes. [default: in your config folder]")
]
Name = Annotated[str, typer.Argument(help="Who holds the token, as the audit log will name them.")]


@app.command()
def serve(
    place: Place,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="Anything but loopback needs a TLS proxy in front.")
    ] = "127.0.0.1",
    key_file: KeyFile = None,
    access_file: AccessPath = None,
    audit_log: Annotated[
        Path | None, typer.Option(help="Who did what. [default: in your log folder]")
    ] = None,
) -> None:
    """Serve a gallery over HTTP, with a page to try it. The first start prints its access tokens."""
    from veilface.service import app as service

    service.serve(place, key_file, access_file, audit_log, host, port, typer.echo)


def _access(place: str, file: Path | None) -> "AccessFile":
    from veilface.gallery.stores.places import gallery_id
    from veilface.service.access import AccessFile

    return AccessFile(file, gallery_id(place))


@access_app.command()
def grant(
    place: Place,
    name: Name,
    role: Annotated[Literal["match", "manage", "encrypted"], typer.Option()] = "match",
    access_file: AccessPath = None,
    as_json: AsJson = False,
) -> None:
    """Print a new token. It cannot be shown again."""
    token = _access(place, access_file).grant(name, role)
    report(as_json, {"name": name, "role": role, "token": token}, token)


@access_app.command("list")
def list_tokens(place: Place, access_file: AccessPath = None, as_json: AsJson = False) -> None:
    """List the tokens' names and roles."""
    roles = {caller.name: caller.role for caller in _access(place, access_file).callers().values()}
    report(
        as_json, {"tokens": roles}, "\n".join(f"{name} ({role})" for name, role in roles.items())
    )


@access_app.command()
def revoke(
    place: Place, name: Name, access_file: AccessPath = None, as_json: AsJson = False
) -> None:
    """Revoke a token. A running service refuses it at once."""
    _access(place, access_file).revoke(name)
    report(as_json, {"revoked": name}, f"Revoked {name}.")
