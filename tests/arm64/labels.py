"""Train and classify on one machine; check that another gives the same answers from the files.

labels.py record FOLDER REAL_DATA
labels.py compare FOLDER
"""

import json
import platform
import shutil
import sys
from pathlib import Path

import nirscene
from nirscene.offline import synthetic

MAX_SCORE_GAP = 0.05


def record(folder, real_data):
    taught = synthetic.write_dataset(folder / "taught", range(6))
    unseen = synthetic.write_dataset(folder / "unseen", range(6, 10))
    cases = {"synthetic": (taught, "scene", sorted(unseen.glob("*/*_rgb.jpg")))}
    if real_data.is_dir():
        pairs = shutil.copytree(real_data / "epfl-9x20", folder / "pairs")
        shutil.copytree(pairs, folder / "unseen-pairs")
        for path in sorted(pairs.glob("*/*_rgb.jpg"))[::4]:
            path.unlink()
            path.with_name(path.name.replace("_rgb", "_nir")).unlink()
        cases["EPFL"] = pairs, "scene", sorted(folder.glob("unseen-pairs/*/*_rgb.jpg"))[::4]
        cases["EPFL, fused"] = pairs, "fused", cases["EPFL"][2][::3]
        buildings = shutil.copytree(real_data / "buildings", folder / "buildings")
        views = sorted(buildings.glob("test/*/*")) + sorted(buildings.glob("background/*"))[::4]
        cases["buildings"] = buildings / "train", "place", views
    answers = {}
    for name, (dataset, preset, paths) in cases.items():
        nirscene.train(dataset, preset).save(folder / f"{name}.nirscene")
        answers[name] = classify(folder, name, [str(path.relative_to(folder)) for path in paths])
    (folder / "answers.json").write_text(json.dumps(answers))


def compare(folder):
    same = True
    for name, recorded in json.loads((folder / "answers.json").read_text()).items():
        answers = classify(folder, name, recorded)
        differing = [path for path in recorded if answers[path][:-1] != recorded[path][:-1]]
        gap = max(
            abs(score - answers[path][-1][label])
            for path in recorded
            for label, score in recorded[path][-1].items()
        )
        print(
            f"{name}: {len(recorded) - len(differing)} of {len(recorded)} answers are the same on "
            f"{platform.machine()}; scores differ by at most {gap:.4f}"
        )
        for path in differing:
            print(f"  {path}: {recorded[path]} became {answers[path]}")
        same &= not differing and gap <= MAX_SCORE_GAP
    sys.exit(not same)


def classify(folder, name, paths):
    model = nirscene.load(folder / f"{name}.nirscene")
    results = {path: model.classify(*nirscene.read_pair(folder / path)) for path in paths}
    return {path: [r.label, r.best, r.registered, r.scores] for path, r in results.items()}


if __name__ == "__main__":
    {"record": record, "compare": compare}[sys.argv[1]](*map(Path, sys.argv[2:]))
