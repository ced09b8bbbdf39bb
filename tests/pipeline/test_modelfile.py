"""A model file is untrusted, and what one release wrote every later one must read."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nirscene
from nirscene import Model, ModelError
from nirscene.offline.synthetic import render_scene
from nirscene.pipeline import modelfile

RELEASED = Path(__file__).parents[1] / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())
PAIR = render_scene("lake", 50)


@pytest.fixture(scope="module")
def members(synthetic_model_path):
    with zipfile.ZipFile(synthetic_model_path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def with_manifest(members, **changes):
    manifest = json.loads(members["manifest.json"]) | changes
    return zipped(members | {"manifest.json": json.dumps(manifest)})


def with_encoder(members, edit):
    graph = onnx.load_from_string(members["graphs/encoder.onnx"])
    edit(graph.graph)
    return zipped(members | {"graphs/encoder.onnx": graph.SerializeToString()})


def test_a_model_survives_saving_byte_for_byte(synthetic_model, synthetic_model_path):
    assert synthetic_model.to_bytes() == synthetic_model_path.read_bytes()


@pytest.mark.parametrize("name", ANSWERS)
def test_released_models_still_give_their_recorded_answers(name):
    model = nirscene.load(RELEASED / name)
    for stem, recorded in ANSWERS[name].items():
        result = model.classify(*nirscene.read_pair(RELEASED / f"{stem}_rgb.png"))
        assert result.label == recorded["label"] == stem
        # Logarithms notice a drift in the features long before a label would change.
        now, then = (
            np.log(np.add(list(s.values()), 0.002)) for s in (result.scores, recorded["scores"])
        )
        np.testing.assert_allclose(now, then, atol=0.25)


def test_models_with_the_same_network_hold_one_copy_of_its_bytes():
    first, second = (nirscene.load(RELEASED / "fused-format1.nirscene") for _ in range(2))
    assert second.weights.graphs["network"] is first.weights.graphs["network"]
    assert second.to_bytes() == first.to_bytes()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 not really", zipped({"other.txt": "hello"})])
def test_other_files_are_named_as_not_models(tmp_path, content):
    (path := tmp_path / "garden.nirscene").write_bytes(content)
    with pytest.raises(ModelError, match=r"garden\.nirscene: damaged, or not a nirscene model"):
        nirscene.load(path)


def test_a_newer_format_asks_for_an_upgrade(members):
    with pytest.raises(ModelError, match=r"format 4.*upgrade nirscene"):
        Model.from_bytes(with_manifest(members, format_version=4, hologram=True))


def test_classes_that_do_not_match_the_graphs_are_refused_on_load(members):
    with pytest.raises(ModelError, match="one probability for each"):
        Model.from_bytes(with_manifest(members, classes=["a", "b"]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("colour", npy(np.array([{"pickled": True}])), "an array holds object"),
        ("colour", npy(np.full((4, 5), np.nan)), "not finite"),
        ("colour", npy(np.ones((9, 5))), "9 bands"),
        (
            "colour",
            npy(np.ones((4, 5))).replace(b"(4, 5), }" + b" " * 9, b"(4, 5000000000), }"),
            "damaged",
        ),
        ("tree_cue", npy(np.full(63, 999, np.uint16)), "does not match"),
        ("tree_leaf_bits", npy(np.ones(7)), "tree_cue"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_hostile_arrays_are_refused(members, name, content, cause):
    with pytest.raises(ModelError, match=cause):
        Model.from_bytes(zipped(members | {f"arrays/{name}.npy": content}))


def test_coefficients_with_a_third_axis_are_refused(members):
    name = "arrays/classifier.descriptors_block.coefficients.npy"
    deeper = npy(np.load(io.BytesIO(members[name]))[..., None])
    with pytest.raises(ModelError, match="coefficients"):
        Model.from_bytes(zipped(members | {name: deeper}))


def test_an_encoder_without_its_reduced_descriptors_is_refused(members):
    with pytest.raises(ModelError, match="wrong outputs"):
        Model.from_bytes(with_encoder(members, lambda graph: graph.output.pop()))


def test_a_graph_cannot_read_another_file(members, tmp_path, monkeypatch):
    def point_outside(graph):
        tensor = graph.initializer[0]
        (tmp_path / "secret").write_bytes(tensor.raw_data)
        onnx.external_data_helper.set_external_data(tensor, "secret")
        tensor.ClearField("raw_data")

    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="refers to another file"):
        Model.from_bytes(with_encoder(members, point_outside))


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (onnx.helper.make_node("Loop", [], ["x"], body=onnx.GraphProto(name="body")), "loops"),
        (onnx.helper.make_node("EPContext", [], ["x"], domain="com.microsoft"), "outside the ONNX"),
    ],
)
def test_a_graph_holds_plain_arithmetic_only(members, node, cause):
    with pytest.raises(ModelError, match=cause):
        Model.from_bytes(with_encoder(members, lambda graph: graph.node.append(node)))


def test_an_archive_past_the_limit_is_refused_before_unpacking(members, monkeypatch):
    monkeypatch.setattr(modelfile, "MAX_UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("unpacked a member"))
    with pytest.raises(ModelError, match="limit of 1 MB"):
        Model.from_bytes(BOMB)


BOMB = zipped({"manifest.json": "{}", "graphs/a.onnx": bytes(2 << 20)})


def damaged(content, data):
    """Headers are where the parsing happens, so half of the damage lands at either end."""
    edited, last = bytearray(content), len(content) - 1
    places = (
        st.integers(0, last)
        | st.integers(0, min(last, 200))
        | st.integers(max(0, last - 700), last)
    )
    for place in data.draw(st.lists(places, min_size=1, max_size=4)):
        edited[place] = data.draw(st.integers(0, 255))
    return bytes(edited[: data.draw(st.sampled_from([None, None, None, last // 2]))])


@settings(max_examples=250)
@given(st.data())
def test_a_damaged_model_is_refused_or_still_works(members, data):
    if data.draw(st.booleans()):
        content = damaged(zipped(members), data)
    else:  # past the checksums, as a careless tool might leave it
        name = data.draw(st.sampled_from(sorted(members)))
        content = zipped(members | {name: damaged(members[name], data)})
    with suppress(nirscene.NirsceneError):
        assert sum(Model.from_bytes(content).classify(*PAIR).scores.values()) == pytest.approx(1)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_an_interrupted_save_leaves_the_previous_model(
    synthetic_model, tmp_path, monkeypatch, failure
):
    def fail(descriptor):
        raise failure

    (path := tmp_path / "garden.nirscene").write_bytes(b"previous")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(type(failure)):
        synthetic_model.save(path)
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"previous")]
