"""The journal through the HTTP API of a running service."""

import csv
import io
import json
import shutil
from threading import Event

import cv2
import numpy as np
import pytest

from nirscene.live import held
from tests.web.running import eventually, running

GARDEN = "/recognisers/garden"


def change_to(site, state):
    site.show(state)
    return eventually(lambda: [r for r in site.ok("GET", "/history") if r["state"] == state])[-1]


def picture(site, url):
    response = site.http.get(url)
    assert response.status_code == 200, response.text
    return cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def examples(site):
    return site.recogniser()["teaching"]["examples"]


@pytest.fixture
def garden(site, synthetic_model_path):
    site.create(classes=["lake", "street"], model=synthetic_model_path)
    return site


def test_a_change_is_kept_with_its_pair_evidence_and_most_similar_example(
    garden, synthetic_dataset
):
    row = change_to(garden, "street")
    street = garden.loop.snapshot.reading.pair
    url = f"/journal/{row['id']}"
    assert garden.http.get(f"{url}/similar").status_code == 404
    for label in "lake", "street":
        garden.upload(label, sorted((synthetic_dataset / label).iterdir())[:4])
    change_to(garden, "lake")

    assert (row["model"], row["reason"], row["has_nir"]) == ("garden", None, True)
    assert row["confidence"] > 0.5
    assert cv2.PSNR(picture(garden, f"{url}/visible.jpg"), street.rgb) > 25
    assert cv2.PSNR(picture(garden, f"{url}/nir.jpg")[..., 0], street.nir) > 25
    assert picture(garden, f"{url}/evidence.jpg").std() > 10
    evidence = garden.ok("GET", f"{url}/evidence")
    assert evidence["best"] == "street" != evidence["runner_up"]
    similar = garden.ok("GET", f"{url}/similar")
    streets = garden.ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/street"})
    assert similar["label"] == "street" and similar["id"] in {pair["id"] for pair in streets}


def test_a_correction_makes_one_example_however_often_it_is_changed(garden):
    url = f"/journal/{change_to(garden, 'street')['id']}"
    for label in "lake", "lake", "street":
        assert garden.ok("PUT", f"{url}/label", json={"label": label})["corrected"] == label
        assert examples(garden) == {"lake": 0, "street": 0} | {label: 1}
    assert garden.http.get(f"{url}/similar").status_code == 404  # not like itself
    assert garden.http.put(f"{url}/label", json={"label": "../inbox"}).status_code == 404
    assert garden.ok("DELETE", f"{url}/label")["corrected"] is None
    assert examples(garden) == {"lake": 0, "street": 0}
    garden.ok("PUT", f"{url}/label", json={"label": "lake"})
    assert examples(garden) == {"lake": 1, "street": 0}
    garden.ok("PUT", f"{url}/label", json={"label": "forest"})  # a class of the model alone
    assert examples(garden) == {"forest": 1, "lake": 0, "street": 0}


def test_a_fault_is_kept_with_its_reason_and_bad_requests_are_refused(garden):
    change_to(garden, "lake")
    garden.simulation.world.fault = "unplugged"
    garden.http.post("/live/refresh")
    [row] = eventually(
        lambda: [r for r in garden.ok("GET", "/history") if r["state"] == "camera fault"]
    )
    assert row["reason"] and not row["has_picture"]
    for url, status in {
        f"/journal/{row['id']}/visible.jpg": 404,
        "/journal/999": 404,
        f"/journal/{1 << 63}": 422,
        "/journal?start=2026-01-01T00:00:00": 422,  # whose midnight?
        "/journal?start=0001-01-01T00:00:00Z&end=9999-12-31T23:59:59Z": 200,
    }.items():
        assert garden.http.get(url).status_code == status, url


def test_old_history_gaps_and_awkward_names_reach_the_csv(synthetic_dataset, tmp_path):
    old = {"time": "2026-05-01T08:00:00.123456Z", "model": "=door", "previous": "unknown"}
    old["state"] = '@Tür, "offen"'
    (tmp_path / "history.json").write_text(json.dumps([old]))
    with running(synthetic_dataset, tmp_path) as site:
        [row] = site.ok("GET", "/history")
        assert old.items() <= row.items()
        assert site.ok("GET", "/journal", params={"recogniser": "other"})["changes"] == []
        text = site.http.get("/journal.csv").content.decode("utf-8-sig")
    change, gap = csv.DictReader(io.StringIO(text))
    assert (change["recogniser"], change["state"]) == ("'=door", "'" + old["state"])
    assert (gap["note"], gap["time"], gap["state"]) == ("service off", change["until"], "")


def test_a_short_run_that_ends_unknown_is_journalled_with_its_reason(
    cli, synthetic_dataset, synthetic_model_path, tmp_path
):
    model = shutil.copy(synthetic_model_path, tmp_path / "garden.nirscene")
    (scenes := tmp_path / "scenes").mkdir()
    squares = (np.indices((240, 320)) // 20).sum(axis=0) % 2 * 200.0 + 20
    for band in "rgb", "nir":
        cv2.imwrite(str(scenes / f"board_{band}.png"), squares.astype(np.uint8))
    command = "run", "--model", model, "--pairs", 1, "--data", tmp_path, "--simulate", scenes
    [answer] = cli(*command, "--json").lines
    with running(synthetic_dataset, tmp_path) as site:
        [row] = site.ok("GET", "/history")
        assert (row["state"], row["reason"]) == ("unknown", answer["reason"])
        assert picture(site, f"/journal/{row['id']}/thumbnail.jpg").any()


def test_a_correction_follows_its_example_through_review_and_a_restore(garden):
    url = f"/journal/{change_to(garden, 'street')['id']}"

    def corrected():
        return garden.ok("GET", url)["corrected"]

    garden.ok("PUT", f"{url}/label", json={"label": "lake"})
    garden.ok("PATCH", f"{GARDEN}/classes/lake", json={"name": "pond"})
    assert corrected() == "pond"
    [example] = garden.ok("GET", f"{GARDEN}/pairs", params={"place": "dataset/pond"})
    for place, label in ("trash", None), ("dataset/street", "street"):
        garden.ok("POST", f"{GARDEN}/moves", json={"places": {example["id"]: place}})
        assert corrected() == label

    backup = garden.http.get("/backup.zip").content
    garden.ok("POST", "/restore", content=backup, headers={"Content-Type": "application/zip"})
    garden.ok("PUT", f"{url}/label", json={"label": "pond"})
    assert (corrected(), examples(garden)) == ("pond", {"pond": 1, "street": 0})


def test_a_correction_by_the_models_name_for_a_class_follows_its_rename(site, synthetic_model):
    site.ok("POST", "/models", files={"file": ("garden", synthetic_model.to_bytes())})
    url = f"/journal/{change_to(site, 'street')['id']}/label"
    site.ok("PATCH", f"{GARDEN}/classes/lake", json={"name": "pond"})
    assert site.ok("PUT", url, json={"label": "lake"})["corrected"] == "pond"
    assert examples(site)["pond"] == 1 and "lake" not in examples(site)


def test_a_correction_is_a_conflict_if_its_picture_is_an_example_already(garden):
    number = change_to(garden, "street")["id"]
    files = garden.service.journal.kept_pair(number)[1].files
    garden.upload("lake", [files.visible, files.nir])
    assert garden.http.put(f"/journal/{number}/label", json={"label": "street"}).status_code == 409
    assert examples(garden) == {"lake": 1, "street": 0}


def test_renaming_and_the_trash_rewrite_nothing_and_a_namesake_starts_afresh(garden):
    def models_by_id():
        return {row["id"]: row["model"] for row in garden.ok("GET", "/history")}

    number = change_to(garden, "street")["id"]
    garden.ok("PATCH", GARDEN, json={"name": "yard"})
    assert models_by_id()[number] == "yard"
    by_id = garden.ok("GET", "/journal", params={"recogniser": garden.recogniser()["id"]})
    assert number in [change["id"] for change in by_id["changes"]]
    garden.ok("DELETE", "/recognisers/yard")
    garden.create("yard")
    assert models_by_id() == {}
    assert garden.http.get(f"/journal/{number}").status_code == 404
    [deleted] = garden.ok("GET", "/trash")
    garden.ok("POST", f"/trash/{deleted['id']}/restore")
    name = models_by_id()[number]
    eventually(lambda: garden.states()[name] == "street")
    journal = garden.ok("GET", "/journal", params={"recogniser": name})
    assert journal["changes"][-1]["until"] == journal["now"]
    assert {gap["reason"] for gap in journal["gaps"]} == {"not watched"}


def test_a_loop_that_hangs_leaves_a_gap_while_it_hangs_and_afterwards(garden, monkeypatch):
    change_to(garden, "street")
    hung, released = Event(), Event()
    garden.loop.submit(lambda _: (hung.set(), released.wait()))
    hung.wait()
    with monkeypatch.context() as impatient:
        impatient.setattr(held, "LAPSE_S", 0)
        during = garden.ok("GET", "/journal")
    released.set()
    garden.ok("POST", "/live/refresh")
    after = garden.ok("GET", "/journal")
    before, resumed = after["changes"][-2:]
    assert (during["gaps"][-1]["end"], during["changes"][-1]) == (during["now"], before)
    assert (after["gaps"][-1]["start"], after["gaps"][-1]["end"]) == (
        before["until"],
        resumed["time"],
    )
    assert (resumed["previous"], resumed["state"]) == ("street", "street")


def test_damage_while_running_is_a_problem_on_the_page_and_no_error(garden):
    change_to(garden, "street")
    (garden.data / "journal/journal.sqlite3").write_bytes(b"damaged" * 999)
    assert [row["state"] for row in garden.ok("GET", "/journal")["changes"]] == ["street"]
    eventually(lambda: "The journal was damaged" in " ".join(garden.status()["problems"]))
