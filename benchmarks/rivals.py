"""The neural rivals: a frozen MobileNetV3 in onnxruntime, and a linear head."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

SIDE_PX = 224
HEADS = ("svm", "logistic")  # on each set, a rival gets the better
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
GRAPHS = Path(tempfile.gettempdir()) / "nirscene-rivals"


class MobileNet:
    def __init__(self, name, *, use_nir):
        self.path, self.use_nir = GRAPHS / f"{name}.onnx", use_nir
        if not self.path.exists():
            from nirscene.offline.export.conversion import convert_timm

            GRAPHS.mkdir(exist_ok=True)
            self.path.write_bytes(convert_timm(f"timm/{name}", SIDE_PX, maps=False)[0])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(self.path, options)
        self._input = self._session.get_inputs()[0].name
        self.weights = self.bias = None

    @property
    def size_bytes(self):
        return self.path.stat().st_size + self.weights.nbytes

    def features(self, rgb, nir):
        bands = [rgb, nir] if self.use_nir and nir is not None else [rgb]
        parts = [self._session.run(None, {self._input: _prepare(band)})[0][0] for band in bands]
        return np.concatenate([part / np.linalg.norm(part) for part in parts])

    def fit(self, features, labels, kind):
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        head = LinearSVC(C=1) if kind == "svm" else LogisticRegression(C=100, max_iter=1000)
        head.fit(features, labels)
        weights, bias = head.coef_, head.intercept_
        if len(weights) == 1:  # for two classes, scikit-learn scores only the second
            weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        self.weights, self.bias = weights.T.astype(np.float32), bias
        return self

    def scores(self, features):
        return features @ self.weights + self.bias

    def predict(self, rgb, nir):
        return self.scores(self.features(rgb, nir)).argmax()


def small_rival():
    return MobileNet("mobilenetv3_small_100.lamb_in1k", use_nir=True)


def large_rival():
    return MobileNet("mobilenetv3_large_100.ra_in1k", use_nir=False)


RIVALS = {"small rival": small_rival, "large rival": large_rival}


def _prepare(image):
    """The cheapest fair resize: an exact halving, then bilinear."""
    height, width = (side // 2 for side in image.shape[:2])
    if max(height, width) >= SIDE_PX:
        even = image[: 2 * height, : 2 * width]
        image = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    small = cv2.resize(image, (SIDE_PX, SIDE_PX))
    planes = np.empty((1, 3, SIDE_PX, SIDE_PX), np.float32)
    for channel, plane in enumerate(cv2.split(small) if small.ndim == 3 else [small] * 3):
        np.multiply(plane, np.float32(1 / 255) / STD[channel], out=planes[0, channel])
        planes[0, channel] -= MEAN[channel] / STD[channel]
    return planes
