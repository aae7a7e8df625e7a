"""One function for each `veilface train` command: load the data, train, and export into the run folder."""

import cv2
import numpy as np
import onnx
import safetensors.torch
import torch
from onnx import numpy_helper
from torch import nn

from veilface.errors import ManifestError
from veilface.face import locate
from veilface.face.align import CHIP_SIZE
from veilface.face.recipes.embedder import train_face_embedder
from veilface.face.recipes.labels import LabelledPhoto, label_photos
from veilface.face.recipes.locator import train_face_locator
from veilface.face.resnet import FaceResNet
from veilface.fusion.code import CODE_LENGTH
from veilface.generators.dcgan import Dcgan, save_preview
from veilface.generators.recipes.plain import pretrain
from veilface.generators.recipes.readable import GeneratorTraining, portraits
from veilface.generators.surrogate import SURROGATE_SIZE
from veilface.iris import segment
from veilface.iris.recipes.embedder import train_iris_embedder
from veilface.iris.recipes.segmenter import train_iris_segmenter
from veilface.iris.unwrap import IrisInput
from veilface.manifest import people
from veilface.packs.fitting import weight_file
from veilface.plumbing.images import load_eye, load_face
from veilface.plumbing.network import OnnxNetwork
from veilface.training.data import TrainingData
from veilface.training.export import half_weights, to_onnx
from veilface.training.loop import Run


def _photos(data: TrainingData, run: Run, with_hard: bool = False) -> list[LabelledPhoto]:
    if not (photos := label_photos(data.face_photos(), run.folder, with_hard)):
        raise ManifestError("There are no training photos with a face in them.")
    return photos


def _eyes(data: TrainingData) -> list[list[np.ndarray]]:
    """The captures of each eye."""
    by_eye = [paths for person in people(data.eyes()).values() for paths in person.irises.values()]
    if not by_eye:
        raise ManifestError("There are no training eye images.")
    return [[load_eye(path).pixels for path in paths] for paths in by_eye]


def _export(
    run: Run, name: str, network: nn.Module, shape: tuple[int, ...], any_size: bool = False
) -> None:
    (run.folder / f"{name}.onnx").write_bytes(to_onnx(network, shape, any_size))


def locator(data: TrainingData, run: Run, steps: int) -> None:
    network = train_face_locator(
        _photos(data, run, with_hard=True), [eye[0] for eye in _eyes(data)], run, steps
    )
    _export(
        run, "face_locator", network, (1, locate.CLOSE_UP_SIZE, locate.CLOSE_UP_SIZE), any_size=True
    )


def face(data: TrainingData, run: Run, steps: int) -> None:
    _export(
        run,
        "face_embedder",
        train_face_embedder(_photos(data, run), run, steps),
        (3, CHIP_SIZE, CHIP_SIZE),
    )


def segmenter(data: TrainingData, run: Run, steps: int) -> None:
    paths = data.face_photos()
    faces = [
        cv2.cvtColor(load_face(path).pixels, cv2.COLOR_RGB2GRAY)
        for path in paths[:: len(paths) // 2000 + 1]
    ]
    if not faces:
        raise ManifestError(
            "There are no training face photos, which the segmenter must learn to refuse."
        )
    network = train_iris_segmenter(
        [capture for eye in _eyes(data) for capture in eye], faces, run, steps
    )
    _export(
        run,
        "iris_segmenter",
        network,
        (1, segment.CLOSE_UP_SIZE, segment.CLOSE_UP_SIZE),
        any_size=True,
    )


def iris(data: TrainingData, run: Run, steps: int) -> None:
    segmenter = OnnxNetwork(weight_file(run.folder, "iris_segmenter.onnx"))
    _export(
        run,
        "iris_embedder",
        train_iris_embedder(_eyes(data), segmenter, run, steps),
        (1, *IrisInput().shape),
    )


def _face_network(run: Run) -> FaceResNet:
    """It has no normalisation layers for the export to fold away, so the ONNX file holds its weights as they were."""
    stored = onnx.load_from_string(weight_file(run.folder, "face_embedder.onnx")).graph.initializer
    network = FaceResNet()
    network.load_state_dict(
        {w.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(w)) for w in stored}
    )
    return network


def generator(data: TrainingData, run: Run, steps: int) -> None:
    training = GeneratorTraining(Dcgan(), portraits(_photos(data, run)), _face_network(run), run)
    training.warm_up(steps // 4 + 1)
    _finish(training, run, steps)


def fine_tuned_generator(data: TrainingData, run: Run, steps: int) -> None:
    """Starts from the default pack's DCGAN and reader."""
    dcgan = Dcgan()
    dcgan.load_state_dict(safetensors.torch.load(weight_file(None, "dcgan.safetensors")))
    _finish(
        GeneratorTraining(dcgan, portraits(_photos(data, run)), _face_network(run), run), run, steps
    )


def plain_dcgan(data: TrainingData, run: Run, steps: int) -> None:
    pretrain("dcgan", portraits(_photos(data, run)), run, steps)


def plain_stylegan(data: TrainingData, run: Run, steps: int) -> None:
    pretrain("stylegan", portraits(_photos(data, run)), run, steps)


def _finish(training: GeneratorTraining, run: Run, steps: int) -> None:
    dcgan = training.dcgan
    training.compete(steps)
    training.polish_reader(steps // 10 + 1)
    save_preview(dcgan.generator, run.folder / "generator.png")
    _export(run, "generator", dcgan.generator, (CODE_LENGTH,))
    _export(run, "reader", dcgan.reader, (3, SURROGATE_SIZE, SURROGATE_SIZE))
    (run.folder / "dcgan.safetensors").write_bytes(half_weights(dcgan))
