"""Registration of real pairs whose NIR half is warped on purpose, beside OpenCV SIFT and RANSAC."""

import cv2
import numpy as np

import nirscene
from benchmarks.common import EPFL, interleaved_ms, load_pairs, print_table

RIG_SIZED = 1, 0.015, 8  # degrees, scale, pixels
LARGE = 15, 0.1, 20


def warped(nir, limits, rng):
    """The moved image, and the matrix that registration should find."""
    height, width = nir.shape
    turn, stretch, x, y = rng.uniform(-1, 1, 4) * (*limits, limits[-1])
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1 + stretch)
    matrix[:, 2] += x, y
    return cv2.warpAffine(nir, matrix, (width, height), borderMode=cv2.BORDER_REFLECT), matrix


def corner_error_px(found, truth, shape):
    """Infinite for a refusal."""
    if found is None:
        return np.inf
    corners = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]) * [[shape[1]], [shape[0]], [1]]
    return np.linalg.norm((found - truth) @ corners, axis=0).mean()


def opencv_sift(rgb, nir):
    sift = cv2.SIFT.create()
    sources, first = sift.detectAndCompute(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None)
    targets, second = sift.detectAndCompute(nir, None)
    if min(len(sources), len(targets)) < 2:
        return None
    nearest = cv2.BFMatcher().knnMatch(first, second, 2)
    good = [best for best, runner_up in nearest if best.distance < 0.8 * runner_up.distance]
    if len(good) < 4:
        return None
    points = np.float32([(sources[m.queryIdx].pt, targets[m.trainIdx].pt) for m in good])
    return cv2.estimateAffinePartial2D(points[:, 0].copy(), points[:, 1].copy())[0]


def ours(rgb, nir):
    return nirscene.register(rgb, nir).matrix


def main():
    cv2.setNumThreads(1)
    rng, pairs, rows = np.random.default_rng(0), load_pairs(EPFL)[1], []
    for title, limits in (("rig-sized", RIG_SIZED), ("large", LARGE)):
        cases = [(rgb, *warped(nir, limits, rng)) for rgb, nir in pairs]
        fits = {"nirscene": [], "OpenCV": []}
        times = interleaved_ms(
            {
                name: lambda rgb, nir, _, fit=fit, kept=fits[name]: kept.append(fit(rgb, nir))
                for name, fit in (("nirscene", ours), ("OpenCV", opencv_sift))
            },
            cases,
        )
        both = list(zip(fits["nirscene"][1:], fits["OpenCV"][1:], cases, strict=True))
        for which, name in enumerate(fits):
            errors = np.array([corner_error_px(f[which], f[2][2], f[2][1].shape) for f in both])
            far = np.flatnonzero((errors > 5) & np.isfinite(errors))
            # Where two unrelated methods agree against the stated alignment, the pair is at fault.
            agreed = sum(
                both[i][0] is not None
                and corner_error_px(both[i][1], both[i][0], cases[i][1].shape) < errors[i] / 2
                for i in far
            )
            rows.append(
                [
                    f"{title}, {name}",
                    f"{100 * np.mean(errors < 2):.1f}",
                    np.isinf(errors).sum(),
                    f"{len(far)} ({agreed})",
                    f"{times[name]:.2f}",
                    f"{times['OpenCV'] / times[name]:.0f}×",
                ]
            )
    header = [
        "Warp",
        "within 2 px %",
        "refused",
        "off by over 5 px (both methods agree)",
        "ms",
        "speed",
    ]
    print_table(header, rows)
    strangers = [
        nirscene.register(rgb, cv2.resize(pairs[(i + 47) % len(pairs)][1], rgb.shape[1::-1]))
        for i, (rgb, _) in enumerate(pairs)
    ]
    print(
        f"Unrelated halves: {sum(a.accepted for a in strangers)} of {len(strangers)} accepted, "
        f"{sum(not a.same_scene for a in strangers)} called different scenes"
    )


if __name__ == "__main__":
    main()
