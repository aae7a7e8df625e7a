"""`veilface train ...`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from veilface.cli.options import (
    FaceBgr,
    FaceCrop,
    FaceMean,
    FacesFolder,
    FaceStd,
    IrisesFolder,
    ManifestFile,
    Seed,
    manifest_from,
)
from veilface.errors import VeilfaceError
from veilface.manifest import images_in
from veilface.plumbing.files import new_folder

if TYPE_CHECKING:
    from veilface.training.data import TrainingData

app = typer.Typer(help="Train the networks, and make model packs.", no_args_is_help=True)

DEFAULT_RUN = Path("runs/default")
RunFolder = Annotated[Path, typer.Option(help="A folder for checkpoints, logs and weights.")]
Device = Annotated[str | None, typer.Option(help="cpu or cuda. [default: cuda where there is one]")]

# Each network's default number of steps, which made the shipped weights, and its line of help.
NETWORKS = {
    "locator": (2400, "Teach the face locator dlib's detections and landmarks."),
    "face": (3000, "Distil the face ResNet-18 from dlib's network."),
    "segmenter": (2000, "Train the iris segmenter on rendered eyes, and adapt it to these."),
    "iris": (1500, "Train the iris ResNet-18."),
    "generator": (6000, "Train the DCGAN and its reader."),
}


def _train(
    name: str, data: "TrainingData", folder: Path, steps: int, seed: int, device: str | None
) -> None:
    import torch

    from veilface.packs import recipes
    from veilface.training.loop import Run, pick_device

    run = Run(folder, seed, pick_device(device))
    options = {"steps": steps, "seed": seed, "device": run.device, "torch": torch.__version__}
    getattr(recipes, name)(data, run, steps)
    (folder / f"{name}.options.json").write_text(
        json.dumps(options | {"samples": len(data.samples)})
    )


def _add_command(name: str, default_steps: int, summary: str) -> None:
    @app.command(name, help=f"{summary} Run it again to resume.")
    def command(
        manifest: ManifestFile = None,
        faces: FacesFolder = None,
        irises: IrisesFolder = None,
        run: RunFolder = DEFAULT_RUN,
        extra_faces: Annotated[
            list[Path] | None, typer.Option(help="A folder of faces with no identity.")
        ] = None,
        steps: Annotated[int, typer.Option(min=2)] = default_steps,
        seed: Seed = 0,
        device: Device = None,
    ) -> None:
        from veilface.training.data import TrainingData

        extra = [path for folder in extra_faces or [] for path in images_in(folder)]
        _train(
            name,
            TrainingData(manifest_from(manifest, faces, irises).checked(), extra),
            run,
            steps,
            seed,
            device,
        )
        typer.echo(
            f"The weights are in {run}. `veilface train pack --run {run}` makes a model pack with them."
        )


for _name, (_steps, _summary) in NETWORKS.items():
    _add_command(_name, _steps, _summary)


@app.command()
def thesis_gan(
    kind: Literal["dcgan", "stylegan"],
    folders: Annotated[list[Path], typer.Argument(help="Folders of generic faces.")],
    run: RunFolder = DEFAULT_RUN,
    steps: Annotated[int, typer.Option(min=2)] = 3000,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Pre-train one of the plain generators that `veilface reproduce` uses. Run it again to resume."""
    from veilface.training.data import TrainingData

    _train(
        f"plain_{kind}",
        TrainingData([], [path for f in folders for path in images_in(f)]),
        run,
        steps,
        seed,
        device,
    )
    typer.echo(f"The weights are {run / f'plain_{kind}.safetensors'}.")


@app.command()
def pack(
    out: Annotated[Path, typer.Option(help="A new folder for the model pack.")],
    manifest: ManifestFile = None,
    faces: FacesFolder = None,
    irises: IrisesFolder = None,
    run: Annotated[
        Path | None, typer.Option(help="Use the networks trained in this folder.")
    ] = None,
    fine_tune: Annotated[
        int, typer.Option(min=0, metavar="STEPS", help="Fine-tune the DCGAN and reader.")
    ] = 0,
    face_model: Annotated[
        str | None, typer.Option(help="An ONNX recogniser: a file, folder or hub id.")
    ] = None,
    face_mean: FaceMean = 127.5,
    face_std: FaceStd = 127.5,
    face_bgr: FaceBgr = False,
    face_arcface_crop: FaceCrop = True,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Fit PCA and thresholds to a data set, and write a model pack that init accepts."""
    from veilface.face.align import FaceInput
    from veilface.face.recogniser import load_recogniser
    from veilface.packs.fitting import WEIGHT_FILES, make_pack, weight_file
    from veilface.training.data import TrainingData

    data = TrainingData(manifest_from(manifest, faces, irises).checked())
    if run and not fine_tune and not any((run / name).exists() for name in WEIGHT_FILES):
        raise VeilfaceError(f"{run} holds no trained network.")
    embedder, face_input = {}, FaceInput()
    if face_model:
        wanted = FaceInput(112, face_arcface_crop, face_mean, face_std, face_bgr)
        embedder["face_embedder.onnx"], face_input = load_recogniser(face_model, wanted)
    with new_folder(out):
        if fine_tune:
            run = run or out.with_name(f"{out.name}-run")
            _train("fine_tuned_generator", data, run, fine_tune, seed, device)
        weights = {name: weight_file(run, name) for name in WEIGHT_FILES} | embedder
        summary = make_pack(
            out, data, weights, face_input, seed, manifest.name if manifest else "folders"
        )
    typer.echo(
        f"{json.dumps(summary, indent=2)}\nWritten. Use it with: veilface init GALLERY --pack {out}"
    )
