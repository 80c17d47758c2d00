import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from regionmetric.errors import SetupError
from regionmetric.regions import networks
from regionmetric.regions.dinov2 import PatchGrid, grid_shape, patch_features, tile_spans
from regionmetric.settings.networks import DeepSettings


@pytest.fixture
def extra():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")


@given(st.integers(1, 6), st.integers(1, 6), st.integers(1, 30), st.integers(1, 30))
def test_sampling_and_pooling_equal_an_interpolated_image(rows, columns, height, width):
    rng = np.random.default_rng(0)
    grid = PatchGrid(rng.normal(size=(rows, columns, 3)).astype(np.float32), np.zeros(3))
    dense = ndimage.zoom(
        grid.patches, (height / rows, width / columns, 1), order=1, mode="nearest", grid_mode=True
    )
    y, x = np.indices((height, width)).reshape(2, -1)
    assert np.allclose(grid.at(np.c_[x, y], (height, width)), dense[y, x], atol=1e-5)
    labels = rng.integers(0, 4, (height, width))
    pooled = grid.pool(labels)
    for region in range(labels.max() + 1):
        expected = dense[labels == region].mean(axis=0) if (labels == region).any() else 0
        assert np.allclose(pooled[region], expected, atol=1e-5)


@given(st.integers(1, 400), st.integers(1, 40))
def test_tiles_cover_the_grid_within_their_size(length, tile):
    spans = tile_spans(length, tile)
    assert {index for start, stop in spans for index in range(start, stop)} == set(range(length))
    assert max(stop - start for start, stop in spans) <= tile


@given(st.integers(1, 100_000), st.integers(1, 100_000), st.integers(1, 2000))
def test_the_grid_stays_within_its_budget(height, width, budget):
    rows, columns = grid_shape((height, width), 1 / 14, budget)
    assert 1 <= rows * columns <= budget


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    networks.require_extra("handcrafted")
    with pytest.raises(SetupError, match=r'torch.*pip install "\.\[deep\]"'):
        patch_features(np.zeros((9, 9, 3), np.uint8), DeepSettings())


def test_the_check_for_the_extra_imports_no_large_library():
    script = """
import contextlib, sys
from regionmetric.regions import networks
with contextlib.suppress(networks.SetupError):
    networks.require_extra("sam2")
sys.exit("torch" in sys.modules or "numpy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.deep
def test_dinov2_tells_two_textures_apart_across_tiles(extra):
    from skimage import data

    photo = np.repeat(np.hstack([data.brick()[:150, :200], data.grass()[:150, :200]])[..., None], 3, axis=2)
    grid = patch_features(photo, DeepSettings(), tile=12)
    assert grid.patches.shape == (11, 29, 384) and grid.summary.shape == (384,)
    brick, grass = grid.pool(np.tile(np.arange(400) // 200, (150, 1)))
    is_grass = (grid.patches - (brick + grass) / 2) @ (grass - brick) > 0
    assert not is_grass[:, :13].any() and is_grass[:, 16:].all()
    assert patch_features(photo[:1, :2], DeepSettings()).patches.shape == (1, 1, 384)


@pytest.mark.deep
def test_a_local_folder_gives_the_hub_models_features(extra, tmp_path):
    networks.load_network("dinov2", DeepSettings()).save_pretrained(tmp_path)
    photo = np.random.default_rng(0).integers(0, 256, (28, 42, 3), np.uint8)
    local = patch_features(photo, DeepSettings(dinov2=str(tmp_path)))
    assert np.allclose(local.patches, patch_features(photo, DeepSettings()).patches, atol=1e-4)
    with pytest.raises(SetupError, match="a dinov2 model, not sam2"):
        networks.load_network("sam2", DeepSettings(sam2=str(tmp_path)))


@pytest.mark.deep
def test_an_unusable_model_or_device_is_named(extra, tmp_path):
    with pytest.raises(SetupError, match=r"Cannot load the model .*\(deep\.dinov2\)"):
        networks.load_network("dinov2", DeepSettings(dinov2=str(tmp_path)))
    with pytest.raises(SetupError, match="cuda:99"):
        networks.load_network("dinov2", DeepSettings(device="cuda:99"))
