import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from veilface.fusion.code import unit
from veilface.fusion.rotation import rotated, rotation
from veilface.gallery.keys.keyring import Key
from veilface.generators import surrogate


@given(st.binary(min_size=32, max_size=32))
def test_a_rotation_is_orthogonal(seed):
    assert rotation(seed, 100) @ rotation(seed, 100).T == pytest.approx(np.eye(100), abs=1e-5)


@given(st.lists(st.binary(min_size=32, max_size=32), min_size=1, max_size=3), st.integers(2, 128))
def test_rotating_without_the_matrix_gives_the_same(seeds, size):
    codes = unit(np.random.default_rng(size).normal(size=(len(seeds), size)))
    expected = [rotation(seed, size) @ code for seed, code in zip(seeds, codes, strict=True)]
    assert rotated(seeds, codes) == pytest.approx(np.array(expected), abs=1e-5)


def test_a_rotated_code_is_uniform_on_the_sphere():
    turned = np.array([rotation(number.to_bytes(32), 100)[:, 0] for number in range(1000)]) * 10
    assert np.abs(turned.mean(axis=0)).max() < 0.14
    assert np.abs(np.cov(turned.T) - np.eye(100)).max() < 0.2


def test_the_reader_recovers_the_code_from_png_and_jpeg(pack):
    cosines = []
    for latent in unit(np.random.default_rng(0).normal(size=(200, 100))):
        png, jpeg = surrogate.draw(pack.networks["generator"], latent), io.BytesIO()
        Image.open(io.BytesIO(png)).save(jpeg, "JPEG", quality=90)
        cosines.append(
            [
                surrogate.read(pack.networks["reader"], file) @ latent
                for file in (png, jpeg.getvalue())
            ]
        )
    assert np.mean(cosines, axis=0).min() >= 0.98


@given(st.integers(1, 10**9))
def test_more_comparisons_never_lower_a_threshold(pack, searched):
    rule = pack.rule
    assert (
        rule.fused_threshold(1, 10 * searched)
        >= rule.fused_threshold(1, searched)
        >= rule.fused_threshold()
    )
    assert rule.fused_threshold(2, searched) >= rule.fused_threshold(1, searched)
    assert rule.iris_threshold(2) > rule.iris_threshold(1)
    assert rule.fused_threshold(1, 1000 * searched) > rule.fused_threshold()


def test_a_key_neither_prints_nor_pickles():
    key = Key(b"\xab" * 32)
    assert repr(key) == f"Key(id={key.id})" and "abab" not in repr(key)
    with pytest.raises(TypeError):
        pickle.dumps(key)
