"""Get the pretrained network of `fused` as one self-contained ONNX graph."""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nirscene.pipeline.errors import InputError
from nirscene.pipeline.settings import DEFAULT_NETWORK, NetworkSettings

if TYPE_CHECKING:  # the service asks `why_unavailable`, and should not load onnx to do so
    from nirscene.pipeline.heads.network import Network

FOLDER_VARIABLE = "NIRSCENE_NETWORK_FOLDER"
_FILE = "model.safetensors"
_REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
_SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"
_IMAGENET = NetworkSettings()  # its mean and deviation are those that the default network wants


def fetch_network(settings: NetworkSettings) -> "Network":
    """The default network needs no torch. Other timm networks need the `fused` extra."""
    import numpy as np

    from nirscene.offline.export.conversion import convert_timm, read_onnx
    from nirscene.pipeline.heads.network import Network

    if settings.name.lower().endswith(".onnx"):
        graph, mean, std = read_onnx(Path(settings.name)), settings.mean, settings.std
    elif settings.name == DEFAULT_NETWORK:
        graph = _default_graph(default_weights(settings.folder), settings.side_px)
        mean, std = _IMAGENET.mean, _IMAGENET.std
    else:
        graph, mean, std = convert_timm(settings.name, settings.side_px, maps=True)
    normalise = np.column_stack([np.eye(3, 4) / 255, np.negative(mean)]) / np.array(std)[:, None]
    return Network(graph, normalise.astype(np.float32))


def credit_for(settings: NetworkSettings) -> str | None:
    """What a model that holds this network says of its makers. None for a user's own file."""
    if settings.name == DEFAULT_NETWORK:
        return (
            "Holds MobileNetV4 (Qin and others, 2024), trained by Ross Wightman for timm: "
            f"https://huggingface.co/{DEFAULT_NETWORK}. It is used under the Apache-2.0 licence, "
            "https://www.apache.org/licenses/LICENSE-2.0, and was changed: its classifier is "
            "removed, and its weights are rounded to 8 or 16 bits."
        )
    if settings.name.lower().endswith(".onnx"):
        return None
    page = f"https://huggingface.co/timm/{settings.name.removeprefix('timm/')}"
    return f"Holds a network from timm, converted to ONNX. Its makers and licence are at {page}"


def default_weights(folder: str | None = None, *, download: bool = True) -> Path:
    """The default network's weights: in the folder that the user names, or from Hugging Face.

    The revision is pinned, so once the hub's client has the file it needs no connection.
    """
    if folder := folder or os.environ.get(FOLDER_VARIABLE):
        if not (path := Path(folder).expanduser() / _FILE).is_file():
            raise InputError(
                f"{folder}: no {_FILE} here; get it from huggingface.co/{DEFAULT_NETWORK}"
            )
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(
            hf_hub_download(
                DEFAULT_NETWORK, _FILE, revision=_REVISION, local_files_only=not download
            )
        )
    except Exception as error:  # the hub's client and its HTTP library share no other base
        raise InputError(
            f"cannot download {DEFAULT_NETWORK} from Hugging Face ({type(error).__name__}). "
            f"Connect to the internet, or copy its {_FILE} into a folder and set network.folder"
        ) from None


def why_unavailable() -> str | None:
    """None if the default `fused` can be trained without a download; else a sentence for users."""
    try:
        default_weights(download=False)
    except InputError:
        return (
            "The network's weights (15 MB) are not on this device. While it has internet access, "
            "run the installer again, or nirscene fetch if you did not use the installer."
        )
    return None


def best_preset_at_hand() -> Literal["fused", "scene"]:
    """The default preset for a service, which downloads nothing by itself."""
    return "scene" if why_unavailable() else "fused"


@cache
def _default_graph(path: Path, side_px: int) -> bytes:
    from safetensors.numpy import load

    from nirscene.offline.export.mobilenet import mobilenet_graph

    return mobilenet_graph(load(checked_weights(path)), side_px)


def checked_weights(path: Path) -> bytes:
    """The content of the default network's weights file, if it is exactly the pinned one."""
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise InputError(
            f"{path}: damaged, or not the weights of {DEFAULT_NETWORK}; delete it and get it again"
        )
    return content
