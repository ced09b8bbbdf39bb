"""Keeping examples in order over HTTP: the trash, duplicates, renaming, and judging a model."""

import os
import shutil

from nirscene.pipeline.model import Model
from nirscene.service import inbox, service
from nirscene.service.report import confirm_label, report_on
from nirscene.service.training_job import Delivery, TrainingJob
from nirscene.store import trash
from nirscene.store.lesson import Comparison, Lesson, Taught
from nirscene.store.recogniser import Recogniser
from tests.web.running import eventually, running
from tests.web.test_api import GARDEN, halves, teach
from tests.web.test_store import levels, pair_of


def listed(site, place):
    return site.ok("GET", f"{GARDEN}/pairs", params={"place": place})


def move(site, places):
    return site.ok("POST", f"{GARDEN}/moves", json={"places": places})["places"]


def test_the_trash_is_listed_and_restored_from_after_a_restart(synthetic_dataset, tmp_path):
    with running(synthetic_dataset, tmp_path) as site:
        teach(site, synthetic_dataset)
        move(site, {listed(site, "dataset/lake")[0]["id"]: "trash"})
        site.ok("DELETE", f"{GARDEN}/classes/forest")
        site.ok("DELETE", GARDEN)
    with running(synthetic_dataset, tmp_path) as site:
        [deleted] = site.ok("GET", "/trash")
        assert (deleted["name"], deleted["days_left"]) == ("garden", 30)
        assert site.ok("POST", f"/trash/{deleted['id']}/restore") == {"name": "garden"}
        *forest, lake = listed(site, "trash")
        assert (lake["deleted_from"], lake["days_left"]) == ("dataset/lake", 30)
        ids = {"ids": [pair["id"] for pair in forest]}
        site.ok("POST", f"{GARDEN}/trash/restore", json=ids)
        assert site.http.post(f"{GARDEN}/trash/erase", json=ids).status_code == 400
        site.ok("POST", f"{GARDEN}/trash/erase", json={"ids": [lake["id"]]})
        teaching = site.recogniser()["teaching"]
        assert (teaching["examples"], teaching["trash"]) == ({"forest": 3, "lake": 2}, 0)


def test_the_running_service_erases_what_is_due(synthetic_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(service, "AGE_TRASH_EVERY_S", 0.02)
    monkeypatch.setattr(trash, "KEPT_S", 0.05)
    with running(synthetic_dataset, tmp_path) as site:
        site.create(classes=["lake"])
        move(site, {site.ok("POST", f"{GARDEN}/classes/lake/capture")["id"]: "trash"})
        eventually(lambda: not listed(site, "trash"))
        site.ok("DELETE", GARDEN)
        eventually(lambda: not list((tmp_path / "trash").iterdir()))


def test_an_upload_reports_duplicates_and_long_names_keep_their_partner(site, synthetic_dataset):
    site.create(classes=["forest", "lake"])
    (_, visible), (_, nir) = halves(synthetic_dataset / "lake").values()
    files = [("files", (f"{'long' * 40}.jpg", visible)), ("files", (f"{'long' * 40}_nir.jpg", nir))]
    [added] = site.ok("POST", f"{GARDEN}/classes/lake/examples", files=files)["added"]
    assert added["has_nir"]
    again = site.ok("POST", f"{GARDEN}/classes/forest/examples", files=files)
    assert (again["added"], again["refused"]) == ([], [])
    assert again["duplicates"][0].endswith("long.jpg: This picture is already an example of 'lake'")


def test_a_renamed_recogniser_keeps_its_examples_model_and_history(site, synthetic_model_path):
    site.create(classes=["lake"], model=synthetic_model_path)
    captured = site.ok("POST", f"{GARDEN}/classes/lake/capture")
    eventually(lambda: site.ok("GET", "/history"))
    move(site, {captured["id"]: "dataset/street"})  # a class that only the model knew
    site.create("other")
    assert site.http.patch(GARDEN, json={"name": "Other"}).status_code == 409
    site.ok("PATCH", GARDEN, json={"name": "gate"})
    assert site.ok("GET", "/recognisers/gate/pairs?place=dataset/street") == [captured]
    assert list(site.loop.snapshot.models) == ["gate"]
    assert {change["model"] for change in site.ok("GET", "/history")} == {"gate"}


def test_one_damaged_recogniser_is_shown_while_the_others_run(
    synthetic_dataset, synthetic_model_path, tmp_path
):
    with running(synthetic_dataset, tmp_path) as site:
        site.create(model=synthetic_model_path)
    shutil.copytree(tmp_path / "recognisers/garden", tmp_path / "recognisers/gate")
    (tmp_path / "recognisers/gate/settings.yaml").write_text("roi: [")
    for name in ("A", "a"):
        (tmp_path / "recognisers" / name).mkdir()
    with running(synthetic_dataset, tmp_path) as site:
        clash, damaged = site.status()["problems"]
        assert "'a' is not running" in clash
        assert "'gate': settings.yaml is damaged" in damaged
        eventually(lambda: site.loop.snapshot.states == {"garden": "forest", "gate": "forest"})


def test_a_full_inbox_drops_its_oldest_even_when_the_clock_has_gone_back(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "INBOX_PAIRS", 2)
    for level, day in (10, 3), (50, 2), (140, 1):
        garden = Recogniser(tmp_path)
        assert inbox.Inbox(garden).consider(pair_of(level), None, {})
        os.utime(garden.collection.pairs("inbox")[-1].files.visible, (86_400 * day,) * 2)
    assert levels(garden.collection, "inbox") == [50, 140]


def test_out_of_date_is_judged_by_content(site, synthetic_dataset):
    def out_of_date():
        return site.recogniser()["teaching"]["out_of_date"]

    def swap_names():
        for old, new in ("lake", "x"), ("forest", "lake"), ("x", "forest"):
            site.ok("PATCH", f"{GARDEN}/classes/{old}", json={"name": new})

    teach(site, synthetic_dataset)
    site.train()
    assert not out_of_date()
    assert not Recogniser(site.data / "recognisers/garden").out_of_date
    swap_names()
    assert out_of_date()
    swap_names()
    assert not out_of_date()
    lake, forest = (listed(site, f"dataset/{label}")[0]["id"] for label in ("lake", "forest"))
    undo = move(site, {lake: "dataset/forest", forest: "dataset/lake"})
    assert out_of_date()
    move(site, undo)
    assert not out_of_date()
    site.ok("PATCH", GARDEN, json={"roi": {"top": 0.5}})
    assert out_of_date()


def test_the_report_finds_a_wrong_label_and_compares_the_two_models(site, synthetic_dataset):
    site.create(classes=["forest", "lake"], preset="scene")
    for label in ("forest", "lake"):
        site.upload(label, sorted((synthetic_dataset / label).iterdir())[:10])
    stray = listed(site, "dataset/lake")[0]["id"]
    undo = move(site, {stray: "dataset/forest"})
    site.train()
    report = site.ok("GET", f"{GARDEN}/report")
    suspect, *less_sure = report["suspects"]
    assert len(less_sure) + 1 == sum(
        c["count"] for c in site.recogniser()["model"]["summary"]["confusions"]
    )
    assert (suspect["id"], suspect["label"], suspect["taken_for"]) == (stray, "forest", "lake")
    assert (report["comparison"], suspect["confirmed"]) == (None, False)
    site.ok("PATCH", f"{GARDEN}/report/suspects/{stray}", json={"confirmed": True})
    assert site.ok("GET", f"{GARDEN}/report")["suspects"][0] == suspect | {"confirmed": True}
    move(site, undo)
    assert site.ok("GET", f"{GARDEN}/report")["suspects"] == less_sure
    site.upload("forest", sorted((synthetic_dataset / "forest").iterdir())[10:])
    site.ok("PATCH", f"{GARDEN}/classes/lake", json={"name": "pond"})
    site.train()
    comparison = site.ok("GET", f"{GARDEN}/report")["comparison"]
    assert comparison == {"examples": 11, "right": 11, "previous_right": 11 - len(less_sure)}


def test_models_are_compared_only_on_answers_that_they_were_not_taught(
    tmp_path, synthetic_model_path
):
    garden = Recogniser(tmp_path)
    pairs = garden.collection
    old, relabelled, fresh, strange = (
        pairs.add(pair_of(level), pairs.place_of(pairs.ensure_class(label)))
        for level, label in enumerate(("forest", "forest", "lake", "shed"))
    )
    taught = {
        old.fingerprint: Taught(label="forest", best="forest"),
        relabelled.fingerprint: Taught(label="lake", best="lake"),
    }
    garden.shelf.install(
        synthetic_model_path.read_bytes(), "", Lesson(settings={}, examples=taught)
    )
    job = TrainingJob(garden, camera_has_nir=True)
    assert [job.order.dataset.files[index] for index in job.order.new_to_live] == [fresh.files]
    answers = tuple(Taught(label=c, best=c) for c in ("forest", "forest", "lake", "shed"))
    lesson = job.lesson(Delivery(b"", answers, {2: "lake"}))
    assert lesson.comparison == Comparison(examples=3, right=3, previous_right=2)
    assert lesson.examples[strange.fingerprint].label == "shed"


def test_the_report_is_about_the_two_models_that_exist(tmp_path, synthetic_model):
    garden = Recogniser(tmp_path)
    pairs, shelf = garden.collection, garden.shelf
    doubted = pairs.add(pair_of(1), pairs.place_of(pairs.ensure_class("forest")))
    pairs.add(pair_of(2), pairs.place_of(pairs.ensure_class("lake")))

    def train(number, *answers):
        summary = synthetic_model.summary.model_copy(update={"notes": (str(number),)})
        manifest = synthetic_model.manifest.model_copy(update={"summary": summary})
        content = Model(manifest, synthetic_model.weights).to_bytes()
        taught = (
            Taught(label=c, best=best, confidence=0.3)
            for c, best in zip(pairs.classes, answers, strict=True)
        )
        shelf.install(
            content, "", TrainingJob(garden, True).lesson(Delivery(content, tuple(taught), {}))
        )

    def scores():
        comparison = report_on(Recogniser(tmp_path)).comparison
        assert comparison == report_on(garden).comparison
        return comparison and (comparison.right, comparison.previous_right)

    train(1, "forest", "lake")
    train(2, "lake", "lake")
    confirm_label(garden, doubted.id, is_right=True)
    train(3, "lake", "forest")
    assert scores() == (0, 1)
    assert [suspect.confirmed for suspect in report_on(garden).suspects] == [True, False]
    confirm_label(garden, doubted.id, is_right=False)
    shelf.go_back()
    assert scores() == (1, 0)
    assert [suspect.confirmed for suspect in report_on(garden).suspects] == [False]
    for path in (tmp_path / "models").glob("*.json"):  # as release 0.2 wrote them
        lesson = Lesson.model_validate_json(path.read_text())
        path.write_text(lesson.model_dump_json(include={"settings", "examples", "comparison"}))
    assert scores() == (1, 0)
    shelf.install(synthetic_model.to_bytes(), "an upload")
    shelf.go_back()
    assert scores() is None
