"""The service's peak memory for the most demanding uploads, through a real `nirscene run`.

python -m benchmarks.uploads

Each format is sent at the largest size that is accepted, as both halves of a pair, to be
classified and to be kept as an example. One service takes them all, so leaks add up.
"""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import httpx
import numpy as np
import tifffile
from PIL import Image

from benchmarks.common import EPFL, megabytes, print_table
from benchmarks.web import GARDEN, service, teach, train_s
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.pairing import find_pairs

PHOTO = read_pair(find_pairs([EPFL / "street"])[0])


def enlarged(megapixels, image=PHOTO.rgb):
    width = round((megapixels * 1e6 * 4 / 3) ** 0.5)
    return cv2.resize(image, (width, width * 3 // 4))


def by_pillow(image, kind, **options):
    exif = Image.Exif()
    exif[0x0112] = 6  # a phone held upright; turning the picture takes a copy
    Image.fromarray(image).save(buffer := io.BytesIO(), kind, exif=exif, **options)
    return buffer.getvalue()


def by_tifffile(image, **options):
    tifffile.imwrite(buffer := io.BytesIO(), image, compression="zstd", **options)
    return buffer.getvalue()


def pictures():
    """Those with flat content are small files, which leaves most of the limit to their pixels."""
    flat, four_bands = PHOTO.rgb // 128 * 128, np.dstack([PHOTO.rgb, PHOTO.nir])
    yield "JPEG, 50 MP", by_pillow(enlarged(50), "JPEG", quality=97)
    yield "JPEG, 119 MP", by_pillow(enlarged(119), "JPEG")
    yield "progressive JPEG, 50 MP", by_pillow(enlarged(50), "JPEG", progressive=True)
    yield "progressive JPEG, 64 MP", by_pillow(enlarged(64), "JPEG", progressive=True)
    yield "PNG, 36 MP", by_pillow(enlarged(36, flat) & 128, "PNG", compress_level=1)
    yield "16-bit PNG, 18 MP", encode_image((enlarged(18, flat) & 128).astype(np.uint16) * 257)
    yield "PNG, 119 MP", encode_image(enlarged(119, flat) & 128)
    yield "WebP, 18 MP", by_pillow(enlarged(18, flat) & 128, "WEBP", lossless=True, method=0)
    yield "GIF, 8 MP", by_pillow(enlarged(8, PHOTO.nir), "GIF")
    yield "TIFF, 36 MP", by_tifffile(enlarged(36, flat) & 128)
    yield (
        "float TIFF, 9 MP",
        by_tifffile((enlarged(9, flat) & 128) / np.float32(255), photometric="rgb"),
    )
    yield "four-band TIFF, 16 MP", by_tifffile(enlarged(16, four_bands))


def peak_mb(http, send):
    """What `send` returns, and the service's highest resident memory while it ran."""
    process = Path(f"/proc/{http.process.pid}")
    (process / "clear_refs").write_text("5")  # resets the high-water mark
    outcome = send()
    return outcome, round(megabytes((process / "status").read_text(), "VmHWM"))


def post(http, url, files):
    try:
        answer = http.post(url, files=files).json()
    except httpx.HTTPStatusError as error:
        assert error.response.status_code == 400, error
        return "refused"
    return "refused" if answer.get("refused") else "accepted"


def send_pair(http, content):
    halves = {"visible": ("a_rgb.jpg", content), "nir": ("a_nir.jpg", content)}
    examples = [("files", half) for half in halves.values()]
    outcomes = (
        post(http, "/classify", halves),
        post(http, f"{GARDEN}/classes/street/examples", examples),
    )
    return ", ".join(dict.fromkeys(outcomes))


def send_batches(http):
    files = [("files", (f"{number}.jpg", bytes(1_000_000))) for number in range(125)]
    url = f"{GARDEN}/classes/street/examples"
    with ThreadPoolExecutor() as pool:
        return ", ".join(set(pool.map(lambda _: post(http, url, files), range(4))))


def measure(work):
    teach(work)
    with service(work) as http:
        yield "none", *peak_mb(http, lambda: http.post("/live/refresh") and "")
        for name, content in pictures():
            yield name, *peak_mb(http, lambda content=content: send_pair(http, content))
        yield "four batches of 125 MB at once", *peak_mb(http, lambda: send_batches(http))
        # A model with a small region needs the most pixels, so photos are shrunk least.
        http.delete(f"{GARDEN}/classes/street")
        http.patch(GARDEN, json={"roi": {"right": 0.05, "bottom": 0.05}})
        train_s(http)
        photo = by_pillow(enlarged(50), "JPEG", progressive=True)
        halves = {"visible": photo, "nir": photo}
        name = "progressive JPEG, 50 MP, for a small region"
        yield name, *peak_mb(http, lambda: post(http, "/classify", halves))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Upload", "Outcome", "Peak, MB"], list(measure(Path(folder))))
