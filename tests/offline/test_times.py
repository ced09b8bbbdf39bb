import pytest
from PIL import ExifTags, Image

from nirscene.offline.times import time_taken


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20151102-060150", "2015-11-02T06:01:50"),
        ("2013-12-31-19-27-44", "2013-12-31T19:27:44"),
        ("2016-06-26-13", "2016-06-26T13:00:00"),
        ("2026-06-01_1205_rgb", "2026-06-01T12:05:00"),
        ("site_2026_06_01_120005", "2026-06-01T12:00:05"),
        ("DJI_20260601120005_0001_D", "2026-06-01T12:00:05"),
        ("PXL_20260601_120005123", "2026-06-01T12:00:05"),
        ("Photo 2026-06-01 at 12.00.05", "2026-06-01T12:00:05"),
        ("Photo 2026-06-01 at 01.00.05 PM", "2026-06-01"),
        ("IMG-20260601-WA0001", "2026-06-01"),
        ("site_2026_06_01_9999", "2026-06-01"),
        ("01-02-2026", None),
        ("20261301", None),
        ("2026060199999", None),
        ("IMG_2019", None),
    ],
)
def test_times_in_names(tmp_path, name, time):
    assert time_taken(tmp_path / f"{name}.jpg") == (time and (time, "name"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_a_sidecar_comes_before_exif_and_exif_before_the_name(tmp_path, suffix):
    path, sidecar = tmp_path / f"20200101_rgb{suffix}", tmp_path / "20200101.json"

    def save(**tags):
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: text for name, text in tags.items()}
        Image.new("RGB", (16, 16)).save(path, exif=exif)

    save(DateTimeOriginal="0000:00:00 00:00:00")  # a camera whose clock was never set
    assert time_taken(path) == ("2020-01-01", "name")
    save(DateTimeOriginal="2021:02:03 04:05:06", OffsetTimeOriginal="+02:00")
    sidecar.write_text("[1]")
    assert time_taken(path) == ("2021-02-03T04:05:06+02:00", "exif")
    sidecar.write_text('{"time": "2022-01-01T00:00:00Z"}')
    assert time_taken(path) == ("2022-01-01T00:00:00+00:00", "sidecar")
