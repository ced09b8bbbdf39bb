import sys

import numpy as np
import pytest

import nirscene
from nirscene.offline.export.builder import GraphBuilder
from nirscene.offline.synthetic import render_scene, write_dataset
from nirscene.pipeline.heads.network import NetworkEncoder


@pytest.fixture
def root(tmp_path):
    return write_dataset(tmp_path / "scenes", range(4), ["forest", "lake", "street"])


@pytest.fixture
def local_network(tmp_path):
    """Random filters, with a feature map for output."""
    graph, rng = GraphBuilder(), np.random.default_rng(0)
    picture = graph.input("picture", 1, 3, "height", "width")
    filtered = graph.add("Conv", picture, rng.normal(size=(16, 3, 4, 4)), strides=[4, 4])
    (path := tmp_path / "filters.onnx").write_bytes(graph.finish(map=graph.add("Relu", filtered)))
    return path


@pytest.mark.parametrize("cascade", [True, False])
def test_a_local_network_is_embedded_and_asked_only_when_needed(
    root, local_network, monkeypatch, cascade
):
    config = {"network": {"name": str(local_network), "side_px": 64, "cascade": cascade}}
    content = nirscene.train(
        write_dataset(root, range(20), ["lake", "street"]), "fused", config=config
    ).to_bytes()
    local_network.unlink()
    model, asked, encode = nirscene.Model.from_bytes(content), [], NetworkEncoder.feature_maps
    monkeypatch.setattr(NetworkEncoder, "feature_maps", lambda *a: asked.append(1) or encode(*a))
    names = ["lake", "street"] * 3
    assert [model.classify(*render_scene(n, 50 + i)).label for i, n in enumerate(names)] == names
    assert (len(asked) < len(names)) == cascade


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), (b"\xff text", "not a usable")]
)
def test_a_bad_network_file_is_named(root, tmp_path, content, cause):
    path = tmp_path / "net.onnx"
    if content:
        path.write_bytes(content)
    with pytest.raises(nirscene.InputError, match=f"net.onnx: {cause}"):
        nirscene.train(root, "fused", config={"network": {"name": str(path)}})


def test_a_plain_install_is_told_about_the_extra(root, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    with pytest.raises(nirscene.NirsceneError, match="'fused' extra"):
        nirscene.train(root, "fused", config={"network": {"name": "timm/anything"}})


@pytest.mark.workstation
def test_the_default_network_downloads_converts_and_recognises(root):
    pytest.importorskip("timm", reason="the fused extra is not installed")
    model = nirscene.train(root, "fused", config={"network": {"cascade": False}})
    assert [model.classify(*render_scene(n, 50)).label for n in model.classes] == list(
        model.classes
    )
    assert sys.prefix.encode() not in model.weights.graph("network")
    assert b"network.py" not in model.weights.graph("network")
