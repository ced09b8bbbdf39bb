"""Image files as people have them."""

import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

import nirscene
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.pairing import PairFiles
from nirscene.offline.synthetic import render_scene

RGB, NIR = render_scene("street", 70)
SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".bmp"]


def by_pillow(image, kind, mode=None, **options):
    picture = Image.fromarray(image)
    if mode == "P":
        picture = picture.convert("RGB").quantize(256, dither=Image.Dither.NONE)
    picture.convert(mode).save(buffer := io.BytesIO(), kind, quality=97, **options)
    return buffer.getvalue()


def turned(image, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.rot90(image, {3: 2, 6: 1, 8: 3}[orientation])
    return by_pillow(np.ascontiguousarray(stored), kind, exif=exif)


def deep(image, bits, suffix):
    return encode_image((image * ((2**bits - 1) / 255)).round().astype(np.uint16), suffix)


WRITERS = {
    **{suffix: lambda image, suffix=suffix: encode_image(image, suffix) for suffix in SUFFIXES},
    **{
        f"{bits}-bit{suffix}": lambda image, bits=bits, suffix=suffix: deep(image, bits, suffix)
        for bits in (10, 12, 16)
        for suffix in (".png", ".tif")
    },
    **{
        f"{kind} turned {turn}": lambda image, kind=kind, turn=turn: turned(image, kind, turn)
        for kind in ("JPEG", "PNG", "WEBP", "TIFF")
        for turn in (3, 6, 8)
    },
    **{
        f"{kind} {mode}": lambda image, kind=kind, mode=mode: by_pillow(image, kind, mode)
        for kind, modes in {
            "PNG": ("RGB", "RGBA", "P"),
            "TIFF": ("RGBA", "P", "CMYK"),
            "BMP": ("RGBA", "P"),
            "WEBP": ("RGBA",),
            "JPEG": ("RGB", "CMYK"),
        }.items()
        for mode in modes
    },
    "grey with alpha": lambda image: by_pillow(image, "PNG", "LA" if image.ndim == 2 else None),
    "progressive": lambda image: by_pillow(image, "JPEG", progressive=True),
    "trailing bytes": lambda image: encode_image(image, ".jpg") + b"a phone's video clip",
}


def write(folder, rgb, nir):
    (folder / "a_rgb.png").write_bytes(rgb)  # the content decides the format, not the name
    (folder / "a_nir.png").write_bytes(nir)
    return folder / "a_rgb.png"


@pytest.mark.parametrize("kind", WRITERS)
def test_every_way_of_saving_gives_the_same_pixels(tmp_path, kind):
    rgb, nir = nirscene.read_pair(write(tmp_path, WRITERS[kind](RGB), WRITERS[kind](NIR)))
    assert (rgb.shape, nir.shape) == (RGB.shape, NIR.shape)
    assert cv2.absdiff(rgb, RGB).mean() < 2.5
    assert cv2.absdiff(nir, NIR).mean() < 2.5


def test_the_pink_picture_of_a_noir_camera_is_the_mean_of_its_channels(tmp_path):
    pink = (NIR[..., None] * [1.15, 0.85, 1]).round().clip(0, 255).astype(np.uint8)
    _, nir = nirscene.read_pair(write(tmp_path, encode_image(RGB), encode_image(pink)))
    assert cv2.absdiff(nir, NIR).mean() < 0.5


def test_bit_depth_can_be_stated(tmp_path):
    dim = encode_image(np.full((20, 20), 1000, np.uint16))
    path = write(tmp_path, dim, dim)
    levels = [nirscene.read_pair(path, bit_depth=bits)[1].max() for bits in (None, 12, 16)]
    assert levels == [249, 62, 4]
    with pytest.raises(nirscene.InputError, match=r"a_rgb\.png.*too large for bit_depth 8"):
        nirscene.read_pair(path, bit_depth=8)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.97])
@pytest.mark.parametrize("kind", [*SUFFIXES, "progressive", "TIFF RGBA"])
def test_a_truncated_file_is_named(tmp_path, kind, share):
    whole = WRITERS[kind](NIR)
    path = write(tmp_path, encode_image(RGB), whole[: int(share * len(whole))])
    with pytest.raises(nirscene.InputError, match=r"a_nir\.png: .*(empty|damaged)"):
        nirscene.read_pair(path)


def test_a_large_jpeg_is_shrunk_while_decoding(tmp_path):
    path = write(tmp_path, encode_image(cv2.resize(RGB, (1920, 1440)), ".jpg"), b"")
    pair = read_pair(PairFiles(path), short_side_px=320)
    assert (pair.rgb.shape, pair.reduction) == (RGB.shape, 4)
    assert cv2.absdiff(pair.rgb, RGB).mean() < 4


def test_a_64_megapixel_photo_is_classified(tmp_path, cli, synthetic_model_path):
    path = write(tmp_path, *(encode_image(cv2.resize(b, (9248, 6944)), ".jpg") for b in (RGB, NIR)))
    assert cli("classify", synthetic_model_path, path, "--json").lines[0]["label"] == "street"


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_picture_past_the_limit_is_refused_under_a_memory_cap(tmp_path, side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 6, 0, 0, 0)
    small = encode_image(RGB)
    path = write(
        tmp_path, small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:], small
    )
    program = (
        "import resource, sys, nirscene, nirscene.offline.images\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20),) * 2)\n"
        "nirscene.read_pair(sys.argv[1])"
    )
    run = subprocess.run([sys.executable, "-c", program, path], capture_output=True, timeout=60)
    assert b"the limit is 120 megapixels" in run.stderr
