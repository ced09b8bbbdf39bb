"""Image files as people have them."""

import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

import nirscene
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import decode_image, encode_image, memory_limit, read_pair
from nirscene.offline.pairing import PairFiles
from nirscene.offline.synthetic import render_scene

RGB, NIR = render_scene("street", 70)
AWKWARD = Path(__file__).with_name("awkward")
SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".bmp"]


def by_pillow(image, kind, mode=None, **options):
    picture = Image.fromarray(image)
    if mode == "P":
        # Named, because the default of Pillow 13 leaves a grey picture only twelve levels.
        method = Image.Quantize.MEDIANCUT
        picture = picture.convert("RGB").quantize(256, method, dither=Image.Dither.NONE)
    picture.convert(mode).save(buffer := io.BytesIO(), kind, quality=97, **options)
    return buffer.getvalue()


def turned(image, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.rot90(image, {3: 2, 6: 1, 8: 3}[orientation])
    return by_pillow(np.ascontiguousarray(stored), kind, exif=exif)


def deep(image, bits, suffix):
    return encode_image((image * ((2**bits - 1) / 255)).round().astype(np.uint16), suffix)


def by_tifffile(image, bands_first=False, **options):
    if image.ndim == 2:
        options = {key: options[key] for key in options.keys() - {"planarconfig", "photometric"}}
    elif bands_first:
        image = np.moveaxis(image, -1, 0)
    tifffile.imwrite(buffer := io.BytesIO(), image, **options)
    return buffer.getvalue()


def padded(image, marker, extra):
    jpeg = encode_image(image, ".jpg")
    return jpeg[: jpeg.index(marker)] + extra + jpeg[jpeg.index(marker) :]


TIFF_LAYOUTS = {
    "band by band": {"bands_first": True, "planarconfig": "separate", "photometric": "rgb"},
    "a page a band": {"bands_first": True, "photometric": "minisblack"},
    "as GDAL labels it": {"planarconfig": "contig", "photometric": "minisblack"},
    "tiled LZW": {"tile": (64, 64), "compression": "lzw", "predictor": True},
    "big-endian BigTIFF": {"byteorder": ">", "bigtiff": True, "compression": "zstd"},
}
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
    **{
        f"TIFF {name} x{scale}": lambda image, layout=layout, scale=scale: by_tifffile(
            image * scale, **layout
        )
        for name, layout in TIFF_LAYOUTS.items()
        for scale in (np.uint8(1), np.array([257], np.uint16))
    },
    "TIFF of floats": lambda image: by_tifffile(image / np.float32(255), photometric="rgb"),
    "TIFF of JPEG": lambda image: by_tifffile(
        image, compression="jpeg", compressionargs={"level": 97}
    ),
    "GIF": lambda image: by_pillow(image, "GIF", "P"),
    "PPM": lambda image: by_pillow(image, "PPM"),
    "no end marker": lambda image: encode_image(image, ".jpg")[:-2],
    "zeros before the end": lambda image: padded(image, b"\xff\xd9", bytes(300)),
    "text before the end": lambda image: padded(image, b"\xff\xd9", b"camera 1, frame 1234567"),
    "bytes in the header": lambda image: padded(image, b"\xff\xdb", b"\x81\x92\xa3"),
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
@pytest.mark.parametrize(
    "kind",
    [
        *SUFFIXES,
        "progressive",
        "TIFF RGBA",
        "no end marker",
        "bytes in the header",
        "TIFF tiled LZW x1",
    ],
)
def test_a_truncated_file_is_named(tmp_path, kind, share):
    whole = WRITERS[kind](NIR)
    path = write(tmp_path, encode_image(RGB), whole[: int(share * len(whole))])
    with pytest.raises(nirscene.InputError, match=r"a_nir\.png: .*(empty|damaged)"):
        nirscene.read_pair(path)


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_undone_as_pillow_does(kind, mode, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = by_pillow(RGB[::4, ::4], kind, mode, exif=exif)
    # The reference is a JPEG, since old versions of Pillow turn a TIFF twice.
    jpeg = by_pillow(RGB[::4, ::4], "JPEG", exif=exif, subsampling=0)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg)))
    assert cv2.absdiff(decode_image(content, "a"), np.asarray(expected)).mean() < 4


def test_the_awkward_files_give_their_true_pixels():
    rgb, nir = nirscene.read_pair(AWKWARD / "truth_rgb.png")
    np.testing.assert_array_equal(
        np.dstack(nirscene.read_pair(AWKWARD / "four-bands.tif")), np.dstack([rgb, nir])
    )
    np.testing.assert_array_equal(nirscene.read_pair(AWKWARD / "planar-16.tif")[0], rgb)
    assert cv2.absdiff(nirscene.read_pair(AWKWARD / "no-end-marker.jpg")[0], rgb).mean() < 4
    with pytest.raises(nirscene.InputError, match=r"damaged-scan\.jpg: .*damaged"):
        nirscene.read_pair(AWKWARD / "damaged-scan.jpg")


def test_damage_that_leaves_picture_data_unread_is_not_taken_for_padding():
    jpeg = encode_image(RGB, ".jpg")
    middle = len(jpeg) // 2
    repeated = jpeg[:middle] + jpeg[middle - 1400 :]  # a network packet that came twice
    with pytest.raises(nirscene.InputError, match="damaged"):
        decode_image(repeated, "a")


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")  # pytest resets our own filter
@settings(max_examples=150)
@given(
    st.sampled_from([".jpg", ".png", ".tif", ".bmp", "GIF", "TIFF a page a band x1", "TIFF P"]),
    st.dictionaries(st.integers(-200, 300), st.integers(0, 255), min_size=1, max_size=4),
)
def test_a_damaged_header_gives_a_picture_or_a_clear_error(kind, changes):
    content = bytearray(WRITERS[kind](RGB[:32, :32]))
    for position, value in changes.items():
        content[position % len(content)] = value
    try:
        with memory_limit():
            assert decode_image(bytes(content), "a").ndim in (2, 3)
    except nirscene.InputError as error:
        assert str(error).startswith("a: ")


def test_a_tiff_whose_pages_run_in_a_circle_is_refused():
    content = bytearray(WRITERS["TIFF a page a band x1"](RGB[:32, :32]))
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        second, link_after_last = file.pages[1].offset, file.pages.next_page_offset
    content[link_after_last : link_after_last + 4] = second.to_bytes(4, "little")
    with pytest.raises(nirscene.InputError, match="damaged"):
        decode_image(bytes(content), "a")


@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
def test_a_four_band_tiff_is_a_pair(tmp_path, layout):
    (tmp_path / "a").mkdir()
    path = tmp_path / "a/1.tif"
    path.write_bytes(by_tifffile(np.dstack([RGB, NIR]), **TIFF_LAYOUTS[layout]))
    [files] = read_dataset(tmp_path).files
    assert files == PairFiles(path, path)
    pair = read_pair(files)
    np.testing.assert_array_equal(np.dstack([pair.rgb, pair.nir]), np.dstack([RGB, NIR]))


@pytest.mark.parametrize("kind", ["opaque", "cut out", "feathered", "fading"])
def test_a_mask_is_not_taken_for_nir(tmp_path, kind):
    disc = cv2.circle(np.zeros_like(NIR), (200, 180), 120, 255, -1, cv2.LINE_AA)
    mask = {
        "opaque": np.full_like(NIR, 255),
        "cut out": disc,
        "feathered": cv2.GaussianBlur(disc, (0, 0), 20),
        "fading": np.broadcast_to(np.linspace(0, 255, NIR.shape[1]).astype(np.uint8), NIR.shape),
    }[kind]
    (tmp_path / "a.tif").write_bytes(by_tifffile(np.dstack([RGB, mask])))
    rgb, nir = nirscene.read_pair(tmp_path / "a.tif")
    assert nir is None
    np.testing.assert_array_equal(rgb, RGB)


def test_every_real_nir_picture_counts_as_a_fourth_band(tmp_path, shared_data):
    for files in read_dataset(shared_data / "epfl-9x20").files[::3]:
        pair = read_pair(files)
        (tmp_path / "a.tif").write_bytes(by_tifffile(np.dstack([pair.rgb, pair.nir])))
        np.testing.assert_array_equal(nirscene.read_pair(tmp_path / "a.tif")[1], pair.nir)


def test_a_tiff_of_five_pictures_is_refused(tmp_path):
    layout = TIFF_LAYOUTS["as GDAL labels it"]
    (tmp_path / "a.tif").write_bytes(by_tifffile(np.dstack([RGB, NIR, NIR]), **layout))
    with pytest.raises(nirscene.InputError, match="which of its 5 bands"):
        nirscene.read_pair(tmp_path / "a.tif")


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
