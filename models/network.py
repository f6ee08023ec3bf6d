#!/usr/bin/env python3
"""Trains the voice network on the examples from `viv train --export`, for engine/network.c."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from layers import BANDS, LOG_SCALE, Delay, Layer, add_noise, fold, mask, pack
from torch import Tensor, nn
from torch.nn import functional

FINE, COARSE, WIDTH, POOLED, EMBEDDING = 32, 64, 256, 512, 128
BATCH, CROPS = 96, (100, 140, 200)  # frames
TEACHER_SIZE, TEACHER_WEIGHT = 96, 8.0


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
        self.cumulative = np.cumsum(self.frames)

    def batch(self, length: int) -> tuple[Tensor, Tensor]:
        random = self.random
        picks = np.searchsorted(self.cumulative, random.integers(self.cumulative[-1], size=BATCH))
        frames = self.frames[picks, None]
        steps = (np.arange(length) * random.uniform(0.87, 1.15, (BATCH, 1))).astype(int)
        first = random.integers(np.where(frames > steps[:, -1:], frames - steps[:, -1:], frames))
        offsets = self.start[picks, None] + (first + steps) % frames * BANDS
        windows = np.lib.stride_tricks.sliding_window_view(self.data, BANDS)
        bands = torch.from_numpy(windows[offsets]).float() / LOG_SCALE
        bands[::4] = reverberate(bands[::4])
        bands = add_noise(bands)
        return mask(bands - bands.mean(1, keepdim=True)), torch.from_numpy(self.voice[picks])


def reverberate(bands: Tensor) -> Tensor:
    """Adds a room's decaying tail, so that the room isn't taken for part of the voice."""
    count, length, _ = bands.shape
    lag = torch.arange(length)[:, None] - torch.arange(length)
    decay = torch.empty(count, 1, 1).uniform_(0.2, 0.8)  # nats a frame
    tail = (-decay * lag.clamp(0, 40)).exp() * (lag > 1) * decay * torch.rand(count, 1, 1) ** 2
    power = bands.exp()
    return (power + tail @ power * (0.3 + 1.4 * torch.rand_like(power))).log()


class Convolution(nn.Module):
    """Over time and bands. One that keeps its input's shape adds to it."""

    def __init__(
        self, inputs: int, outputs: int, stride: int = 1, size: tuple[int, int] = (3, 3)
    ) -> None:
        super().__init__()
        padding = ((size[0] - 1) // 2, (size[1] - 1) // 2)
        self.convolve = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        change = self.norm(self.convolve(x))
        return (change + x if change.shape == x.shape else change).relu_()

    def folded(self) -> tuple[Tensor, Tensor]:
        return fold(self.convolve.weight.permute(0, 2, 3, 1).flatten(1), self.norm)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.plane = nn.Sequential(
            Convolution(1, FINE, 2, (6, 8)),
            Convolution(FINE, FINE),
            Convolution(FINE, COARSE, 2),
            Convolution(COARSE, COARSE),
            Convolution(COARSE, COARSE),
        ).to(memory_format=torch.channels_last)
        self.join = Layer(BANDS // 4 * COARSE, WIDTH)
        self.delays = nn.Sequential(Delay(WIDTH, 1), Delay(WIDTH, 2))
        self.expand = Layer(WIDTH, POOLED)
        self.embed = Layer(2 * POOLED, EMBEDDING)

    def forward(self, bands: Tensor) -> Tensor:
        x = self.plane(bands[:, None]).permute(0, 2, 3, 1).flatten(2)
        x = self.expand(self.delays(self.join(x).relu())).relu()
        mean = x.mean(1).float()
        deviation = ((x * x).mean(1).float() - mean * mean).clamp(min=1e-4).sqrt()
        return self.embed(torch.cat([mean, deviation], 1))

    def save(self, path: Path) -> None:
        layers = [*self.plane, self.join, *self.delays, self.expand, self.embed]
        path.write_bytes(b"vivn" + b"".join(pack(*layer.folded()) for layer in layers))


class Losses(nn.Module):
    """Additive-margin softmax over every voice, and the distance to the teacher's view of it."""

    def __init__(self, teacher: Tensor) -> None:
        super().__init__()
        centred = teacher - teacher.mean(0)
        _, spreads, axes = torch.linalg.svd(centred, full_matrices=False)
        evened = centred @ axes[:TEACHER_SIZE].T / spreads[:TEACHER_SIZE].sqrt()
        self.targets = functional.normalize(evened)
        self.centres = nn.Parameter(0.1 * torch.randn(len(teacher), EMBEDDING))
        self.mimic = nn.Linear(EMBEDDING, TEACHER_SIZE, bias=False)

    def forward(self, embeddings: Tensor, voices: Tensor, margin: float) -> Tensor:
        cosines = (functional.normalize(embeddings) @ functional.normalize(self.centres).T).float()
        cosines[torch.arange(len(voices)), voices] -= margin
        likeness = functional.cosine_similarity(self.mimic(embeddings), self.targets[voices])
        return (
            functional.cross_entropy(30 * cosines, voices) + TEACHER_WEIGHT * (1 - likeness).mean()
        )


@torch.no_grad()
def step_orthogonally(weights: Tensor, momentum: Tensor, rate: float) -> None:
    """Muon's step (Jordan and others, 2024), which here learns several times faster than Adam's."""
    x = weights.grad.lerp(momentum.lerp_(weights.grad, 0.1), 0.9).flatten(1).bfloat16()
    tall = len(x) > x.shape[1]
    x = (x.T if tall else x) / (x.norm() + 1e-7)
    for _ in range(4):  # Newton-Schulz rounds bring every singular value near 1
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    direction = (x.T if tall else x).reshape(weights.shape)
    weights.mul_(1 - 0.1 * rate).add_(direction, alpha=-0.2 * rate * max(x.shape) ** 0.5)


def train(network: Network, examples: Examples, losses: Losses, steps: int, out: Path) -> None:
    momenta = {w: torch.zeros_like(w) for w in network.parameters() if w.ndim > 1}
    others = [w for w in network.parameters() if w.ndim == 1] + [losses.mimic.weight]
    # A voice's centre is in few batches, so it must move further in each.
    groups = [{"params": others}, {"params": [losses.centres], "betas": (0.0, 0.999)}]
    adam = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    started, average = time.time(), 0.0
    for step in range(1, steps + 1):
        rate = 3e-3 * min(step / 50, 1, 1.5 * (1 - step / steps))
        adam.param_groups[0]["lr"], adam.param_groups[1]["lr"] = rate, 10 * rate
        bands, voices = examples.batch(CROPS[step % len(CROPS)])
        with torch.autocast("cpu", torch.bfloat16):
            loss = losses(network(bands), voices, min(0.2, step / steps))
        network.zero_grad()
        losses.zero_grad()
        loss.backward()
        adam.step()
        for weights, momentum in momenta.items():
            step_orthogonally(weights, momentum, rate)
        average += 0.02 * (loss.item() - average)
        if step % 500 == 0 or step == steps:
            print(f"step {step}: loss {average:.2f}, {time.time() - started:.0f} s", flush=True)
            network.save(out)
            torch.save(network.state_dict(), out.with_suffix(".pt"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("teacher", type=Path, help="from models/teacher.py")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=16000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    examples, losses = Examples(args.examples, args.seed), Losses(torch.load(args.teacher))
    train(Network(), examples, losses, args.steps, args.out)


if __name__ == "__main__":
    main()
