"""ResNet-50 in PyTorch: fetching its ImageNet weights, and exporting it to ONNX."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from transformers import ResNetModel
from transformers.utils import logging as transformers_logging

from ess_models.errors import InputError
from ess_models.images.stills import SIDE

_FILES = ("config.json", "model.safetensors")
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class Backbones(nn.Module):
    """From 8-bit RGB pixels, (stills, 224, 224, 3), to each ResNet's features, side by side."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, resnets: Sequence[nn.Module]) -> None:
        super().__init__()
        self.resnets = nn.ModuleList(resnets)
        self.register_buffer("mean", 255 * torch.tensor(_IMAGENET_MEAN).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(_IMAGENET_DEVIATION).view(3, 1, 1))
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        planes = (pixels.permute(0, 3, 1, 2).contiguous().float() - self.mean) / self.deviation
        return torch.cat([resnet(planes).pooler_output.flatten(1) for resnet in self.resnets], 1)


def load_resnet(name: str) -> ResNetModel:
    """From a folder, or by name from Hugging Face. Only safetensors is read: no pickle, no code."""
    folder = Path(name) if Path(name).is_dir() else _download(name)
    mend = f"Give --backbone a Transformers ResNet, with {' and '.join(_FILES)}."
    if lacking := [file for file in _FILES if not (folder / file).is_file()]:
        raise InputError(f"{folder} has no {lacking[0]}. {mend}")
    transformers_logging.set_verbosity(logging.ERROR)  # it would report the unused classifier
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        loaded: Any = ResNetModel.from_pretrained(
            folder, use_safetensors=True, local_files_only=True, output_loading_info=True
        )
    except Exception as error:  # of many kinds, from several libraries
        raise InputError(f"{folder} cannot be loaded ({_first_line(error)}). {mend}") from None
    resnet: ResNetModel = loaded[0].float()
    if loaded[1]["missing_keys"]:  # Transformers would leave these at random
        raise InputError(f"{folder} lacks some of a ResNet's weights. {mend}")
    return resnet


def export(backbones: Backbones) -> bytes:
    """The exporter folds each batch norm into its convolution."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it asks after torchvision
    with warnings.catch_warnings(action="ignore"):  # of deprecations within PyTorch itself
        program = torch.onnx.export(
            backbones.cpu().eval(),
            (torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8),),
            input_names=["pixels"],
            output_names=["features"],
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    graph: bytes = proto.SerializeToString()
    return graph


def _download(name: str) -> Path:
    try:
        paths = [hf_hub_download(name, file, token=False) for file in _FILES]
    except Exception as error:  # of the network, the hub or the name
        raise InputError(
            f"--backbone {name} is not a folder, and Hugging Face did not give it "
            f"({_first_line(error)}). Download {' and '.join(_FILES)}, and name their folder."
        ) from None
    return Path(paths[-1]).parent


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
