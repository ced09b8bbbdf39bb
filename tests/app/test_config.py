"""Settings files as people type them."""

import pytest

from nirscene import SettingsError
from nirscene.api import settings_from
from nirscene.config import read_yaml

CLEAN = "seed: 10\nroi:\n  left: 0.25\n  bottom: 0.5\ncolour:\n  constancy: true\nbit_depth:\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "garden.yaml"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("  ", "\t").encode(),
        CLEAN.replace(" ", "\xa0").encode(),
        f"{CLEAN}dense:\n  # levels: 2\n".encode(),
        CLEAN.replace(": ", ":\t").replace("\n", "\t# a note\n").encode(),
        CLEAN.replace("true", "Yes").replace("10", "010").replace("0.5", "'.5'").encode(),
        f"---\n# Küche\n\n{CLEAN}\n\n".encode(),
    ],
)
def test_every_way_of_typing_gives_the_same_settings(path, content):
    path.write_bytes(content)
    expected = {"seed": 10, "roi": {"left": 0.25, "bottom": 0.5}, "colour": {"constancy": True}}
    assert settings_from(None, path) == settings_from(None, expected)


def test_names_that_yaml_would_convert_stay_text(path):
    path.write_text("on: [no, 1, 007, 1:30]")
    assert read_yaml(path) == {"on": ["no", "1", "007", "1:30"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "colour:\n  constansy: true",
            r"unknown key 'colour.constansy' \(did you mean 'constancy'",
        ),
        ("seed: 1\nseed: 2", "line 2: 'seed' is set twice"),
        ("roi: [0, 0, 1, 1]", "roi: give left, top, right and bottom"),
        ("roi: {left: 120}", "roi.left: .*less than or equal to 1"),
        ("roi: {left: 0.6, right: 0.5}", "left must be less than right"),
        ("roi: {left: nan}", "roi.left"),
        ("roi:\n\tleft: 0.1\n  top: 0.1", "line 3.*tabs and spaces"),
        ("seed: [", "line 1"),
        ("just words", "key: value"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
        ("#" * 300_000, "at most"),
    ],
    ids=lambda value: value[:25],
)
def test_faults_are_named_with_their_file(path, text, message):
    path.write_text(text)
    with pytest.raises(SettingsError, match=f"garden.yaml.*{message}"):
        settings_from(None, path)


def test_spaces_inside_quotes_are_left_as_typed(path):
    path.write_text("one:\t'a,\xa0b\t#c'\t# a note\ntwo:\xa0\"d:\te\"\n")
    assert read_yaml(path) == {"one": "a,\xa0b\t#c", "two": "d:\te"}
