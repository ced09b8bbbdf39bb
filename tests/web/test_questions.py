"""Questions through the API: from recordings, from uploads and from the inbox."""

import io
import random
import shutil

import pytest
from PIL import Image

from benchmarks.recordings import record
from nirscene.service import candidates
from nirscene.store import unlabelled
from tests.web.running import eventually, run_command
from tests.web.teaching import QUESTIONS, sheet_of, teaching, unsorted_pictures

GARDEN = "/recognisers/garden"


def answer(site, question, label, url=QUESTIONS):
    return site.ok("POST", f"{url}/{question['id']}/answer", json={"label": label})


def examples(site):
    return {label: n for label, n in site.recogniser()["teaching"]["examples"].items() if n}


def upload(site, *paths):
    files = [("files", (path.name, path.read_bytes())) for path in paths]
    return site.ok("POST", f"{GARDEN}/inbox", files=files)


@pytest.fixture
def clip(shared_data, tmp_path):
    pictures = sorted((shared_data / "footage/parking/test").glob("*/*.jpg"))[::25]
    return record(tmp_path / "in/20260601_120000.mp4", [(picture, 3) for picture in pictures])


def test_the_command_serves_questions_and_leaves_the_recordings_alone(clip, tmp_path):
    before = clip.read_bytes()
    with run_command(tmp_path / "data", clip.parent, command="teach") as site:
        assert (site.recogniser()["name"], site.status()["has_camera"]) == ("in", False)
        url = "/recognisers/in/questions"
        sheet = sheet_of(site, url)
        assert (sheet.stage, len(sheet.questions), sheet.estimate) == ("name", 6, None)
        first = sheet.questions[0]
        assert first["source"].startswith("20260601_120000.mp4 at 0:")
        shown = site.http.get(f"{url}/{first['id']}.jpg")
        assert Image.open(io.BytesIO(shown.content)).size == (480, 800)
        answer(site, first, "empty", url)
        assert site.http.post("/recognisers/in/classes/empty/capture").status_code == 400
    (example,) = (tmp_path / "data").rglob("dataset/empty/*.json")
    assert "2026-06-01T12:00" in example.read_text()
    assert (list(clip.parent.iterdir()), clip.read_bytes()) == ([clip], before)


def test_nothing_to_teach_from_is_refused_in_a_line(cli, tmp_path):
    finished = cli("teach", tmp_path / "absent", "--data", tmp_path / "data")
    assert (finished.status, "no such file" in finished.err) == (1, True)
    assert not (tmp_path / "data").exists()


def test_each_picture_is_asked_once_and_undo_goes_all_the_way_back(shared_data, tmp_path):
    truth = unsorted_pictures(shared_data, tmp_path / "in", step=20)
    with teaching([tmp_path / "in"], tmp_path / "data") as site:
        first = sheet_of(site).questions
        for question in first[:4]:
            answer(site, question, truth[question["source"]])
        site.ok("POST", f"{QUESTIONS}/{first[4]['id']}/skip")
        again = site.http.post(f"{QUESTIONS}/{first[0]['id']}/answer", json={"label": "empty"})
        bad = site.http.post(f"{QUESTIONS}/{first[5]['id']}/answer", json={"label": "../x"})
        assert (again.status_code, bad.status_code, sum(examples(site).values())) == (404, 400, 4)
        for _ in range(5):
            sheet = site.ok("POST", f"{QUESTIONS}/undo")
        assert (sheet["questions"], sheet["can_undo"], examples(site)) == (first, False, {})
        left = site.recogniser()["teaching"]
        assert (left["trash"], left["examples"]) == (0, {})  # nor the classes that answers made
        answer(site, first[0], truth[first[0]["source"]])

    with teaching([tmp_path / "in"], tmp_path / "data") as site:  # another day
        asked, questions = [first[0]["source"]], sheet_of(site).questions
        while questions:
            asked.append(questions[0]["source"])
            questions = answer(site, questions[0], truth[asked[-1]])["questions"]
        assert sorted(asked) == sorted(truth)


def test_a_refused_answer_makes_no_class_and_undo_outlasts_a_rename(shared_data, tmp_path):
    unsorted_pictures(shared_data, tmp_path / "in", step=40)
    with teaching([tmp_path / "in"], tmp_path / "data") as site:
        first, second, *_ = sheet_of(site).questions
        answer(site, first, "empty")
        (tmp_path / "in" / second["source"]).unlink()
        refused = site.http.post(f"{QUESTIONS}/{second['id']}/answer", json={"label": "full"})
        assert refused.status_code == 400
        assert site.recogniser()["teaching"]["examples"] == {"empty": 1}
        site.service.rename("space", "bay")
        assert site.ok("POST", "/recognisers/bay/questions/undo")["questions"][0] == first


def test_answers_teach_a_model_and_nothing_is_journalled(shared_data, tmp_path):
    truth = unsorted_pictures(shared_data, tmp_path / "in")
    with teaching([tmp_path / "in"], tmp_path / "data", preset="scene") as site:
        sheet = vars(sheet_of(site))
        for _ in range(26):
            question = sheet["questions"][0]
            sheet = answer(site, question, truth[question["source"]])
        estimate = sheet["estimate"]
        assert (estimate["asked"], estimate["right"] >= 14, estimate["enough"]) == (15, True, True)
        site.ok("POST", "/recognisers/space/train")
        site.service.trainer.wait()
        eventually(lambda: site.recogniser()["state"] in ("empty", "occupied"))
        summary = site.recogniser()["model"]["summary"]
        assert (sum(summary["examples"].values()), "unlabelled views" in str(summary)) == (26, True)
        assert site.ok("GET", "/history") == []


def test_answers_at_random_are_not_flattered(shared_data, tmp_path):
    unsorted_pictures(shared_data, tmp_path / "in", step=6)
    with teaching([tmp_path / "in"], tmp_path / "data") as site:
        sheet, coin = vars(sheet_of(site)), random.Random(0)
        for _ in range(26):
            sheet = answer(site, sheet["questions"][0], coin.choice("abc"))
        assert (sheet["estimate"]["right"] <= 9, sheet["estimate"]["enough"]) == (True, False)


def test_the_sample_is_bounded_and_reaches_the_end_of_a_video(clip, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_VIEWS", 6)
    with teaching([clip], tmp_path / "data") as site:
        sheet = sheet_of(site)
        assert sheet.waiting == 6
        assert max(question["source"] for question in sheet.questions) > f"{clip.name} at 0:20"


def test_regions_are_asked_one_at_a_time_and_pairs_keep_their_nir(synthetic_dataset, tmp_path):
    regions = {"west": {"right": 0.5}, "east": {"left": 0.5}}
    with teaching([synthetic_dataset / "lake"], tmp_path / "data", regions=regions) as site:
        sheet = sheet_of(site)
        assert (sheet.waiting, {q["region"] for q in sheet.questions}) == (12, {"west", "east"})
        answer(site, sheet.questions[0], "water")
    sizes = [Image.open(path).size for path in (tmp_path / "data").rglob("water/*.png")]
    assert len(sizes) == 2 and all(width < height for width, height in sizes)


def test_uploads_wait_in_the_inbox_and_an_answer_moves_them(site, clip, shared_data, monkeypatch):
    monkeypatch.setattr(unlabelled, "FRAMES_A_CLIP", 8)
    site.create(classes=["empty"])
    assert "Choose colour only" in upload(site, clip)["refused"][0]
    site.ok("PATCH", GARDEN, json={"bands": "rgb"})
    (playlist := clip.with_name("list.mp4")).write_text("ffconcat version 1.0\nfile " + clip.name)
    picture = shutil.copy(min((shared_data / "footage/parking/train/empty").iterdir()), clip.parent)
    outcome = upload(site, clip, playlist, clip.with_name(picture.rpartition("/")[2]))
    assert outcome["refused"] == ["list.mp4: it is a playlist, and no video"]
    assert 1 + 4 <= len(outcome["added"]) <= 1 + 8
    assert upload(site, clip)["duplicates"] == [f"{clip.name}: its pictures are here already"]

    url = f"{GARDEN}/questions"
    question = sheet_of(site, url).questions[0]
    answer(site, question, "Empty", url)
    assert [pair["id"] for pair in site.ok("GET", f"{GARDEN}/pairs?place=dataset/empty")] == [
        question["id"]
    ]
    assert site.ok("POST", f"{url}/undo")["questions"][0] == question
    assert examples(site) == {}
