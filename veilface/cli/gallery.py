"""Commands that work on a gallery."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import veilface
from veilface.cli.options import AsJson, FacesFolder, IrisesFolder, Pack, manifest_from, report
from veilface.errors import VeilfaceError
from veilface.manifest import Manifest

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's folder.")]
Subject = Annotated[str, typer.Argument(help="The subject's id.")]
KeyFile = Annotated[Path | None, typer.Option(help="The key. [default: in your config folder]")]
FACE = typer.Option(help="A face photo. Repeat for more samples.")
IRIS = typer.Option(help="An eye image. Repeat for more samples of the same eye.")
Eye = Annotated[str | None, typer.Option(metavar="left|right", help="Which eye this is.")]


@app.command()
def init(folder: Folder, pack: Pack = None, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """Make a gallery and its key."""
    with veilface.Gallery.create(folder, key_file, pack=pack) as gallery:
        text = f"Created {folder}.\nIts key is {gallery.key_file}. Back the key up: without it nobody can be matched."
        report(as_json, {"gallery": str(folder), "key_file": str(gallery.key_file)}, text)


def _enroll_all(gallery: "veilface.Gallery", manifest: Manifest, replace: bool, as_json: bool) -> None:
    from veilface.gallery.bulk import enroll_all

    result = enroll_all(gallery, manifest, replace)
    for problem in result.failed:
        typer.echo(f"Not enrolled: {problem.subject!r}: {problem.message}", err=True)
    counts = f"{len(result.enrolled)} enrolled, {len(result.already_enrolled)} already enrolled"
    report(as_json, asdict(result), f"{counts}, {len(result.failed)} failed.")
    raise typer.Exit(2 if result.failed else 0)


@app.command()
def enroll(
    folder: Folder,
    subject: Annotated[str | None, typer.Argument(help="The subject's id.")] = None,
    face: Annotated[list[Path] | None, FACE] = None,
    iris: Annotated[list[Path] | None, IRIS] = None,
    eye: Eye = None,
    manifest: Annotated[Path | None, typer.Option(help="Enrol everyone in a CSV of subject,trait,path.")] = None,
    faces: FacesFolder = None,
    irises: IrisesFolder = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace subjects who are enrolled.")] = False,
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Enrol one subject, or everyone in a manifest."""
    is_bulk = manifest or faces or irises
    with veilface.Gallery.open(folder, key_file) as gallery:
        if is_bulk and not (subject or face or iris or eye):
            _enroll_all(gallery, manifest_from(manifest, faces, irises), replace, as_json)
        elif subject and face and iris and not is_bulk:
            gallery.enroll(subject, face=face, iris=iris, eye=eye, replace=replace)
            report(as_json, {"enrolled": [subject]}, f"Enrolled {subject}.")
        else:
            raise VeilfaceError("Give SUBJECT with --face and --iris; or --manifest; or --faces with --irises.")


def _scores(result: "veilface.Verification") -> str:
    return f"score {result.score:.3f}, face {result.face_score:.3f}, iris {result.iris_score:.3f}"


@app.command()
def verify(
    folder: Folder,
    subject: Subject,
    face: Annotated[list[Path], FACE],
    iris: Annotated[list[Path], IRIS],
    eye: Eye = None,
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Check a claimed identity. Exits with 0 on a match, 1 on none, 2 on an error."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        result = gallery.verify(subject, face=face, iris=iris, eye=eye)
    report(as_json, asdict(result), f"{'Match' if result else 'No match'} ({_scores(result)})")
    raise typer.Exit(0 if result else 1)


@app.command()
def identify(
    folder: Folder,
    face: Annotated[list[Path], FACE],
    iris: Annotated[list[Path], IRIS],
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Search everyone. Exits with 0 if someone is named, 1 if nobody is, 2 on an error."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        result = gallery.identify(face=face, iris=iris)
    lines = [f"  {candidate.subject}: {_scores(candidate)}" for candidate in result.candidates]
    report(
        as_json,
        asdict(result),
        "\n".join([f"Identified {result.subject}" if result else "Nobody matches", *lines]),
    )
    raise typer.Exit(0 if result else 1)


@app.command("list")
def list_subjects(folder: Folder, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """List the subjects."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        subjects = gallery.subjects()
    report(as_json, {"subjects": subjects}, "\n".join(subjects))


@app.command()
def renew(folder: Folder, subject: Subject, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """Draw a new surrogate, with no new capture. The old one stops working."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        gallery.renew(subject)
    report(as_json, {"renewed": subject}, f"Renewed {subject}.")


@app.command()
def remove(folder: Folder, subject: Subject, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """Erase a subject."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        gallery.remove(subject)
    report(as_json, {"removed": subject}, f"Removed {subject}.")


@app.command()
def export(
    folder: Folder,
    target: Annotated[Path, typer.Argument(metavar="EXPORT", help="A new folder.")],
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Write the surrogates and the model pack to a folder."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        gallery.export(target)
    report(as_json, {"export": str(target)}, f"Exported to {target}. Importing it needs the key.")


@app.command("import")
def import_export(
    folder: Folder,
    source: Annotated[Path, typer.Argument(metavar="EXPORT", help="A folder that export wrote.")],
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild a gallery from an export, or take an export back into its gallery."""
    if folder.is_dir() and any(folder.iterdir()):
        with veilface.Gallery.open(folder, key_file) as gallery:
            gallery.import_records(source)
    else:
        veilface.Gallery.from_export(folder, source, key_file).close()
    report(as_json, {"gallery": str(folder)}, f"Imported {source} into {folder}.")


@app.command()
def rotate_key(folder: Folder, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """Draw every surrogate again under a new key, which revokes all earlier copies."""
    with veilface.Gallery.open(folder, key_file) as gallery:
        gallery.rotate_key()
        text = f"Rotated. Back up {gallery.key_file} and the gallery again: the new key opens no earlier copy."
        report(as_json, {"key_file": str(gallery.key_file)}, text)
