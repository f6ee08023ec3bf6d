#!/usr/bin/env python3
"""Embeds each training voice with Resemblyzer's encoder, for models/network.py to learn from.

The teacher hears the recordings at their full bandwidth, where it is far better than on a line.
"""

import argparse
import csv
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch import Tensor, nn
from torch.nn import functional

SPEEDS = (0.84, 0.92, 1, 1.08, 1.17)  # as in cli/train_export.c: each makes a voice of its own
BANDS, BINS, WINDOW_S, HOP_S = 40, 201, 0.025, 0.01
UNITS, FRAMES = 256, 160  # the encoder was trained on stretches of 1.6 s
MOST_STRETCHES = 6


def mel_filters() -> Tensor:
    """Slaney's triangles of equal area, up to 8 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, BANDS + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.arange(BINS) / WINDOW_S
    triples = np.lib.stride_tricks.sliding_window_view(corners, 3)
    rows = [np.interp(hertz, at, (0, 2 / (at[2] - at[0]), 0)) for at in triples]
    return torch.tensor(np.array(rows).T, dtype=torch.float32)


def speech_bands(samples: Tensor, rate: float, filters: Tensor) -> Tensor:
    """Mel power of the louder frames. Claiming another rate plays the clip at another speed."""
    size = round(rate * WINDOW_S)
    frames = samples.unfold(0, size, round(rate * HOP_S)) * torch.hann_window(size) * 400 / size
    power = torch.view_as_real(torch.fft.rfft(frames)[:, :BINS]).square().sum(2)
    bands = power @ filters[: power.shape[1]]
    level = functional.max_pool1d(bands.sum(1)[None], 13, 1, 6)[0]
    return bands[level > 3e-3 * level.quantile(0.9)]


def read_clips(paths: list[str]) -> list[tuple[Tensor, int]]:
    """The start of a few clips from all over a speaker's list, at -26 dB of full scale."""
    clips = []
    for path in paths[:: max(1, len(paths) // MOST_STRETCHES)][:MOST_STRETCHES]:
        with soundfile.SoundFile(path) as file:
            seconds = max(4, 12 // len(paths))
            audio = file.read(seconds * file.samplerate, "float32", always_2d=True)
            samples = torch.from_numpy(audio[:, 0])
            clips.append((0.05 * samples / (samples.std() + 1e-6), file.samplerate))
    return clips


class Encoder(nn.Module):
    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.lstm = nn.LSTM(BANDS, UNITS, 3, batch_first=True)
        self.linear = nn.Linear(UNITS, UNITS)
        state = torch.load(weights, "cpu")["model_state"]
        self.load_state_dict({name: state[name] for name in self.state_dict()})

    def forward(self, voices: list[Tensor]) -> Tensor:
        """The mean embedding of evenly spaced stretches of each voice."""
        count = max(1, min(MOST_STRETCHES, round(len(voices[0]) / FRAMES)))
        stretches = []
        for bands in voices:
            firsts = torch.linspace(0, max(0, len(bands) - FRAMES), count).long()
            stretches.append(bands[(firsts[:, None] + torch.arange(FRAMES)) % len(bands)])
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            units = self.linear(self.lstm(torch.cat(stretches))[0][:, -1]).relu()
        return functional.normalize(units.float()).unflatten(0, (-1, count)).mean(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="the table that `viv train --export` was given")
    parser.add_argument("weights", type=Path, help="pretrained.pt, from Resemblyzer's package")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    encoder, filters = Encoder(args.weights), mel_filters()
    embeddings = []
    with args.list.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        for _, group in groupby(rows, lambda row: row["speaker"]):
            clips = read_clips([row["audio"] for row in group])
            voices = [
                torch.cat([speech_bands(samples, rate * speed, filters) for samples, rate in clips])
                for speed in SPEEDS
            ]
            embeddings.append(encoder(voices))
    torch.save(functional.normalize(torch.cat(embeddings)), args.out)


if __name__ == "__main__":
    main()
