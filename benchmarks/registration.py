"""Registration of real pairs whose NIR half is warped on purpose, beside OpenCV.

python -m benchmarks.registration [compare] [traps] [budget]; the first and last measure time.
"""

import cv2
import numpy as np

import nirscene
from benchmarks.common import EPFL, interleaved_ms, load_pairs, print_table, run_sections
from nirscene.pipeline.registration.align import small_grey, working_size
from nirscene.pipeline.view import compose, inverse, scaling

RIG_SIZED = 1, 0.015, 8  # degrees, scale, pixels
LARGE = 15, 0.1, 20
_DRAWS = 3  # warps of each pair: several pairs lie so near to 2 px that one draw is noisy
BANNERS = "a bar at the top", "text at the bottom", "a bar at each end"


def warped(nir, limits, rng, border=cv2.BORDER_REFLECT):
    """The moved image, and the matrix that registration should find."""
    height, width = nir.shape
    turn, stretch, x, y = rng.uniform(-1, 1, 4) * (*limits, limits[-1])
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1 + stretch)
    matrix[:, 2] += x, y
    return cv2.warpAffine(nir, matrix, (width, height), borderMode=border), matrix


def with_banner(image, kind):
    """A copy with a clock burned in, in one of the `BANNERS` styles."""
    image, bottom = image.copy(), len(image) - 12

    def write(text, y, level=255, thickness=2):
        cv2.putText(image, text, (8, y), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (level,) * 3, thickness)

    clock = "2027-01-02 12:30:55  CAM 1 Front gate"
    if kind == "text at the bottom":
        write(clock, bottom, level=0, thickness=5)
        write(clock, bottom)
        return image
    image[:30] = 0
    write(clock, 22)
    if kind == "a bar at each end":
        image[-36:] = 0
        write("12C 1013hPa 29.9inHg TRAILCAM 0042 BAT 80%", bottom)
    return image


def corner_error_px(found, truth, shape):
    """Infinite for a refusal."""
    if found is None:
        return np.inf
    corners = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]) * [[shape[1]], [shape[0]], [1]]
    return np.linalg.norm((found - truth) @ corners, axis=0).mean()


def opencv(detector, norm):
    """Matched keypoints and RANSAC, at our working size."""

    def fit(rgb, nir):
        size = working_size(*nir.shape[::-1])
        sources, first = detector.detectAndCompute(small_grey(rgb, size), None)
        targets, second = detector.detectAndCompute(small_grey(nir, size), None)
        if min(len(sources), len(targets)) < 2:
            return None
        nearest = cv2.BFMatcher(norm).knnMatch(first, second, 2)
        good = [best for best, runner_up in nearest if best.distance < 0.8 * runner_up.distance]
        if len(good) < 4:
            return None
        points = np.float32([(sources[m.queryIdx].pt, targets[m.trainIdx].pt) for m in good])
        matrix = cv2.estimateAffinePartial2D(
            points[:, 0].copy(), points[:, 1].copy(), ransacReprojThreshold=1.5
        )[0]
        if matrix is None:
            return None
        enlarge = scaling(size, (0, 0, *nir.shape[::-1]))
        return compose(enlarge, compose(matrix, inverse(enlarge)))

    return fit


def ours(rgb, nir):
    return nirscene.register(rgb, nir).matrix


def _outcome(fit, cases):
    errors = np.array([corner_error_px(fit(a, b), truth, b.shape) for a, b, truth in cases])
    far = (errors > 5) & np.isfinite(errors)
    return [len(cases), f"{100 * np.mean(errors < 2):.1f}", np.isinf(errors).sum(), far.sum()]


_OUTCOME = ["pairs", "within 2 px, %", "refused", "accepted, off by over 5 px"]


def compare(dataset, pairs):
    rng, rows = np.random.default_rng(0), []
    methods = {
        "nirscene": ours,
        "OpenCV SIFT": opencv(cv2.SIFT.create(enable_precise_upscale=True), cv2.NORM_L2),
        "OpenCV ORB": opencv(cv2.ORB.create(1000, edgeThreshold=16), cv2.NORM_HAMMING),
    }
    for title, limits in (("rig-sized", RIG_SIZED), ("large", LARGE)):
        cases = [(rgb, *warped(nir, limits, rng)) for rgb, nir in pairs * _DRAWS]
        times = interleaved_ms(methods, [case[:2] for case in cases[: len(pairs)]])
        for name, fit in methods.items():
            rows.append([f"{title}, {name}", *_outcome(fit, cases), f"{times[name]:.2f}"])
    print_table(["Warp", *_OUTCOME, "mean ms"], rows)


def traps(dataset, pairs):
    """Pictures that invite a confident but wrong fit, and turns that only keypoints can find."""
    rng, cases = np.random.default_rng(0), {}
    for kind in ("no banner", *BANNERS):
        draws, cases[kind] = np.random.default_rng(0), []
        for rgb, nir in pairs:
            moved, truth = warped(nir, RIG_SIZED, draws)
            halves = (im if kind == "no banner" else with_banner(im, kind) for im in (rgb, moved))
            cases[kind].append((*halves, truth))
    urban = [p for p, n in zip(pairs, dataset.labels, strict=True) if dataset.classes[n] == "urban"]
    cases["facades, with black corners"] = [
        (rgb, *warped(nir, (degrees, 0.1, 40), rng, cv2.BORDER_CONSTANT))
        for rgb, nir in urban
        for degrees in (5, 15) * 15
    ]
    cases["any turn, and scales within 30%"] = [
        (rgb, *warped(nir, (180, 0.3, 20), rng, cv2.BORDER_CONSTANT)) for rgb, nir in pairs
    ]
    print_table(["", *_OUTCOME], [[title, *_outcome(ours, some)] for title, some in cases.items()])
    strangers = [nirscene.register(*pair) for pair in _unrelated(pairs)]
    print(
        f"Unrelated halves: {sum(a.accepted for a in strangers)} of {len(strangers)} accepted, "
        f"{sum(not a.same_scene for a in strangers)} called different scenes\n"
    )


def budget(dataset, pairs):
    """What registration adds to an answer, when one pair in 32 cannot be registered."""
    rng, unrelated = np.random.default_rng(0), _unrelated(pairs)
    dark = [(rgb, rng.integers(0, 6, nir.shape, np.uint8)) for rgb, nir in pairs]
    mixed = [unrelated[i] if i % 32 == 0 else pair for i, pair in enumerate(pairs)]
    sets = {"as they are": pairs, "unrelated halves": unrelated, "NIR dark": dark}
    rows = [
        [title, f"{interleaved_ms({'ms': ours}, some * 2)['ms']:.2f}"]
        for title, some in (sets | {"one in 32 unrelated": mixed}).items()
    ]
    print_table(["Pairs", "mean ms"], rows)


def _unrelated(pairs):
    others = pairs[47:] + pairs[:47]  # from another class
    return [
        (rgb, cv2.resize(nir, rgb.shape[1::-1]))
        for (rgb, _), (_, nir) in zip(pairs, others, strict=True)
    ]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    loaded = load_pairs(EPFL)
    run_sections(__doc__, compare, traps, budget, run=lambda section: section(*loaded))
