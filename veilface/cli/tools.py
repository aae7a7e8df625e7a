"""Commands that need no gallery."""

from pathlib import Path
from typing import Annotated

import typer

from veilface.cli.options import (
    AsJson,
    FacesFolder,
    IrisesFolder,
    ManifestFile,
    Pack,
    Ray,
    manifest_from,
    report,
)
from veilface.errors import VeilfaceError

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where to write the picture.")] = Path(
        "veilface-demo.png"
    ),
) -> None:
    """Enrol, verify and renew synthetic subjects."""
    from veilface.demo.run import run_demo

    if not run_demo(out, typer.echo):
        raise VeilfaceError("The demo made a wrong decision.")


@app.command()
def inspect(
    face: Annotated[Path | None, typer.Option(help="A face photo.")] = None,
    iris: Annotated[Path | None, typer.Option(help="An eye image.")] = None,
    out: Annotated[
        Path, typer.Option(help="Where to write the picture, which shows the person.")
    ] = Path("inspection.png"),
    pack: Pack = None,
    as_json: AsJson = False,
) -> None:
    """Draw the landmarks, boundaries, mask and unwrapped iris. Exits with 1 if an image would be refused."""
    from veilface.packs import inspection
    from veilface.packs.pack import DEFAULT_PACK, ModelPack

    if not face and not iris:
        raise VeilfaceError("Give --face, --iris or both.")
    if out.resolve() in [path.resolve() for path in (face, iris) if path]:
        raise VeilfaceError(f"--out would overwrite {out}.")
    result = inspection.inspect(ModelPack(pack or DEFAULT_PACK), face, iris)
    result.picture.save(out)
    lines = [
        f"{trait}: {f'refused: {cause}' if cause else 'usable'}"
        for trait, cause in result.refusals.items()
    ]
    report(
        as_json,
        {"refusals": result.refusals, "picture": str(out)},
        "\n".join([*lines, f"Drawn in {out}"]),
    )
    raise typer.Exit(1 if any(result.refusals.values()) else 0)


@app.command()
def evaluate(
    out: Annotated[
        Path, typer.Option(help="A folder for metrics.json, the score files and the plots.")
    ],
    manifest: ManifestFile = None,
    faces: FacesFolder = None,
    irises: IrisesFolder = None,
    pack: Pack = None,
    ray: Ray = None,
) -> None:
    """Measure error rates on a data set, through stored surrogates."""
    from veilface.experiments.evaluation import evaluate as evaluation
    from veilface.plumbing.workers import Workers

    metrics = evaluation.evaluate(
        manifest_from(manifest, faces, irises).checked(), out, pack, Workers(ray)
    )
    typer.echo(
        "{subjects} subjects; {mated} mated and {non_mated} non-mated comparisons".format(
            **metrics["counts"]
        )
    )
    typer.echo(f"{'':<44}{'%':>8}  95% interval")
    for group in evaluation.GROUPS:
        for name, figure in metrics[group].items():
            value, low, high = (100 * figure[part] for part in ("value", "low", "high"))
            typer.echo(f"{group:<16}{name:<28}{value:8.3f}  {low:.3f} to {high:.3f}")
    typer.echo(f"Written to {out}")
