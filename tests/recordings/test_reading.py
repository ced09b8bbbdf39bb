"""Finding recordings, dating them, and sampling videos."""

import shutil
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.recordings import record
from nirscene.offline.pairing import Problem
from nirscene.offline.recordings.catalogue import find_recordings
from nirscene.offline.recordings.samples import Share, shares_of
from nirscene.offline.recordings.sampling import Sampler, is_time_lapse
from nirscene.offline.recordings.video import Video
from nirscene.pipeline.settings import Settings

NOON = "2026-06-01T12:00:05+02:00"
TAGGED = "-movflags use_metadata_tags -metadata"


def moments_of(*paths):
    shares = shares_of(find_recordings(paths).recordings, 4000)
    return [entry for share in shares for entry in share.read(Settings())]


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("RecM02_DST20260601_120005_120105_6D28808_1A468F9.mp4", "", NOON),  # Reolink
        ("2026-06-01_12-00-05-123456.mp4", "", NOON),  # MediaMTX
        ("2026-06-01/10/gate/00.05.mp4", "", NOON),  # Frigate, in UTC
        ("2026-06-01/001/dav/12/12.00.05-12.01.05[M][0@0][0].mp4", "", NOON),  # Dahua
        ("2026-06-01/12-00-05.mkv", "", NOON),
        ("20260601/12/07.mp4", "", "2026-06-01T12:07:00+02:00"),  # Wyze
        ("gate-1780308005.123456-ab12cd.mp4", "", NOON),
        ("PXL_20260601_100005123.mp4", "", NOON),
        ("a.mp4", "-metadata creation_time=2026-06-01T10:00:05Z", NOON),
        ("a.mkv", "-metadata creation_time=2026-06-01T10:00:05Z", NOON),
        ("VID-20260601-WA1.mp4", "-metadata creation_time=2026-06-01T10:00:05Z", NOON),
        ("20260601_120005.mp4", "-metadata creation_time=2026-07-07T07:07:07Z", NOON),  # exported
        ("a.mov", f"{TAGGED} com.apple.quicktime.creationdate=2026-06-01T13:00:05+0300", NOON),
        (
            "a.mp4",
            f"{TAGGED} com.android.version=14 -metadata creation_time=2026-06-01T10:00:07Z",
            NOON,
        ),
        ("a.mp4", "-metadata creation_time=2000-01-01T00:03:00Z", None),
        ("2026-06-01/clip.mp4", "", None),
    ],
)
def test_a_video_is_dated_as_its_recorder_meant(tmp_path, parking, name, options, start):
    record(tmp_path / name, [(parking["empty"][0], 2)], options)
    (found,) = find_recordings([tmp_path]).recordings
    assert (found.start and found.start.isoformat()) == start


def test_videos_pictures_and_pairs_come_in_order_of_time(tmp_path, parking, shared_data):
    picture, pair = parking["empty"][0], min(shared_data.glob("epfl-9x20/street/*_rgb.jpg"))
    record(tmp_path / "a/z.mp4", [(picture, 1)], "-metadata creation_time=2026-06-01T09:00:00Z")
    for name in ("20260601_103000.jpg", "b_20260601_113000.jpg", "10.jpg", "9.jpg"):
        shutil.copy(picture, tmp_path / name)
    shutil.copy(pair, tmp_path / "x_rgb.jpg")
    shutil.copy(str(pair).replace("_rgb", "_nir"), tmp_path / "x_nir.jpg")
    (tmp_path / "x.json").write_text('{"time": "2026-05-31T00:00:00Z"}')
    (tmp_path / "notes.txt").touch()
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    found = moments_of(tmp_path, tmp_path / "a", tmp_path / "a/z.mp4")
    names = "x_rgb.jpg 20260601_103000.jpg z.mp4 b_20260601_113000.jpg 9.jpg 10.jpg"
    assert [moment.path.name for moment, _ in found] == names.split()
    assert [pair.nir is not None for _, pair in found] == [True] + 5 * [False]
    catalogue = find_recordings([tmp_path, tmp_path / "a"])
    assert (catalogue.problems, [e.path.name for e in catalogue.passed_over]) == ([], ["notes.txt"])
    assert before == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}


def test_bad_files_are_named_and_stop_nothing(tmp_path, parking):
    whole = record(tmp_path / "2.mkv", [(parking["empty"][0], 20)], "-g 1")
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    (tmp_path / "1.mp4").write_text("no video")
    (tmp_path / "3.jpg").write_text("no picture")
    shutil.copy(parking["empty"][0], tmp_path / "4.jpg")
    found = moments_of(tmp_path)
    causes = {entry.path.name: entry.cause for entry in found if isinstance(entry, Problem)}
    assert list(causes) == ["1.mp4", "2.mkv", "3.jpg"]
    assert "cut short: nothing after" in causes["2.mkv"]
    assert {e[0].path.name for e in found if not isinstance(e, Problem)} == {"2.mkv", "4.jpg"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", ""),
        ("a.mkv", "-g 7"),
        ("a.ts", "-c:v libx264 -output_ts_offset 500"),
        ("a.h264", "-bf 0"),
        ("a.avi", "-c:v mjpeg -q:v 3"),
        ("a.webm", "-deadline realtime -cpu-used 8 -crf 20 -b:v 0"),
        ("turned.mp4", "-metadata:s:v rotate=90"),
    ],
)
def test_a_video_is_sampled_where_it_changes_and_can_be_read_again(
    tmp_path, parking, name, options
):
    pictures = parking["empty"][0], parking["occupied"][0], parking["empty"][-1]
    found = moments_of(record(tmp_path / name, [(each, 13) for each in pictures], options))
    positions_s = np.array([moment.position_s for moment, _ in found])
    assert all(np.abs(positions_s - change_s).min() <= 0.6 for change_s in (0, 13, 26))
    assert len(found) <= 6  # an encoder may draw the same view a little differently
    for moment, pair in found:
        assert np.array_equal(moment.read(Settings()).rgb, pair.rgb)


@pytest.mark.parametrize("keyframes_apart", [1, 20, 100, 170, 9999])
def test_no_state_of_ten_seconds_is_missed_however_noise_hides_it(
    tmp_path, parking, keyframes_apart
):
    """The state is a small patch, which adds next to nothing to the packets of a noisy view."""
    patch = "drawbox=40:40:6:6:red:fill:enable='between(t,20.5,30.5)+between(t,55.2,65.2)'"
    options = f"-g {keyframes_apart} -sc_threshold 0 -preset veryfast"
    filters = f"{patch},noise=alls=10:allf=t"
    path = record(tmp_path / "a.mp4", [(parking["empty"][0], 80)], options, filters=filters)

    def is_red(frame):
        red, green, _ = frame.to_ndarray(format="rgb24")[43, 43].tolist()
        return red > green + 80

    with Video(path) as video:
        samples = list(Sampler(video, is_red, bool.__eq__).samples())
    changes = [now.position_s for was, now in pairwise(samples) if was.verdict != now.verdict]
    assert changes == pytest.approx([20.5, 30.5, 55.2, 65.2], abs=0.7)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_a_few_views_of_a_long_video_are_spread_along_it(tmp_path, parking, name):
    scenes = [(picture, 10) for picture in parking["occupied"][:10]]
    record(tmp_path / name, scenes, "-c:v libx264 -g 10", fps=2)
    (recording,) = find_recordings([tmp_path]).recordings
    found = list(Share(recording, 4).read(Settings()))
    assert [moment.position_s for moment, _ in found] == pytest.approx([15, 40, 65, 90], abs=3)
    assert all(np.array_equal(moment.read(Settings()).rgb, pair.rgb) for moment, pair in found)


@pytest.mark.parametrize("most", [1, 3, 7, 20])
def test_a_sample_of_pictures_and_videos_keeps_to_its_size(tmp_path, parking, most):
    scenes = [(picture, 1) for picture in parking["occupied"][:12]]
    record(tmp_path / "one keyframe.mp4", scenes, "-sc_threshold 0", fps=4)
    for picture in parking["empty"][:2]:
        shutil.copy(picture, tmp_path)
    shares = shares_of(find_recordings([tmp_path]).recordings, most)
    assert min(most, 14) <= sum(len(list(share.read(Settings()))) for share in shares) <= most


def test_a_time_lapse_is_told_from_people_walking_and_read_frame_by_frame(tmp_path, shared_data):
    def video_of(folder):
        frames = [(frame, 0.04) for frame in sorted((shared_data / folder).glob("*.jpg"))[:120]]
        return record(tmp_path / "a/a.mp4", frames, "-preset veryfast", size="320:180", fps=25)

    assert not is_time_lapse(video_of("passers-by/corridor/frames"))
    assert not is_time_lapse(video_of("passers-by/lobby/frames"))
    assert len(moments_of(video_of("lot/frames"))) >= 115
