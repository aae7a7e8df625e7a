"""Running `reproduce` again in one folder, with small experiments that need no model."""

import shutil
from contextlib import closing

import numpy as np
import pytest
from matplotlib.figure import Figure

from veilface.errors import UnavailableError, VeilfaceError
from veilface.experiments.datasets import DataSet
from veilface.experiments.thesis.outputs import Experiment, Measured, Plot
from veilface.experiments.thesis.reproduce import reproduce
from veilface.experiments.thesis.study import Options, Study
from veilface.manifest import Sample


@pytest.fixture
def run(photos, tmp_path):
    def run(*experiments, subjects=range(4), images=photos, **options):
        samples = [
            Sample(str(subject), trait, images / f"{trait}-{subject}-{number}.png")
            for subject in subjects
            for trait in ("face", "iris")
            for number in range(2)
        ]
        options = Options(matcher="built-in", **options)
        study = Study(DataSet.of(samples, [], 0), tmp_path / "out", options)
        said = []
        with closing(study.cache):
            reproduce(study, experiments, said.append)
        return "\n".join(said)

    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def experiment(number, score=1.0, figure=None, error=None):
    figure = figure or f"9.{number}"

    def run(study):
        yield Measured.of("left iris", "mine", score * np.eye(3), np.arange(3))
        yield Plot(figure, "A figure", Figure((1, 1)))

    def fail(study):
        if isinstance(error, KeyboardInterrupt):
            yield from run(study)
        raise error

    return Experiment(number, f"Question {number}", [figure], fail if error else run, table="4.2")


def results_in(folder):
    files = [*folder.glob("fig-*"), *folder.glob("scores/*"), folder / "table-4.2.csv"]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_another_option_keeps_the_other_experiments_and_says_so(run, out):
    run(experiment(1), experiment(2))
    before = results_in(out)
    said = run(experiment(2), tuning_steps=7)
    assert results_in(out) == before
    assert not (out / "earlier").exists()
    for text in (said, (out / "tables.md").read_text()):
        assert "other options: experiment 1." in text
    assert (out / "report.html").read_text().count("with tuning_steps: 400.") == 1


def test_results_that_are_not_repeated_are_set_aside(run, out):
    run(experiment(1))
    before = results_in(out)
    assert "earlier" in run(experiment(1, score=0.5, figure="9.9"))
    assert results_in(out / "earlier" / "1") == before
    assert [file.name for file in out.glob("fig-*.png")] == ["fig-9.9.png"]


def test_a_skipped_or_interrupted_experiment_keeps_its_results(run, out):
    run(experiment(1))
    before = results_in(out)
    assert "Install it" in run(experiment(1, error=UnavailableError("Install it.")))
    with pytest.raises(KeyboardInterrupt):
        run(experiment(1, score=0.5, error=KeyboardInterrupt()))
    assert results_in(out) == before


@pytest.mark.parametrize("change", [{"subjects": range(3)}, {"seed": 1}], ids=["data", "seed"])
def test_other_data_is_never_mixed_in(run, out, change):
    run(experiment(1), experiment(2))
    before = results_in(out)
    assert "other data" in run(experiment(2), **change)
    assert results_in(out / "earlier" / "1") == before
    assert "Question 1" in (out / "earlier" / "1" / "report.html").read_text()
    assert "Question 1" not in (out / "report.html").read_text()
    assert not (out / "fig-9.1.png").exists()


def test_moved_images_are_the_same_data(run, out, photos, tmp_path):
    run(experiment(1))
    run(experiment(2), images=shutil.copytree(photos, tmp_path / "moved"))
    assert "Question 1" in (out / "report.html").read_text()


def test_a_copied_script_cannot_take_another_s_figure(run, out):
    run(experiment(1))
    before = results_in(out)
    with pytest.raises(VeilfaceError, match="is experiment 1's"):
        run(experiment(13, figure="9.1"))
    assert results_in(out) == before
