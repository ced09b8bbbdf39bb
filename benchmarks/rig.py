"""The live loop's figures on the simulated rig: 33 ms frames, a 7-frame delay, a 200 ms filter.

    python -m benchmarks.rig [pace] [frames] [moves] [changes] [regions] [faults] [memory]
                             [accuracy]

The settings are the shipped defaults. Only `pace` runs on the real clock.
Exits with 1 if a figure misses its limit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import nirscene
from benchmarks import scenarios
from benchmarks.common import EPFL, megabytes, parse_sections, report
from benchmarks.rigs import simulated_rig, take_pair
from benchmarks.scenarios import Scripted, Stage, Yard
from nirscene.device.clock import RealClock, VirtualClock
from nirscene.device.simulated.light import LIGHTINGS, Lighting
from nirscene.live.bench import time_pairs
from nirscene.live.events import StateChange
from nirscene.live.loop import LiveLoop
from nirscene.live.settings_file import load_settings
from nirscene.live.simulation import Simulation, replay
from nirscene.offline import synthetic
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.splits import SplitPlan
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.settings import resolve_settings

PRESETS = ("scene", "fused")
KINDS = ("nir-pass", "ir-cut")
IMPORTS = "import nirscene.cli.main, nirscene.live.loop, nirscene.live.simulation"
RESIDENT = "print(open('/proc/self/status').read())"


def pace(options):
    default = load_settings(None, simulated=True)
    for kind in KINDS:
        # Calibration shortens the wait for this filter, and the limit, by 80 ms.
        for name, changes, limit_ms in (
            ("default", {}, 453),
            ("calibrated", {"settle_s": 0.22}, 373),
        ):
            settings = default.changed(filter=kind, switcher=changes)
            for clock in VirtualClock(), RealClock():
                loop = LiveLoop(Simulation.of_folder(options.dataset, settings, clock, 0).source)
                loop.set_model("model", options.model)
                pair_ms = time_pairs(loop, 10).pair_ms
                yield f"ms a pair, {kind}, {name}, {type(clock).__name__}", pair_ms, limit_ms


def frames(options):
    yield f"wrong frames in {options.pairs} pairs", scenarios.wrong_frames(options.pairs), 0


def moves(options):
    def in_an_hour(*arguments):
        return Stage(*arguments).play(3600).world.mechanism.moves

    for name, lighting in LIGHTINGS.items():
        count = in_an_hour(Scripted("a"), scenarios.drifting_light(lighting), name)
        yield f"moves an hour, still view in drifting light, {name}", count, 10
    count = in_an_hour(Scripted("a"), scenarios.drifting_light(Lighting(0, 0)))
    yield "moves an hour, darkness", count, 10
    yield "moves an hour, foliage", in_an_hour(options.model, scenarios.waving_foliage()), 120
    yield "moves an hour, flickering label", in_an_hour(Scripted("a", "b")), 120
    count = in_an_hour(Scripted("a", "b"), scenarios.restless_view)
    yield "moves an hour, restless view and flickering label", count, 120


def changes(options):
    for lighting in LIGHTINGS:
        model = options.model if lighting == "day" else _taught_in(lighting, options)
        delays_s = [
            Stage(model, scenarios.lake_between(at_s), lighting, filter=kind)
            .play(at_s + 20)
            .reached_s("lake")
            - at_s
            for at_s in np.arange(30, 31, 0.13)
            for kind in KINDS
        ]
        yield f"s from a change to its state, {lighting}, slowest", max(delays_s), 8
    # A model that knows hedges as a class would rightly call this view "between states".
    views = {n: [scenarios.behind_a_hedge(n, px) for px in range(6)] for n in ("street", "lake")}
    model = _taught(views, *simulated_rig(size=scenarios.SIZE), options)
    stage = Stage(model, scenarios.waving_foliage(300)).play(330)
    yield "s from a change to its state, behind foliage", stage.reached_s("lake") - 300, 8


def regions(options):
    """A bin of the smallest size allowed, in a real 640-pixel view, with models taught on it."""
    pair = read_pair(read_dataset(options.real).files[0])
    yard = Yard([cv2.resize(band, (640, 480)) for band in (pair.rgb, pair.nir)])
    for kind in KINDS:
        colour, nir = (_taught_on(yard, band, kind, options) for band in ("visible", "nir"))

        def delay_s(model, band, at_s, beside=None, kind=kind):
            stage = Stage(model, yard.opening(at_s, [band]), size=yard.size, filter=kind)
            if beside:
                stage.loop.set_model("beside", beside)
            stage.play(at_s + (130 if beside else 10))
            opened_s = [s for s, c in stage.timed(StateChange) if c.state == "open"]
            return opened_s[0] - at_s if opened_s else np.inf

        for name, model, band in ("colour", colour, "visible"), ("NIR alone", nir, "nir"):
            slowest_s = max(delay_s(model, band, at_s) for at_s in np.arange(12, 12.5, 0.13))
            yield f"s from a change in {name} in the smallest region, {kind}", slowest_s, 8
        slowest_s = delay_s(nir, "nir", 5.5, beside=colour)  # just after a pair
        yield f"s from a change in NIR alone, beside a colour model, {kind}", slowest_s, 120
    small = Yard(scenarios.view("street"))
    still, busy = (
        Stage(Scripted("a", roi=small.region), script).play(3600).world.mechanism.moves
        for script in (small.opening(np.inf), small.traffic)
    )
    yield "moves an hour, still view with a region", still, 10
    yield "moves an hour, constant movement outside the region", busy, still
    stage = Stage(Scripted("a"), small.opening(np.inf))
    stage.loop.set_model("nir", Scripted("a", telling_bands=("nir",)))
    yield "moves an hour, still view, both bands needed", stage.play(3600).rig.moves, 120


def faults(options):
    for fault, start_s in (("stall", 20), ("unplugged", 20), ("busy", 0)):
        stage = Stage(options.model, scenarios.fault_between(fault, start_s, 60)).play(120)
        yield f"s to report: {fault}", stage.first_fault_s - start_s, 5
        yield f"s to the right state after: {fault}", stage.reached_s("street") - 60, None
    for kind in KINDS:
        script = scenarios.fault_between("stuck", 5, 60)
        stage = Stage(options.model, script, filter=kind, pace={"mode": "continuous"}).play(20)
        doubtful = [r for r in stage.readings_between(0, 20) if r.pair.fault]
        reported = [r.states["view"] for r in doubtful].index("camera fault") + 1
        yield f"pairs to report a stuck filter, {kind}", reported, 2


def memory(options):
    """Of a real `nirscene run`; growth is from its second tenth of pairs to its last."""
    command = [sys.executable, "-m", "nirscene", "run", "--json", "--simulate", options.dataset]
    command += ["--model", options.model_path, "--pairs", str(options.pairs + 1000)]
    samples = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        proc = Path(f"/proc/{process.pid}")
        for number in range(1, options.pairs + 1):
            json.loads(process.stdout.readline())
            if number % (options.pairs // 100) == 0:
                status = (proc / "status").read_text()
                samples.append((megabytes(status, "VmRSS"), len(list((proc / "fd").iterdir()))))
        process.terminate()
        process.stdout.read()
    early, late = np.median(samples[10:20], axis=0), np.median(samples[-10:], axis=0)
    yield "MB resident, peak", megabytes(status, "VmHWM"), 275
    yield f"MB of growth over {options.pairs} pairs", late[0] - early[0], 2
    yield "descriptors gained", late[1] - early[1], 0
    loading = f"{IMPORTS}; nirscene.load({str(options.model_path)!r})"
    for name, code in (("its imports", IMPORTS), ("its imports and the loaded model", loading)):
        status = subprocess.check_output([sys.executable, "-c", f"{code}; {RESIDENT}"], text=True)
        yield f"MB above {name}", late[0] - megabytes(status, "VmRSS"), None


def accuracy(options):
    """Trained on files; each fold's test pairs are read as files and shown to each kind of rig."""
    dataset = read_dataset(options.real)
    examples = {preset: load_examples(dataset, resolve_settings(preset)) for preset in PRESETS}
    for protocol in (SplitPlan(name="blocked"), SplitPlan()):
        right = defaultdict(list)  # by preset, and by the way in which it saw the pairs
        for train, test in protocol.split(dataset.labels, dataset.classes):
            models = {preset: fit_model(examples[preset].subset(train)) for preset in PRESETS}
            scenes = [dataset.files[i] for i in test]
            truth = np.array([dataset.classes[dataset.labels[i]] for i in test])
            for (preset, way), answers in _best_classes(models, scenes):
                right[preset, way].extend(truth == answers)
        percent = {key: 100 * np.mean(hits) for key, hits in right.items()}
        for preset in PRESETS:
            as_files = percent[preset, "files"]
            yield f"% right as files, {preset}, {protocol.name}", as_files, None
            for kind in KINDS:
                lost = as_files - percent[preset, kind]
                yield f"points lost through {kind}, {preset}, {protocol.name}", lost, 3


def _taught_in(lighting, options):
    views = {
        name: [synthetic.render_scene(name, seed) for seed in range(6)]
        for name in ("street", "lake")
    }
    return _taught(views, *simulated_rig(lighting, scenarios.SIZE), options)


def _taught_on(yard, band, kind, options):
    views = {"shut": [yard.view()] * 6, "open": [yard.view([band])] * 6}
    rig, world = simulated_rig(size=yard.size, filter=kind)
    return _taught(views, rig, world, options, {"roi": yard.region.model_dump()})


def _taught(views, rig, world, options, config=None):
    """A model of `views`, by class, as they look through the rig."""
    dataset = Path(tempfile.mkdtemp(dir=options.dataset.parent))
    for name, examples in views.items():
        (dataset / name).mkdir()
        for number, view in enumerate(examples):
            world.optics.show(*view)
            pair = take_pair(rig)
            for band, picture in ("rgb", pair.rgb), ("nir", pair.nir):
                (dataset / name / f"{number}_{band}.png").write_bytes(encode_image(picture))
    return nirscene.train(dataset, config=config)


def _best_classes(models, scenes):
    """Each model's answers to the scenes: as files, and through each kind of rig."""
    pairs = [read_pair(scene) for scene in scenes]
    for name, model in models.items():
        yield (name, "files"), [model.classify_pair(pair).best for pair in pairs]
    for kind in KINDS:
        readings = replay(scenes, models, load_settings(None, simulated=True).changed(filter=kind))
        for name in models:
            yield (name, kind), [reading.as_dict()["models"][name]["best"] for reading in readings]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=10_000, help="for frames and memory")
    parser.add_argument("--real", type=Path, default=EPFL, help="the dataset for accuracy")
    options = parse_sections(
        parser, pace, frames, moves, changes, regions, faults, memory, accuracy
    )
    with tempfile.TemporaryDirectory() as scratch:
        options.dataset = synthetic.write_dataset(Path(scratch, "scenes"), range(6))
        options.model_path = Path(scratch, "synthetic.nirscene")
        options.model = nirscene.train(options.dataset)
        options.model.save(options.model_path)
        sys.exit(report(row for section in options.sections for row in section(options)))


if __name__ == "__main__":
    main()
