"""A preset's FixMatch step in PyTorch, with torchvision's augmentation of Pillow images.

It is spared the ladder's noise and unit norms, which ours is not.
"""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision import transforms

from ladder.config import Config, settings_for_one_run
from ladder.datasets import named_shape


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.start = activated(inputs)
        first = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        second = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.rest = nn.Sequential(first, activated(outputs), second)
        self.shortcut = inputs != outputs and nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        h = self.start(x)
        return self.rest(h) + (self.shortcut(h) if self.shortcut else x)


def activated(channels: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.LeakyReLU(0.1, inplace=True))


def modules_for(word: str) -> list[nn.Module]:
    match word.split(":"):
        case ["convv", *numbers]:
            convolution = nn.LazyConv2d(*map(int, numbers), bias=False)
            return [convolution, nn.LazyBatchNorm2d(), nn.ReLU(inplace=True)]
        case ["wrn", "28", "2"]:
            widths = [16, *np.repeat([32, 64, 128], 4).tolist()]
            blocks = [Residual(*widths[n : n + 2], 1 + (n in (4, 8))) for n in range(12)]
            pooled = [activated(128), nn.AdaptiveAvgPool2d(1), nn.BatchNorm2d(128, affine=False)]
            return [nn.LazyConv2d(16, 3, 1, 1, bias=False), *blocks, *pooled]
    dense = nn.LazyLinear(int(word), bias=False)
    return [nn.Flatten(), dense, nn.LazyBatchNorm1d(), nn.ReLU(inplace=True)]


def stepper(preset: str, device: str) -> Callable[[int], None]:
    config = Config.of(settings_for_one_run(preset, None))
    schedule, methods, (channels, side, _) = (
        config.schedule,
        config.methods,
        named_shape(config.rows.dataset)[0],
    )
    pixels = np.random.RandomState(0).randint(256, size=(schedule.batch_size, side, side, channels))
    images = [Image.fromarray(np.uint8(each).squeeze()) for each in pixels]
    moves = [transforms.RandomCrop(side, methods.shift, padding_mode="edge")]
    moves += [transforms.RandomHorizontalFlip()] * methods.flip
    weak = transforms.Compose([*moves, transforms.PILToTensor()])
    cutout = transforms.RandomErasing(1, (0, 0.25), (1, 1), 127, inplace=True)
    strong = transforms.Compose([*moves, transforms.RandAugment(3), weak.transforms[-1], cutout])

    def batch(augment: Callable[[Image.Image], torch.Tensor], rows: int | None) -> torch.Tensor:
        x = torch.stack([augment(image) for image in images[:rows]]).to(device) / 255
        return x.contiguous(memory_format=torch.channels_last)

    modules = [each for word in config.network.encoder_layers for each in modules_for(word)]
    network = nn.Sequential(*modules[:-1]).to(device)
    network(batch(weak, 2))
    weights = network.to(memory_format=torch.channels_last).parameters()
    if schedule.optimizer == "sgd":
        optimizer = torch.optim.SGD(weights, schedule.lr, 0.9, 0, 5e-4, True, fused=True)
    else:
        optimizer = torch.optim.Adam(weights, schedule.lr, fused=True)
    y = torch.arange(schedule.labeled_batch_size, device=device) % 10

    def run(steps: int) -> None:
        for _ in range(steps):
            with torch.no_grad():
                confidence, guesses = network(batch(weak, None)).softmax(1).max(1)
            costs = F.cross_entropy(network(batch(strong, None)), guesses, reduction="none")
            cost = F.cross_entropy(network(batch(weak, len(y))), y)
            optimizer.zero_grad()
            (cost + (costs * (confidence >= 0.95)).mean()).backward()
            optimizer.step()
        if device == "cuda":
            torch.cuda.synchronize()

    return run
