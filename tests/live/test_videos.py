"""Video files as people have them."""

import subprocess

import pytest

import nirscene
from benchmarks.cameras import write_video
from nirscene.offline.synthetic import render_scene
from nirscene.store.saving import save_pair
from tests.live.test_cameras import opened


def view(name, seed=0):
    return render_scene(name, seed, (240, 180))[0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    for name in ("lake", "street"):
        for seed in range(6):
            save_pair(folder / name, view(name, seed), None, {})
    nirscene.train(folder).save(path := folder / "gate.nirscene")
    return path


@pytest.fixture
def play(cli, model):
    """The exit status, the states in order, and what else was said."""

    def play(video):
        finished = cli("run", "--camera", video, "--model", model)
        states = [line.split()[-1] for line in finished.out.splitlines()]
        return finished.status, [state for state in states if state != "unknown"], finished.err

    return play


@pytest.fixture
def convert(tmp_path):
    """Ten seconds of lake and twenty of street, saved by ffmpeg with these options."""
    original = write_video(tmp_path / "original.mp4", [(view("lake"), 10), (view("street"), 20)])

    def convert(name, options):
        command = ["ffmpeg", "-v", "quiet", "-i", original, *options.split(), tmp_path / name]
        subprocess.run(command, check=True)
        return tmp_path / name

    return convert


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("latin-1.mkv", b"-c copy -metadata title=Caf\xe9 -metadata:s:v title=Caf\xe9"),
        ("h265.mp4", "-c:v libx265 -preset ultrafast -x265-params log-level=none"),
        ("late-start.ts", "-c copy -output_ts_offset 500"),
        ("longer-sound.mkv", "-f lavfi -i anullsrc=r=8000:d=40 -c:v copy"),
        ("a.flv", "-c copy"),
        ("a.mpg", "-c:v mpeg2video -q:v 2 -r 25"),
        ("a.h264", "-c copy"),
        ("a.webm", "-deadline realtime -cpu-used 8"),
        ("mjpeg.avi", "-c:v mjpeg -q:v 2"),
    ],
)
def test_a_whole_video_gives_its_states_and_no_complaint(play, convert, name, options):
    assert play(convert(name, options)) == (0, ["lake", "street"], "")


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.avi", "-q:v 2")]
)
def test_a_video_cut_short_gives_its_states_and_says_what_is_missing(play, convert, name, options):
    video = convert(name, f"-g 1 {options}")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    status, states, said = play(video)
    assert (status, states) == (0, ["lake", "street"])
    assert ("cut short" in said, "of its 30.0 s" in said, said.count("\n")) == (True, True, 1)


def test_damage_in_the_middle_is_skipped_and_counted(play, convert):
    video = convert("a.mp4", r"-g 5 -bsf:v noise=amount=between(n\,100\,109)*3")
    status, states, said = play(video)
    assert (status, states, "frames could not be read" in said) == (0, ["lake", "street"], True)


@pytest.mark.parametrize("seconds", [0.2, 3, 4])
def test_a_clip_too_short_to_settle_a_state_still_gives_one(play, tmp_path, seconds):
    assert play(write_video(tmp_path / "a.mp4", [(view("lake"), seconds)])) == (0, ["lake"], "")


def test_a_video_that_cannot_be_played_at_all_is_refused_in_a_line(play, convert):
    unknown, no_index = convert("a.mkv", "-c copy"), convert("a.mp4", "-c copy")
    unknown.write_bytes(unknown.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_NOBODY/KNOWS1"))
    no_index.write_bytes(no_index.read_bytes()[:2000])
    for video, words in (unknown, "no decoder"), (no_index, "cut short"):
        status, states, said = play(video)
        assert (status, states, words in said, said.count("\n")) == (1, [], True, 1)


@pytest.mark.parametrize("codec", ["copy", "libx264"], ids=["by the container", "by the stream"])
def test_pixels_that_are_not_square_give_the_true_shape(convert, codec):
    with opened(str(convert("a.mkv", f"-t 1 -c:v {codec} -aspect 16:9"))) as source:
        assert source.take().rgb.shape == (180, 320, 3)
