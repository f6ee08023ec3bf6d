"""What the voice network and the phone network share, as engine/layer.c runs it."""

import struct

import torch
from torch import Tensor, nn
from torch.nn import functional

BANDS, LOG_SCALE = 40, 256


def add_noise(bands: Tensor) -> Tensor:
    """More noise than the exported lines hold, so that no crop is seen twice."""
    count, length, _ = bands.shape
    power = bands.exp()
    shape = functional.interpolate(torch.randn(count, 1, 5), BANDS, mode="linear")
    below = torch.empty(count, 1, 1).uniform_(3, 12)
    floor = power.mean(1, keepdim=True).log()
    floor = (0.4 * floor + 0.6 * floor.mean(2, keepdim=True) + shape - below).exp()
    return (power + floor * (0.3 + 1.4 * torch.rand(count, length, BANDS))).log()


def mask(bands: Tensor) -> Tensor:
    """Blanks a few frames and a few centred bands."""
    count, length, _ = bands.shape
    for axis, size, widest in ((1, length, 12), (2, BANDS, 5)):
        offset = torch.arange(size) - torch.randint(size, (count, 1))
        kept = (offset < 0) | (offset >= torch.randint(-widest, widest + 1, (count, 1)))
        bands *= kept.unsqueeze(3 - axis)
    return bands


def fold(weights: Tensor, norm: nn.BatchNorm1d | nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """Weights, input by input, and a bias that do the batch norm's work too."""
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return (weights.T * gain).detach(), (norm.bias - gain * norm.running_mean).detach()


def pack(weights: Tensor, bias: Tensor) -> bytes:
    step = weights.abs().amax(0) / 127  # each output's weights are bytes times its own step
    floats = torch.cat([bias, step]).numpy().astype("<f4")
    codes = (weights / step).round().to(torch.int8).numpy()
    return struct.pack("<2I", *weights.shape) + floats.tobytes() + codes.tobytes()


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(x.flatten(0, -2))).unflatten(0, x.shape[:-1])

    def folded(self) -> tuple[Tensor, Tensor]:
        return fold(self.linear.weight, self.norm)


class Delay(Layer):
    """Adds to each row what it makes of that row and those `step` before and after it."""

    def __init__(self, width: int, step: int) -> None:
        super().__init__(3 * width, width)
        self.step = step

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, self.step, self.step))
        spliced = torch.cat([padded[:, : -2 * self.step], x, padded[:, 2 * self.step :]], 2)
        return x + super().forward(spliced).relu()
