import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

import nirscene
from nirscene.offline.export.builder import GraphBuilder
from nirscene.offline.export.mobilenet import mobilenet_graph
from nirscene.offline.export.network import default_weights, why_unavailable
from nirscene.offline.synthetic import render_scene, write_dataset
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.heads.network import NetworkRunner
from nirscene.pipeline.settings import DEFAULT_NETWORK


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


def test_a_model_credits_the_makers_of_its_network(cli, synthetic_model_path):
    shown = cli("inspect", synthetic_model_path).out
    assert "MobileNetV4" in shown and "Ross Wightman" in shown and "Apache-2.0" in shown


def test_a_local_network_is_embedded(root, local_network):
    network = {"name": str(local_network), "side_px": 64}
    config = {"network": network}
    content = nirscene.train(
        write_dataset(root, range(8), ["lake", "street"]), config=config
    ).to_bytes()
    local_network.unlink()
    model, names = nirscene.Model.from_bytes(content), ["lake", "street"] * 3
    assert [model.classify(*render_scene(n, 50 + i)).label for i, n in enumerate(names)] == names
    assert model.manifest.credit is None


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


@pytest.fixture(scope="module")
def default_model(tmp_path_factory):
    """Trained as in a plain install: an import of torch or timm would fail."""
    root = write_dataset(tmp_path_factory.mktemp("scenes"), range(3), ["forest", "lake", "street"])
    with pytest.MonkeyPatch.context() as patch:
        for name in ("torch", "timm"):
            patch.setitem(sys.modules, name, None)
        return nirscene.train(root)


def test_the_default_network_needs_no_extra_and_makes_a_small_model(default_model):
    names = list(default_model.classes)
    assert [default_model.classify(*render_scene(name, 50)).label for name in names] == names
    assert default_model.settings.preset == "fused"
    assert len(default_model.to_bytes()) < 3.2e6
    assert why_unavailable() is None


def test_the_network_sees_nir_when_the_visible_band_is_dark(default_model, monkeypatch):
    shown, feature_maps = [], NetworkRunner.feature_maps
    monkeypatch.setattr(
        NetworkRunner, "feature_maps", lambda *a: shown.append(a[1].rgb) or feature_maps(*a)
    )
    rgb, nir = render_scene("lake", 50)
    explanation = default_model.explain(np.zeros_like(rgb), nir)
    assert explanation.result.label == "lake"
    np.testing.assert_array_equal(shown[0][..., 1], explanation.view.nir)
    assert explanation.evidence.mean() > 0


def test_models_that_hold_one_network_load_it_once(default_model, monkeypatch):
    loaded, load = [], Graph.__init__
    monkeypatch.setattr(Graph, "__init__", lambda *a: loaded.append(a[1]) or load(*a))
    nirscene.Model.from_bytes(default_model.to_bytes())
    assert not loaded


def test_weights_come_from_a_folder_if_they_are_the_pinned_ones(root, tmp_path):
    config = {"network": {"folder": str(tmp_path)}}
    with pytest.raises(nirscene.InputError, match=r"no model\.safetensors here"):
        nirscene.train(root, "fused", config=config)
    content = default_weights().read_bytes()
    (tmp_path / "model.safetensors").write_bytes(content[:-4] + bytes(4))
    with pytest.raises(nirscene.InputError, match="damaged, or not the weights"):
        nirscene.train(root, "fused", config=config)
    (tmp_path / "model.safetensors").write_bytes(content)
    model = nirscene.train(root, "fused", config=config)
    assert model.classify(*render_scene("lake", 50)).label == "lake"
    assert str(tmp_path) not in model.manifest.model_dump_json()


def test_without_the_weights_or_a_connection_the_cause_is_named(tmp_path):
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "nirscene", "fetch"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 1
    assert "cannot download timm/mobilenetv4" in finished.stderr
    assert "Traceback" not in finished.stderr


def test_without_the_network_train_uses_scene_and_says_so(root, tmp_path, cli, monkeypatch):
    monkeypatch.setenv("NIRSCENE_NETWORK_FOLDER", str(tmp_path))
    finished = cli("train", root, "-o", tmp_path / "m.nirscene")
    assert finished.status == 0
    assert "Using the scene preset, as fused's network cannot be had" in finished.out
    assert nirscene.load(tmp_path / "m.nirscene").settings.preset == "scene"
    assert cli("train", root, "-o", tmp_path / "m.nirscene", "--preset", "fused").status == 1


@pytest.mark.workstation
def test_the_built_graph_gives_what_timm_gives(real_pairs, monkeypatch):
    timm = pytest.importorskip("timm", reason="the fused extra is not installed")
    import torch
    from safetensors.numpy import load_file

    picture = (cv2.resize(real_pairs[0][0], (192, 192)) / 255 - 0.45) / 0.225
    picture = picture.transpose(2, 0, 1)[None].astype(np.float32)
    reference = timm.create_model(f"hf-hub:{DEFAULT_NETWORK}", pretrained=True).eval()
    with torch.no_grad():
        wanted = reference.forward_intermediates(torch.tensor(picture))[1][-2:]

    def errors():
        graph = Graph(mobilenet_graph(load_file(default_weights()), 192))
        found = zip(graph.run({"picture": picture}).values(), wanted, strict=True)
        return [np.linalg.norm(a.ravel() - b.numpy().ravel()) / b.norm().item() for a, b in found]

    assert max(errors()) < 0.2  # what storing the weights in 8 bits costs
    for rounding in ("quantised", "half"):
        monkeypatch.setattr(GraphBuilder, rounding, lambda _, values: values)
    assert max(errors()) < 1e-4


@pytest.mark.workstation
def test_another_timm_network_is_converted_without_this_machines_paths(root):
    pytest.importorskip("timm", reason="the fused extra is not installed")
    network = {"name": "timm/mobilenetv3_small_100.lamb_in1k", "side_px": 96}
    model = nirscene.train(root, "fused", config={"network": network})
    names = list(model.classes)
    assert [model.classify(*render_scene(name, 50)).label for name in names] == names
    assert sys.prefix.encode() not in model.weights.graph("network")
    assert b"conversion.py" not in model.weights.graph("network")
