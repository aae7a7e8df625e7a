"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

from veilface.errors import VeilfaceError
from veilface.manifest import Manifest, read_folders, read_manifest

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Pack = Annotated[Path | None, typer.Option(help="A model pack's folder. [default: the built-in pack]")]
ManifestFile = Annotated[Path | None, typer.Argument(help="A CSV of subject,trait,path.")]
FacesFolder = Annotated[Path | None, typer.Option(help="Instead of a manifest: one folder of faces per person.")]
IrisesFolder = Annotated[Path | None, typer.Option(help="With --faces: one folder of eye images per person.")]


def manifest_from(file: Path | None, faces: Path | None, irises: Path | None) -> Manifest:
    if file and not faces and not irises:
        return read_manifest(file)
    if faces and irises and not file:
        return read_folders(faces, irises)
    raise VeilfaceError("Give either a manifest, or both --faces and --irises.")


def report(as_json: bool, result: object, text: str) -> None:
    if as_json or text:
        typer.echo(json.dumps(result) if as_json else text)
