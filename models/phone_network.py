#!/usr/bin/env python3
"""Trains the phone network on `viv train --export-phones`, for engine/phone_network.c."""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import torch
from layers import BANDS, LOG_SCALE, Delay, Layer, add_noise, mask, pack
from torch import Tensor, nn
from torch.nn import functional

HEADS = (118, 40, 40)  # the state, and the phones before and after it
STEM, HOP = 6, 2  # the first layer reads six frames and moves by two
DILATIONS = (1, 2, 3, 1)
WIDTH, OUTPUTS = 160, 224  # multiples of the dense kernel's 32
BATCH, CROP = 32, 164


def warp(bands: Tensor) -> Tensor:
    """Moves the formants a little, and tilts the spectrum as a badly measured mean would."""
    count = len(bands)
    shift = functional.interpolate(0.6 * torch.randn(count, 1, 4), BANDS, mode="linear")
    source = (torch.arange(BANDS) + shift).clamp(0, BANDS - 1)
    weights = (1 - (source - torch.arange(BANDS)[:, None]).abs()).clamp(min=0)
    tilt = functional.interpolate(0.35 * torch.randn(count, 1, 6), BANDS, mode="linear")
    return bands @ weights + tilt + 0.3 * torch.randn(count, 1, 1)


def batch(records: np.ndarray, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Random crops at random tempos, and the labels of the frame amid each row of the stem."""
    first = random.integers(len(records) - 2 * CROP, size=(BATCH, 1))
    steps = np.arange(CROP) * random.uniform(0.85, 1.2, (BATCH, 1))
    crops = torch.from_numpy(records[first + steps.astype(int)])
    bands = crops[..., :BANDS].float() / LOG_SCALE
    bands[::2] = add_noise(bands[::2])
    labels = crops[:, STEM // 2 : CROP - STEM // 2 + 1 : HOP, BANDS:]
    bands = warp(bands) * torch.empty(len(bands), 1, 1).uniform_(0.85, 1.15)
    return mask(bands), labels.flatten(0, 1).long()


class PhoneNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = Layer(STEM * BANDS, WIDTH)
        self.blocks = nn.Sequential(*(Delay(WIDTH, step) for step in DILATIONS))
        self.output = Layer(WIDTH, OUTPUTS)
        torch.nn.init.constant_(self.output.norm.weight, 2)

    def forward(self, bands: Tensor) -> list[Tensor]:
        x = self.stem(bands.unfold(1, STEM, HOP).transpose(2, 3).flatten(2)).relu()
        logits = self.output(self.blocks(x)).flatten(0, 1).float()
        return list(logits[:, : sum(HEADS)].split(HEADS, 1))

    def save(self, path: Path, log_priors: Tensor) -> None:
        layers = b"".join(pack(*layer.folded()) for layer in (self.stem, *self.blocks, self.output))
        path.write_bytes(b"vivp" + layers + log_priors.numpy().astype("<f4").tobytes())


def train(records: np.ndarray, steps: int, seed: int, start: Path | None, out: Path) -> None:
    counts = [np.bincount(records[::7, BANDS + i], minlength=n) + 1 for i, n in enumerate(HEADS)]
    log_priors = torch.cat([torch.from_numpy(count / count.sum()).log() for count in counts])
    network, random = PhoneNetwork(), np.random.default_rng(seed)
    if start:
        network.load_state_dict(torch.load(start, weights_only=True))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    started, average = time.time(), 0.0
    for step in range(1, steps + 1):
        rate = min(step / 100, 1 + math.cos(math.pi * step / steps), 1.5)
        optimiser.param_groups[0]["lr"] = 2.5e-3 * rate
        bands, labels = batch(records, random)
        with torch.autocast("cpu", torch.bfloat16):
            heads = network(bands)
        state, before, after = map(functional.cross_entropy, heads, labels.T)
        optimiser.zero_grad()
        (state + 0.5 * (before + after)).backward()
        optimiser.step()
        average += 0.01 * (state.item() - average)
        if step % 500 == 0 or step == steps:
            print(f"step {step}: loss {average:.2f}, {time.time() - started:.0f} s", flush=True)
            network.save(out, log_priors)
            torch.save(network.state_dict(), out.with_suffix(".pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=20000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--start", type=Path, help="the .pt file of an earlier run")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    records = np.fromfile(args.examples, np.int16).reshape(-1, BANDS + len(HEADS))
    train(records, args.steps, args.seed, args.start, args.out)


if __name__ == "__main__":
    main()
