"""`nirscene scan`, its report, and videos given to `classify`."""

import base64
import csv
import io
import re
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import nirscene
from benchmarks.recordings import record
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.recordings.episodes import Episode, Timeline, extend
from nirscene.offline.recordings.moments import Moment
from nirscene.offline.recordings.thumbnails import thumbnail
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import Region


@pytest.fixture
def clip(tmp_path, parking):
    """A video of (state, seconds) in turn."""

    def clip(name, *states, options="", **more):
        scenes = [(parking[state][0], seconds) for state, seconds in states]
        return record(tmp_path / "in" / name, scenes, options, **more)

    return clip


@pytest.fixture
def scan(cli, parking_model, tmp_path):
    return lambda *options: cli("scan", parking_model, tmp_path / "in", *options)


def spans(finished):
    return [(line["state"], line["start"][11:19], line["end"][11:19]) for line in finished.lines]


def test_files_that_follow_on_are_one_recording_and_a_gap_is_left_open(clip, scan):
    clip("c_20260601_120000.mp4", ("empty", 13), ("occupied", 17))
    clip("b_20260601_120030.mkv", ("occupied", 11), ("empty", 19))
    clip("a.mp4", ("empty", 4), options="-metadata creation_time=2026-06-01T11:00:00Z")
    finished = scan("--json")
    assert (finished.status, finished.err) == (0, "Reading times...\nScanning...\n")
    assert spans(finished) == [
        ("empty", "12:00:00", "12:00:13"),
        ("occupied", "12:00:13", "12:00:41"),
        ("empty", "12:00:41", "12:01:00"),
        ("empty", "13:00:00", "13:00:04"),
    ]
    assert scan().out.splitlines()[1] == "2026-06-01 12:00:13 to 12:00:41\t28 s\toccupied"
    row = list(csv.DictReader(io.StringIO(scan("--csv").out)))[1]
    assert (row["start"], row["state"]) == ("2026-06-01T12:00:13+02:00", "occupied")


def test_a_passer_by_is_no_episode_unless_asked_for(clip, scan):
    clip("20260601_120000.mp4", ("empty", 5), ("occupied", 1), ("empty", 24))
    assert spans(scan("--json")) == [("empty", "12:00:00", "12:00:30")]
    assert spans(scan("--json", "--shortest", 0))[1] == ("occupied", "12:00:05", "12:00:06")


def test_a_video_without_a_time_gives_positions_and_says_so(clip, scan):
    clip("a.mp4", ("empty", 62), ("occupied", 10))
    finished = scan()
    assert finished.out == "a.mp4 at 0:00 to 1:02\t1 min 2 s\tempty\n" + (
        "a.mp4 at 1:02 to 1:12\t10 s\toccupied\n"
    )
    assert "No time was found for" in finished.err


def test_every_frame_of_a_time_lapse_counts(tmp_path, parking, scan):
    frames = [*parking["empty"][:12], parking["occupied"][0], *parking["empty"][12:23]]
    scenes = [(frame, 0.04) for frame in frames]
    record(tmp_path / "in/20260601_120000.mp4", scenes, "-crf 1", fps=25)
    assert "give --time-lapse SECONDS" in scan().err
    found = spans(scan("--json", "--time-lapse", 300))
    assert (("occupied", "13:00:00", "13:05:00") in found, found[-1][2]) == (True, "14:00:00")


def test_two_cameras_in_one_folder_are_pointed_out(clip, scan):
    clip("a_20260601_120000.mp4", ("empty", 30))
    clip("b_20260601_120010.mp4", ("occupied", 30))
    finished = scan("--json")
    assert [state for state, _, _ in spans(finished)] == ["empty", "occupied"]
    assert (spans(finished)[0][2], "one camera at a time" in finished.err) == ("12:00:30", True)


def test_pairs_hold_until_the_next_and_bad_files_stop_nothing(
    cli, tmp_path, synthetic_dataset, synthetic_model_path
):
    (folder := tmp_path / "in").mkdir()
    states = ["lake"] * 3 + ["street"] * 4
    for number, (minute, state) in enumerate(zip([0, 1, 2, 3, 4, 5, 50], states, strict=True)):
        source = sorted((synthetic_dataset / state).glob("*_rgb.*"))[number % 4]
        for band in ("rgb", "nir"):
            half = source.with_name(source.name.replace("rgb", band))
            shutil.copy(half, folder / f"2026-06-01_12{minute:02}_{band}{half.suffix}")
    next(folder.glob("*1201_nir*")).unlink()
    next(folder.glob("*1204_rgb*")).write_text("damaged")
    (folder / "v.mp4").write_text("damaged")
    finished = cli("scan", synthetic_model_path, folder, tmp_path / "absent", "--json")
    assert spans(finished) == [
        ("lake", "12:00:00", "12:03:00"),
        ("street", "12:03:00", "12:05:00"),
        ("street", "12:50:00", "12:50:00"),
    ]
    errors = [line for line in finished.err.splitlines() if line.startswith("error: ")]
    causes = "absent: no such", "1201_rgb.*NIR", "1204_rgb.*damaged", "v.mp4: .*damaged"
    assert finished.status == 1
    assert all(re.search(cause, line) for cause, line in zip(causes, errors, strict=True))


def test_a_model_of_pairs_answers_a_video_from_colour(
    cli, tmp_path, synthetic_dataset, synthetic_model_path
):
    lake = min((synthetic_dataset / "lake").glob("*_rgb.*"))
    video = record(tmp_path / "v.mp4", [(lake, 1)], size="480:360")
    finished = cli("scan", synthetic_model_path, video, "--json")
    assert [episode["state"] for episode in finished.lines] == ["lake"]


def test_each_region_has_its_own_episodes(cli, tmp_path, parking, parking_model, clip):
    halves = {"west": {"right": 0.5}, "<east>": {"left": 0.5}}
    nirscene.load(parking_model).with_regions(halves).save(model := tmp_path / "two.nirscene")
    west = clip("west.mp4", ("empty", 12), ("occupied", 18))
    east = clip("east.mp4", ("occupied", 24), ("empty", 6))
    both, report = tmp_path / "20260601_235950.mp4", tmp_path / "report.html"
    ffmpeg = ["ffmpeg", "-v", "error", "-i", west, "-i", east, "-filter_complex", "hstack", both]
    subprocess.run(ffmpeg, check=True)
    finished = cli("scan", model, both, "--json", "--report", report)
    assert [(line["region"], line["state"], line["duration_s"]) for line in finished.lines] == [
        ("west", "empty", pytest.approx(12, abs=0.6)),
        ("<east>", "occupied", pytest.approx(24, abs=0.6)),
        ("west", "occupied", pytest.approx(18, abs=0.6)),
        ("<east>", "empty", pytest.approx(6, abs=0.6)),
    ]
    page = report.read_text()
    assert ("<east>" in page, "&lt;east&gt;" in page) == (False, True)
    sources = re.findall(r'(?:src|href)="([^#].*?)"', page)
    pictures = [base64.b64decode(s.removeprefix("data:image/jpeg;base64,")) for s in sources]
    assert [Image.open(io.BytesIO(picture)).format for picture in pictures] == 4 * ["JPEG"]
    totals = re.sub(r"\s*(<[^>]*>\s*)+", " ", page.split("Totals by day")[1])
    assert "Mon 2026-06-01 10 s 100% Tue 2026-06-02 2 s 10% 18 s 90%" in totals


def test_a_thumbnail_shows_the_outline_where_it_is_in_a_shrunken_picture(real_pairs):
    rgb = real_pairs[0][0][:400, :400] // 4
    square = (400, 400), (600, 400), (600, 600), (400, 600)
    jpeg = thumbnail(Pair(rgb, None, reduction=2), Region(left=0.5, top=0.5), square, 250)
    shown = Image.open(io.BytesIO(jpeg))
    assert (shown.getpixel((150, 100))[0] > 150, shown.getpixel((100, 100))[0] > 150) == (
        True,
        False,
    )


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([0.5, 1, 3, 10])), min_size=1))
def test_episodes_cover_the_video_and_keep_every_lasting_state(runs):
    recording = Recording("a.mp4", None, datetime(2026, 1, 1, tzinfo=UTC), is_video=True)
    seen, position_s = [], 0.0
    for state, length_s in runs:
        span = Moment(recording, position_s), Moment(recording, position_s := position_s + length_s)
        extend(seen, Episode(None, state, *span, 1, may_flicker=True))
    (timeline := Timeline(0)).add(seen)
    found = list(timeline.episodes(2))
    assert (found[0].start, found[-1].end) == (recording.start, seen[-1].end)
    assert all(one.end == two.start and one.state != two.state for one, two in pairwise(found))
    for run in (run for run in seen if run.end - run.start >= timedelta(seconds=2)):
        assert any(e.state == run.state and e.start <= run.start < run.end <= e.end for e in found)


def test_ctrl_c_stops_a_scan_in_the_middle_of_a_video(clip, parking_model, tmp_path):
    short = clip("time-lapse.mp4", ("empty", 0.1), ("occupied", 0.1))
    long = tmp_path / "in/time-lapse-long.mp4"  # minutes of work
    subprocess.run(
        f"ffmpeg -v error -stream_loop 40000 -i {short} -c copy {long}".split(), check=True
    )
    command = [sys.executable, "-m", "nirscene", "scan", parking_model, long]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Scanning...\n" in process.stderr
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert (process.wait(20) != 0, "Traceback" in process.stderr.read()) == (True, False)
        finally:
            process.kill()


def test_classify_answers_wherever_a_video_changes(cli, clip, parking_model, tmp_path):
    video = clip("20260601_120000.mp4", ("empty", 3), ("occupied", 3))
    finished = cli("classify", parking_model, video, "--explain", tmp_path / "why")
    assert (finished.status, finished.err) == (0, "")
    assert (
        re.sub(r" \(.*", "", finished.out) == f"{video} at 0:00\tempty\n{video} at 0:03\toccupied\n"
    )
    assert len(list((tmp_path / "why").iterdir())) == 2
    *_, row = csv.DictReader(io.StringIO(cli("classify", parking_model, video.parent, "--csv").out))
    assert (row["time"], row["position_s"]) == ("2026-06-01T12:00:03+02:00", "3.0")
