"""Pictures and zips, named and packed as people have them."""

import io
import zipfile

import pytest

from nirscene.offline.images import encode_image
from nirscene.offline.synthetic import render_scene
from tests.web.running import running

LAKE, LAKE_NIR = (encode_image(band, ".jpg") for band in render_scene("lake", 1))
STREET = encode_image(render_scene("street", 1)[0], ".jpg")
LONG = "я" * 140 + ".jpg"  # 284 bytes, which Windows allows


@pytest.fixture(scope="module")
def service(synthetic_dataset, tmp_path_factory):
    with running(synthetic_dataset, tmp_path_factory.mktemp("data")) as started:
        yield started


@pytest.fixture
def site(service):
    yield service
    for name in service.states():
        service.ok("DELETE", f"/recognisers/{name}")


def zip_of(members, encoding=None):
    """With an `encoding`, the names are written in it, and not flagged as UTF-8."""
    raw = {name: name.encode(encoding) for name in members} if encoding else {}
    stand_ins = {name: str(n).rjust(len(raw[name]), "?") for n, name in enumerate(raw)}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(stand_ins.get(name, name), content)
    content = packed.getvalue()
    for name, stand_in in stand_ins.items():
        content = content.replace(stand_in.encode(), raw[name])
    return content


def send_zip(site, content):
    headers = {"Content-Type": "application/zip"}
    return site.http.post("/datasets?name=garden", content=content, headers=headers)


def send_pictures(site, pictures):
    """As the page does: the service groups the names, and each group is one request."""
    site.create(classes=["cat"], bands="rgb")
    files = [("files", picture) for picture in pictures.items()]
    for group in site.ok("POST", "/pairings", json={"names": list(pictures)}):
        url = "/recognisers/garden/classes/cat/examples"
        yield from site.ok("POST", url, files=[files[n] for n in group])["added"]


def examples(site):
    return site.recogniser()["teaching"]["examples"]


@pytest.mark.parametrize("name", ["chat noir", "chat-noir", "chat_noir", "chat Nir", "chat ir"])
def test_an_everyday_word_does_not_join_two_pictures(site, name):
    added = send_pictures(site, {"chat.jpg": LAKE, f"{name}.jpg": STREET})
    assert [pair["has_nir"] for pair in added] == [False, False]


def test_halves_of_one_scene_are_joined_by_that_word(site):
    added = send_pictures(site, {"pond.jpg": LAKE, "pond_noir.jpg": LAKE_NIR})
    assert [pair["has_nir"] for pair in added] == [True]


@pytest.mark.parametrize("name", [LONG, "a" * 280 + ".jpg", "a" * 251 + ".jpg"])
def test_a_picture_may_have_a_long_name(site, name):
    assert len(list(send_pictures(site, {name: LAKE}))) == 1
    assert send_zip(site, zip_of({f"cat/{name}": STREET})).json()["added"] == 1
    assert site.ok("POST", "/recognisers/garden/inbox", files={"files": (name, LAKE_NIR)})["added"]


@pytest.mark.parametrize(
    ("label", "pattern", "encoding"),
    [
        ("open", "photos\\{}\\1.jpg", None),
        ("open", "./{}/1.jpg", None),
        ("open", "dataset/{}/1.jpg", None),
        ("open", "backup/dataset/train/{}/1.jpg", None),
        ("fermé 门", "{}/1.jpg", "utf-8"),
        ("Küche", "{}\\1.jpg", "cp850"),
        ("dataset", "{}/1.jpg", None),
        ("dataset", "dataset/{}/1.jpg", None),
        ("dataset", "photos/{}/june/1.jpg", None),
    ],
)
def test_a_zip_gives_its_classes(site, label, pattern, encoding):
    members = {pattern.format(label): LAKE, pattern.format("shut"): STREET}
    assert send_zip(site, zip_of(members, encoding)).json()["refused"] == []
    assert examples(site) == {label: 1, "shut": 1}


def test_a_folder_without_pictures_makes_no_class(site):
    members = {"lake\\": "", "lake\\1.jpg": LAKE, "docs\\a.txt": "", "phone\\1.heic": ""}
    refused = send_zip(site, zip_of(members)).json()["refused"]
    assert [line.partition(":")[0] for line in refused] == ["docs", "phone/1.heic"]
    assert examples(site) == {"lake": 1}


def test_a_backup_is_refused_as_examples(site):
    list(send_pictures(site, {"1.jpg": LAKE}))
    answer = send_zip(site, site.http.get("/backup.zip").content)
    assert (answer.status_code, examples(site)) == (400, {"cat": 1})
    assert "is a nirscene backup" in answer.text


REFUSED = {
    "101 classes": ({f"{n}/1.jpg": LAKE for n in range(101)}, "100 classes"),
    "a state's name": ({"a/1.jpg": LAKE, "unknown/1.jpg": STREET}, "cannot be a class"),
    "a long name": ({"a/1.jpg": LAKE, f"{LONG}/1.jpg": STREET}, "too long"),
    "damaged pictures": ({"a/1.jpg": "", "b/1.jpg": ""}, "is empty"),
}


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("kind", REFUSED)
def test_a_refused_zip_leaves_nothing_behind(site, kind, is_new):
    members, cause = REFUSED[kind]
    if not is_new:
        site.create(classes=["cat"])
    assert cause in send_zip(site, zip_of(members)).text
    assert not site.states() if is_new else examples(site) == {"cat": 0}
