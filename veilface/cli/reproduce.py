"""`veilface reproduce`"""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from veilface.cli import options as shared
from veilface.errors import VeilfaceError
from veilface.manifest import read_folders, read_manifest

app = typer.Typer()

OUT_HELP = (
    "A folder for the report, figures, scores and cache. Run again to resume or to add to it. "
    "Results that a run does not repeat move to earlier/."
)
MATCHER_HELP = (
    "dlib, a folder of its models, an ONNX recogniser (file, folder or hub id), built-in, "
    "or external."
)
GENERATOR_HELP = "Your ONNX file in place of stylegan, tuned-stylegan, dcgan or tuned-dcgan."


def _own_generators(given: list[str]) -> dict[str, Path]:
    from veilface.experiments.thesis.generators import GENERATORS

    files = {}
    for text in given:
        name, _, file = text.partition("=")
        if name not in GENERATORS or not Path(file).is_file():
            raise VeilfaceError(
                f"--generator takes NAME=FILE: one of {', '.join(GENERATORS)}, "
                "and a file that exists."
            )
        files[name] = Path(file)
    return files


@app.command()
def reproduce(
    out: Annotated[Path, typer.Option(help=OUT_HELP)],
    manifest: shared.ManifestFile = None,
    faces: shared.FacesFolder = None,
    irises: shared.IrisesFolder = None,
    train: shared.TrainingManifest = None,
    demo: shared.Demo = False,
    only: Annotated[
        list[str] | None, typer.Option(help="Experiments or figures: 4, dcgan_pretrained or 4.12.")
    ] = None,
    script: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Run this Python file's EXPERIMENT."),
    ] = None,
    second: Annotated[
        Path | None,
        typer.Option(help="A second data set's manifest, for figures 4.2, 4.5 and 4.6."),
    ] = None,
    second_faces: Annotated[
        Path | None, typer.Option(help="Or its faces, one folder per person.")
    ] = None,
    second_irises: Annotated[
        Path | None, typer.Option(help="Or its eyes, one folder per person.")
    ] = None,
    matcher: Annotated[str, typer.Option(help=MATCHER_HELP)] = "dlib",
    face_mean: shared.FaceMean = 127.5,
    face_std: shared.FaceStd = 127.5,
    face_bgr: shared.FaceBgr = False,
    face_arcface_crop: shared.FaceCrop = True,
    iris_matcher: Annotated[Literal["open-iris", "external"], typer.Option()] = "open-iris",
    open_iris: shared.OpenIrisFolder = shared.OPEN_IRIS,
    open_iris_segmenter: Annotated[
        str, typer.Option(help="Its own segmentation: hub, or an ONNX file.")
    ] = "",
    generator: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help=GENERATOR_HELP)
    ] = None,
    tuning_steps: Annotated[
        int | None, typer.Option(min=2, help="Of fine-tuning. [default: 400; demo: 20]")
    ] = None,
    resnet: Annotated[
        Path | None, typer.Option(help="A folder with timm/resnet18.tv_in1k. [default: the hub]")
    ] = None,
    brisque_svm: Annotated[
        Path | None, typer.Option(help="BRISQUE's model, as a file. [default: the hub]")
    ] = None,
    pack: shared.Pack = None,
    seed: shared.Seed = 0,
    ray: shared.Ray = None,
) -> None:
    """Run the thesis's twelve experiments, beside veilface's default."""
    from veilface.experiments.thesis import reproduce as thesis
    from veilface.experiments.thesis.study import Options, Study
    from veilface.face.align import FaceInput
    from veilface.packs.pack import DEFAULT_PACK
    from veilface.plumbing.workers import Workers

    experiments = [thesis.from_script(script)] if script else thesis.chosen(only or [])
    options = Options(
        seed=seed,
        pack=pack or DEFAULT_PACK,
        tuning_steps=tuning_steps or (20 if demo else Options.tuning_steps),
        generators=_own_generators(generator or []),
        resnet=resnet,
        matcher=matcher,
        matcher_input=FaceInput(112, face_arcface_crop, face_mean, face_std, face_bgr),
        iris_matcher=iris_matcher,
        open_iris=open_iris,
        open_iris_segmenter=open_iris_segmenter,
        brisque_svm=brisque_svm,
    )
    data = shared.data_set(manifest, faces, irises, train, out if demo else None, seed)
    second_set = data.training if demo else []
    if second:
        second_set = read_manifest(second).checked()
    if second_faces or second_irises:
        second_set = [*second_set, *read_folders(second_faces, second_irises).checked()]
    study = Study(data, out, options, second_set, Workers(ray))
    with closing(study.cache):
        thesis.reproduce(study, experiments, typer.echo)
    typer.echo(f"Written: {out / 'report.html'}. The folder holds personal data.")
