"""Uploads that are large, slow or oddly named."""

import http.client
import io
import zipfile
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from fastapi import UploadFile

from nirscene import InputError
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.pairing import PairFiles, find_pairs
from nirscene.offline.synthetic import render_scene
from nirscene.service import uploaded_models
from nirscene.web import uploads
from nirscene.web.uploads import as_files


def upload(name, content=b""):
    return UploadFile(io.BytesIO(content), filename=name, size=len(content))


@pytest.mark.parametrize("stem", ["a" * 200, "庭" * 120])
def test_halves_with_long_names_find_each_other(stem):
    with as_files([upload(f"{stem}.jpg"), upload(f"{stem}_nir.tiff")]) as paths:
        assert find_pairs(paths) == [PairFiles(*paths)]


def test_a_50_megapixel_photo_is_accepted_and_shrunk():
    rgb, _ = render_scene("street", 70)
    with as_files([upload("a.jpg", encode_image(cv2.resize(rgb, (8160, 6120)), ".jpg"))]) as paths:
        pair = read_pair(PairFiles(*paths))
    assert (pair.rgb.shape, pair.reduction) == ((3060, 4080, 3), 2)
    assert cv2.absdiff(cv2.resize(pair.rgb, rgb.shape[1::-1]), rgb).mean() < 4


def test_a_small_file_of_a_huge_picture_is_refused_by_name():
    png = encode_image(np.zeros((9000, 9000), np.uint16))
    with (
        pytest.raises(InputError, match=r"^a\.png: this 9000×9000 PNG needs too much memory"),
        as_files([upload("a.png", png)]) as paths,
    ):
        read_pair(PairFiles(*paths))


def test_a_model_is_refused_by_its_unpacked_size(synthetic_model_path):
    model = synthetic_model_path.read_bytes()
    assert uploaded_models.read_model(io.BytesIO(model)) == model
    with zipfile.ZipFile(swollen := io.BytesIO(model), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("arrays/a.npy", bytes(uploaded_models.MAX_MODEL_BYTES))
    with pytest.raises(InputError, match="may unpack to at most"):
        uploaded_models.read_model(swollen)


def test_a_stalled_upload_is_dropped(site, monkeypatch):
    monkeypatch.setattr(uploads, "STALLED_S", 0.2)
    connection = http.client.HTTPConnection(urlsplit(site.page.url).netloc, timeout=60)
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": "9999"}
    connection.request("POST", "/api/classify", b"--b\r\n", headers)
    answer = connection.getresponse()
    assert (answer.status, answer.will_close) == (408, True)
    assert b"the upload was dropped" in answer.read()
