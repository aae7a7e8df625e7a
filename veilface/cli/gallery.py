"""Commands that work on a gallery."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import veilface
from veilface.cli.options import (
    AsJson,
    FacesFolder,
    IrisesFolder,
    KeyFile,
    Pack,
    Place,
    Ray,
    manifest_from,
    report,
)
from veilface.errors import VeilfaceError
from veilface.manifest import Manifest

app = typer.Typer()

Subject = Annotated[str, typer.Argument(help="The subject's id.")]
FACE = typer.Option(help="A face photo. Repeat for more samples.")
IRIS = typer.Option(help="An eye image. Repeat for more samples of the same eye.")
Eye = Annotated[str | None, typer.Option(metavar="left|right", help="Which eye this is.")]
Token = Annotated[
    Path | None,
    typer.Option(help="The subject's own token file. Enrolment makes it if it is missing."),
]
Passphrase = Annotated[
    bool, typer.Option("--passphrase", help="Ask for the subject's own passphrase.")
]


def _ask_passphrase(wanted: bool, twice: bool = False) -> str | None:
    """Typed, or a line of standard input. Never an argument, which other users can see."""
    if wanted and sys.stdin.isatty():
        return str(typer.prompt("Passphrase", hide_input=True, confirmation_prompt=twice, err=True))
    return sys.stdin.readline() if wanted else None


def _shown(place: str) -> str:
    from veilface.gallery.stores.database import shown

    return shown(place)


@app.command()
def init(
    place: Place,
    encrypted: Annotated[
        bool,
        typer.Option("--encrypted", help="Store ciphertexts, which a keyless server can match."),
    ] = False,
    pack: Pack = None,
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Make a gallery and its key."""
    with veilface.Gallery.create(place, key_file, pack=pack, encrypted=encrypted) as gallery:
        report(
            as_json,
            {"gallery": _shown(place), "key_file": str(gallery.key_file)},
            _created(place, gallery),
        )


def _created(place: str, gallery: "veilface.Gallery") -> str:
    return f"Created {_shown(place)}.\nIts key is {gallery.key_file}. Back the key up: without it nobody can be matched."


@app.command()
def encrypt(
    place: Place,
    target: Annotated[str, typer.Argument(metavar="NEW_GALLERY", help="A new folder.")],
    key_file: KeyFile = None,
    new_key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Copy a gallery into a new encrypted one, with no new capture."""
    with veilface.Gallery.open(place, key_file) as gallery:
        left_out = gallery.encrypted_copy(target, new_key_file)
    with veilface.Gallery.open(target, new_key_file) as copy:
        lines = [
            _created(target, copy),
            *(f"Left out, since they hold a secret: {subject}" for subject in left_out),
        ]
        report(
            as_json,
            {"gallery": target, "key_file": str(copy.key_file), "left_out": left_out},
            "\n".join(lines),
        )


def _enroll_all(
    gallery: "veilface.Gallery", manifest: Manifest, replace: bool, ray: str | None, as_json: bool
) -> None:
    from veilface.gallery.bulk import enroll_all
    from veilface.plumbing.workers import Workers

    result = enroll_all(gallery, manifest, replace, Workers(ray))
    for problem in result.failed:
        typer.echo(f"Not enrolled: {problem.subject!r}: {problem.message}", err=True)
    counts = f"{len(result.enrolled)} enrolled, {len(result.already_enrolled)} already enrolled"
    report(as_json, asdict(result), f"{counts}, {len(result.failed)} failed.")
    raise typer.Exit(2 if result.failed else 0)


@app.command()
def enroll(
    place: Place,
    subject: Annotated[str | None, typer.Argument(help="The subject's id.")] = None,
    face: Annotated[list[Path] | None, FACE] = None,
    iris: Annotated[list[Path] | None, IRIS] = None,
    eye: Eye = None,
    manifest: Annotated[
        Path | None, typer.Option(help="Enrol everyone in a CSV of subject,trait,path.")
    ] = None,
    faces: FacesFolder = None,
    irises: IrisesFolder = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace subjects who are enrolled.")
    ] = False,
    token: Token = None,
    passphrase: Passphrase = False,
    ray: Ray = None,
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Enrol one subject, or everyone in a manifest."""
    is_bulk = manifest or faces or irises
    with veilface.Gallery.open(place, key_file) as gallery:
        if is_bulk and not (subject or face or iris or eye or token or passphrase):
            _enroll_all(gallery, manifest_from(manifest, faces, irises), replace, ray, as_json)
        elif subject and face and iris and not is_bulk:
            typed = _ask_passphrase(passphrase, twice=True)
            gallery.enroll(
                subject,
                face=face,
                iris=iris,
                eye=eye,
                replace=replace,
                token=token,
                passphrase=typed,
            )
            kept = (
                f" Verifying needs their {token or 'passphrase'}, and identify leaves them out."
                if token or typed
                else ""
            )
            report(as_json, {"enrolled": [subject]}, f"Enrolled {subject}.{kept}")
        else:
            raise VeilfaceError(
                "Give SUBJECT with --face and --iris; or --manifest; or --faces with --irises. "
                "--eye, --token and --passphrase go with SUBJECT."
            )


def _scores(result: "veilface.Verification") -> str:
    return f"score {result.score:.3f}, face {result.face_score:.3f}, iris {result.iris_score:.3f}"


@app.command()
def verify(
    place: Place,
    subject: Subject,
    face: Annotated[list[Path], FACE],
    iris: Annotated[list[Path], IRIS],
    eye: Eye = None,
    token: Annotated[Path | None, typer.Option(help="The subject's own token file.")] = None,
    passphrase: Passphrase = False,
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Check a claimed identity. Exits with 0 on a match, 1 on none, 2 on an error."""
    with veilface.Gallery.open(place, key_file) as gallery:
        result = gallery.verify(
            subject,
            face=face,
            iris=iris,
            eye=eye,
            token=token,
            passphrase=_ask_passphrase(passphrase),
        )
    report(as_json, asdict(result), f"{'Match' if result else 'No match'} ({_scores(result)})")
    raise typer.Exit(0 if result else 1)


@app.command()
def identify(
    place: Place,
    face: Annotated[list[Path], FACE],
    iris: Annotated[list[Path], IRIS],
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Search everyone. Exits with 0 if someone is named, 1 if nobody is, 2 on an error."""
    with veilface.Gallery.open(place, key_file) as gallery:
        result = gallery.identify(face=face, iris=iris)
    lines = [f"  {candidate.subject}: {_scores(candidate)}" for candidate in result.candidates]
    if result.not_searched:
        lines.append(f"Not searched, since they hold a secret of their own: {result.not_searched}")
    report(
        as_json,
        asdict(result),
        "\n".join([f"Identified {result.subject}" if result else "Nobody matches", *lines]),
    )
    raise typer.Exit(0 if result else 1)


@app.command("list")
def list_subjects(
    place: Place,
    with_secret: Annotated[
        bool | None, typer.Option("--with-secret/--without-secret", help="A secret of their own.")
    ] = None,
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """List the subjects."""
    with veilface.Gallery.open(place, key_file) as gallery:
        subjects = gallery.subjects(with_secret=with_secret)
    report(as_json, {"subjects": subjects}, "\n".join(subjects))


@app.command()
def renew(
    place: Place, subject: Subject, key_file: KeyFile = None, as_json: AsJson = False
) -> None:
    """Draw a new surrogate, with no new capture. The old one stops working."""
    with veilface.Gallery.open(place, key_file) as gallery:
        gallery.renew(subject)
    report(as_json, {"renewed": subject}, f"Renewed {subject}.")


@app.command()
def remove(
    place: Place, subject: Subject, key_file: KeyFile = None, as_json: AsJson = False
) -> None:
    """Erase a subject."""
    with veilface.Gallery.open(place, key_file) as gallery:
        gallery.remove(subject)
    report(as_json, {"removed": subject}, f"Removed {subject}.")


@app.command()
def export(
    place: Place,
    target: Annotated[Path, typer.Argument(metavar="EXPORT", help="A new folder.")],
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Write the surrogates and the model pack to a folder."""
    with veilface.Gallery.open(place, key_file) as gallery:
        gallery.export(target)
    report(as_json, {"export": str(target)}, f"Exported to {target}. Importing it needs the key.")


@app.command("import")
def import_export(
    place: Place,
    source: Annotated[Path, typer.Argument(metavar="EXPORT", help="A folder that export wrote.")],
    key_file: KeyFile = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild a gallery from an export, or take an export back into its gallery."""
    from veilface.gallery.stores.places import is_vacant

    if not is_vacant(place):
        with veilface.Gallery.open(place, key_file) as gallery:
            gallery.import_records(source)
    else:
        veilface.Gallery.from_export(place, source, key_file).close()
    report(as_json, {"gallery": _shown(place)}, f"Imported {source} into {_shown(place)}.")


@app.command()
def rotate_key(place: Place, key_file: KeyFile = None, as_json: AsJson = False) -> None:
    """Protect every reference again under a new key, which revokes all earlier copies."""
    with veilface.Gallery.open(place, key_file) as gallery:
        gallery.rotate_key()
        text = f"Rotated. Back up {gallery.key_file} and the gallery again: the new key opens no earlier copy."
        report(as_json, {"key_file": str(gallery.key_file)}, text)
