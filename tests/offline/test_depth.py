"""16-bit files get one depth a band, for the whole dataset."""

import numpy as np
import pytest
import tifffile

import nirscene
from nirscene.offline.dataset import read_dataset
from nirscene.offline.depth import settle_depths
from nirscene.offline.images import encode_image, read_for
from nirscene.offline.synthetic import render_scene
from nirscene.pipeline.settings import Settings

RGB, NIR = (band[::4, ::4] for band in render_scene("street", 70))


def peaking_at(image, peak):
    return (image * (peak / image.max())).round().astype(np.uint16)


@pytest.mark.parametrize("suffix", [".png", ".tif", "four bands"])
def test_a_dim_picture_stays_dim(tmp_path, suffix):
    (folder := tmp_path / "a").mkdir()
    for number, peaks in enumerate([(982, 60_000), (1064, 3000)]):
        rgb, nir = map(peaking_at, (RGB, NIR), peaks)
        if suffix == "four bands":
            tifffile.imwrite(folder / f"{number}.tif", np.dstack([rgb, nir]))
        else:
            (folder / f"{number}_rgb{suffix}").write_bytes(encode_image(rgb, suffix))
            (folder / f"{number}_nir{suffix}").write_bytes(encode_image(nir, suffix))
    dataset = read_dataset(tmp_path)
    settings = settle_depths(dataset.files, Settings())
    assert (settings.bit_depth, settings.nir_bit_depth) == (12, 16)
    pairs = [read_for(files, settings) for files in dataset.files]
    assert [(pair.rgb.max(), pair.nir.max()) for pair in pairs] == [(61, 233), (66, 12)]
    assert settle_depths(dataset.files, Settings(bit_depth=16)) == Settings(bit_depth=16)


def test_a_model_keeps_its_depths_and_reads_later_pictures_by_them(tmp_path):
    for name, peak in (("lake", 982), ("street", 4000)):
        (tmp_path / name).mkdir()
        for number in range(3):
            rgb, nir = map(peaking_at, render_scene(name, number), (peak, peak * 16))
            tifffile.imwrite(tmp_path / name / f"{number}.tif", np.dstack([rgb, nir]))
    model = nirscene.train(tmp_path, aligned=True)
    assert (model.settings.bit_depth, model.settings.nir_bit_depth) == (12, 16)
    dim = model.explain(peaking_at(RGB, 982), peaking_at(NIR, 982), register=False).view
    assert (50 < dim.rgb.max() <= 61, dim.nir.max() <= 4) == (True, True)


def test_8_bit_files_settle_nothing(synthetic_dataset):
    assert settle_depths(read_dataset(synthetic_dataset).files, Settings()) == Settings()
