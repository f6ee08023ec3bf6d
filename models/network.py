#!/usr/bin/env python3
"""Trains the voice network on the examples from `viv train --export`, for engine/network.c."""

import argparse
import math
import struct
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

BANDS, LOG_SCALE = 40, 256
STEM, HOP = 6, 2  # the first layer reads six frames and moves by two
WIDTH, POOLED, EMBEDDING = 192, 384, 128
DILATIONS = (1, 2, 3, 1)
BATCH = 96


class Examples:
    """Random crops of speech, with each voice drawn in proportion to its exported frames."""

    def __init__(self, path: Path, seed: int) -> None:
        self.data = np.memmap(path, np.int16, "r").view(np.ndarray)
        self.random = np.random.default_rng(seed)
        records, at = [], 0
        while at < len(self.data):
            voice, frames = map(int, self.data[at : at + 4].view(np.uint32))
            if frames >= 30:
                records.append((voice, at + 4, frames))
            at += 4 + frames * BANDS
        self.voice, self.start, self.frames = np.array(sorted(records)).T
        self.voices = int(self.voice.max()) + 1
        self.cumulative = np.cumsum(self.frames)

    def batch(self, length: int) -> tuple[Tensor, Tensor]:
        random = self.random
        picks = np.searchsorted(self.cumulative, random.integers(self.cumulative[-1], size=BATCH))
        frames = self.frames[picks, None]
        first = random.integers(np.where(frames > length, frames - length + 1, frames))
        offsets = self.start[picks, None] + (first + np.arange(length)) % frames * BANDS
        windows = np.lib.stride_tricks.sliding_window_view(self.data, BANDS)
        bands = torch.from_numpy(windows[offsets]).float() / LOG_SCALE
        bands = add_noise(bands)
        return mask(bands - bands.mean(1, keepdim=True)), torch.from_numpy(self.voice[picks])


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


class Layer(nn.Module):
    """A convolution over time, written as a matrix product; batch norm folds into it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(x.flatten(0, -2))).unflatten(0, x.shape[:-1])

    def folded(self) -> bytes:
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        bias = self.norm.bias - gain * self.norm.running_mean
        weights = (self.linear.weight.T * gain).detach()
        step = weights.abs().amax(0) / 127  # each output's weights are bytes times its own step
        floats = torch.cat([bias.detach(), step]).numpy().astype("<f4")
        codes = (weights / step).round().to(torch.int8).numpy()
        return struct.pack("<2I", *weights.shape) + floats.tobytes() + codes.tobytes()


class Trunk(nn.Module):
    """The time-delay layers of engine/trunk.c."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = Layer(STEM * BANDS, width)
        self.blocks = nn.ModuleList(Layer(3 * width, width) for _ in DILATIONS)

    def frames(self, bands: Tensor) -> Tensor:
        x = self.stem(bands.unfold(1, STEM, HOP).transpose(2, 3).flatten(2)).relu()
        for block, step in zip(self.blocks, DILATIONS):
            padded = functional.pad(x, (0, 0, step, step))
            x = x + block(torch.cat([padded[:, : -2 * step], x, padded[:, 2 * step :]], 2)).relu()
        return x


class Network(Trunk):
    def __init__(self) -> None:
        super().__init__(WIDTH)
        self.expand = Layer(WIDTH, POOLED)
        self.embed = Layer(2 * POOLED, EMBEDDING)

    def forward(self, bands: Tensor) -> Tensor:
        x = self.expand(self.frames(bands)).relu()
        mean = x.mean(1).float()
        deviation = ((x * x).mean(1).float() - mean * mean).clamp(min=1e-4).sqrt()
        return self.embed(torch.cat([mean, deviation], 1))

    def save(self, path: Path) -> None:
        layers = [self.stem, *self.blocks, self.expand, self.embed]
        path.write_bytes(b"vivn" + b"".join(layer.folded() for layer in layers))


def margin_loss(embeddings: Tensor, centres: Tensor, voices: Tensor, margin: float) -> Tensor:
    """Additive-margin softmax over the cosines to every voice's centre."""
    cosines = (functional.normalize(embeddings) @ functional.normalize(centres).T).float()
    cosines[torch.arange(len(voices)), voices] -= margin
    return functional.cross_entropy(30 * cosines, voices)


def train(examples: Examples, steps: int, out: Path) -> None:
    network = Network()
    centres = nn.Parameter(0.1 * torch.randn(examples.voices, EMBEDDING))
    optimiser = torch.optim.AdamW([*network.parameters(), centres], weight_decay=0.05, fused=True)
    started, average = time.time(), 0.0
    for step in range(1, steps + 1):
        done = step / steps
        optimiser.param_groups[0]["lr"] = 2e-3 * min(step / 300, 1 + math.cos(math.pi * done), 1.5)
        bands, voices = examples.batch((100, 140, 200)[step % 3])
        with torch.autocast("cpu", torch.bfloat16):
            loss = margin_loss(network(bands), centres, voices, min(0.2, done))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        average += 0.02 * (loss.item() - average)
        if step % 500 == 0 or step == steps:
            print(f"step {step}: loss {average:.2f}, {time.time() - started:.0f} s", flush=True)
            network.save(out)
            torch.save(network.state_dict(), out.with_suffix(".pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=15000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    train(Examples(args.examples, args.seed), args.steps, args.out)


if __name__ == "__main__":
    main()
