#!/usr/bin/env python3
"""Fits Resemblyzer's encoder to telephone lines, and writes the graph that goes around its weights.

features -> restore a wideband spectrum -> their LSTM, by windows -> LDA -> cohort statistics
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
import onnxruntime
import scipy.linalg
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

Array: TypeAlias = np.ndarray
Tensors = dict[str, Array]

BANDS, HEARD = 40, 30  # the second counts those that a line lets through
SOURCES, FILLED = slice(3, 28), slice(29, BANDS)  # reliable bands, and those predicted from them
SPEEDS, NATURAL = 5, 2  # as in cli/train_export.c
LONGEST = 350  # frames of an example
DIMENSIONS, SHRINKAGE, NEAREST = 128, 0.2, 100

# The encoder takes linear power, and has never heard a telephone. So half of a call's difference
# from the usual line is taken out, the usual line is undone, and the top bands are made up.
RESTORE = """
    total = ReduceSum(features, one)
    level = ReduceMean<keepdims = 0>(total)
    power = Div(features, level)
    amplitude = Sqrt(power)
    mean_amplitude = ReduceMean<axes = [0]>(amplitude)
    floored_amplitude = Add(mean_amplitude, tiny)
    log_amplitude = Log(floored_amplitude)
    unusual = Sub(log_amplitude, usual_line)
    colour = MatMul(unusual, centring)
    bounded_colour = Clip(colour, least_colour, most_colour)
    log_gain = Sub(usual_loss, bounded_colour)
    gain = Exp(log_gain)
    equalised = Mul(power, gain)
    equalised_total = ReduceSum(equalised, one)
    equalised_level = ReduceMean<keepdims = 0>(equalised_total)
    narrow = Div(equalised, equalised_level)
    floored = Add(narrow, floor)
    log_narrow = Log(floored)
    log_top = Gemm(log_narrow, filling, filling_bias)
    top = Exp(log_top)
    wide = Where(is_filled, top, narrow)
    loud = Mul(wide, loudness)
"""

# It was trained on 160 frames at a time. Windows are spread evenly, and a short recording repeats.
WINDOWS = """
    shape = Shape(features)
    frames = Gather(shape, zero)
    padded = Add(frames, rounding)
    whole_windows = Div(padded, width)
    windows = Max(whole_windows, unit)
    excess = Sub(frames, width)
    slack = Max(excess, zero)
    later_windows = Sub(windows, unit)
    gaps = Max(later_windows, unit)
    numbers = Range(zero, windows, unit)
    spread = Mul(numbers, slack)
    starts = Div(spread, gaps)
    places = Add(steps, starts)
    wrapped = Mod(places, frames)
    layer0 = Gather(loud, wrapped)
"""

# The runtime folds the reordering of PyTorch's gates when it loads the graph.
LAYER = """
    input_gates{n} = Gather(lstm_weight_ih_l{n}, gates)
    state_gates{n} = Gather(lstm_weight_hh_l{n}, gates)
    input_bias{n} = Gather(lstm_bias_ih_l{n}, gates)
    state_bias{n} = Gather(lstm_bias_hh_l{n}, gates)
    bias{n} = Concat<axis = 1>(input_bias{n}, state_bias{n})
    states{n}, last{n} = LSTM<hidden_size = 256>(layer{n}, input_gates{n}, state_gates{n}, bias{n})
    layer{next} = Squeeze(states{n}, one)
"""

# Their own embedding, and beside it the top layer's mean once it has settled.
POOL = """
    last = Squeeze(last2, first_axis)
    linear = Gemm<transB = 1>(last, linear_weight, linear_bias)
    positive = Relu(linear)
    theirs = LpNormalization(positive)
    settled = Slice(layer3, settling, everything, first_axis)
    mean_state = ReduceMean<axes = [0], keepdims = 0>(settled)
    both = Concat<axis = 1>(mean_state, theirs)
    pooled = ReduceMean<axes = [0]>(both)
"""

# Adaptive s-norm is (e.t - m_e) / s_e + (e.t - m_t) / s_t, which is enrolled . tested.
BACK_END = """
    centred = Sub(pooled, centre)
    projection = Cast<to = 1>(half_projection)
    projected = MatMul(centred, projection)
    voice = LpNormalization(projected)
    cohort = Cast<to = 1>(half_cohort)
    cosines = MatMul(voice, cohort)
    nearest, nearest_numbers = TopK(cosines, nearest_count)
    mean = ReduceMean(nearest)
    offsets = Sub(nearest, mean)
    squares = Mul(offsets, offsets)
    variance = ReduceMean(squares)
    deviation = Sqrt(variance)
    scaled = Div(voice, deviation)
    shift = Div(mean, deviation)
    enrolled = Concat<axis = 1>(scaled, voice, shift, minus_one)
    tested = Concat<axis = 1>(voice, scaled, minus_one, shift)
"""
ENCODER = RESTORE + WINDOWS + "".join(LAYER.format(n=n, next=n + 1) for n in range(3)) + POOL


def constants() -> Tensors:
    numbers = {"zero": 0, "unit": 1, "width": 160, "rounding": 119, "settling": [20]}
    axes = {"first_axis": [0], "one": [1], "everything": [160]}
    reals = {"tiny": 1e-6, "floor": 1e-5, "loudness": 3.0, "least_colour": -1.5, "most_colour": 1.5}
    bands = np.arange(BANDS)
    is_source = (bands >= SOURCES.start) & (bands < SOURCES.stop)
    return {
        **{name: np.array(value) for name, value in {**numbers, **axes, **reals}.items()},
        "steps": np.arange(160)[:, None],
        "gates": np.arange(1024).reshape(4, 256)[[0, 3, 1, 2]].reshape(1, -1),
        "centring": (np.eye(BANDS) - is_source[:, None] / is_source.sum()) * (bands < HEARD),
        "is_filled": bands >= FILLED.start,
    }


def build(body: str, outputs: list[str], tensors: Tensors) -> onnx.ModelProto:
    results = ", ".join(f"float[1, {name}_size] {name}" for name in outputs)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 13]>'
        f"resemblyzer (float[frames, {BANDS}] features) => ({results}) {{ {body} }}"
    )
    for name, value in (constants() | tensors).items():
        single = value.astype(np.float32) if value.dtype == np.float64 else value
        model.graph.initializer.append(onnx.numpy_helper.from_array(single, name))
    onnx.helper.set_model_props(model, {"front_end": "mel-power-40"})
    return model


def read_examples(path: Path) -> Iterator[tuple[int, Array]]:
    with path.open("rb") as file:
        while len(header := np.fromfile(file, np.uint32, 2)):
            frames = np.fromfile(file, np.float32, header[1] * BANDS).reshape(-1, BANDS)
            if header[0] % SPEEDS == NATURAL and len(frames) >= 120:
                yield int(header[0]), frames[:LONGEST]


def wideband_speech(path: Path) -> Array:
    """The louder frames of a 16 kHz file's first five seconds, as engine/mel_power.c has them."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), BANDS + 2)
    hz = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    bins = np.arange(201) * 40
    triangles = [np.interp(bins, c, [0, 2 / (c[2] - c[0]), 0]) for c in sliding_window_view(hz, 3)]
    frames = sliding_window_view(soundfile.read(path, frames=80000)[0], 400)[::160]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:400])) ** 2 @ np.transpose(triangles)
    return power[power.sum(1) > np.percentile(power.sum(1), 25)]


def levelled(frames: Array) -> Array:
    return frames / frames.sum(1).mean()


def usual_spectrum(recordings: list[Array]) -> Array:
    return np.mean([np.log(np.sqrt(levelled(r)).mean(0) + 1e-6) for r in recordings], 0)


def fit_restoration(wideband: list[Array], calls: list[Array]) -> Tensors:
    line = usual_spectrum(calls)
    loss = np.minimum(2 * (usual_spectrum(wideband) - line), 3) * (np.arange(BANDS) < HEARD)
    logs = np.log(np.concatenate([levelled(recording) for recording in wideband]) + 1e-5)
    weights = np.linalg.lstsq(np.c_[logs[:, SOURCES], np.ones(len(logs))], logs[:, FILLED])[0]
    filling, bias = np.zeros((BANDS, BANDS)), np.zeros(BANDS)
    filling[SOURCES, FILLED], bias[FILLED] = weights[:-1], weights[-1]
    return {"usual_line": line, "usual_loss": loss, "filling": filling, "filling_bias": bias}


def unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def fit_back_end(pooled: Array, voices: Array) -> Tensors:
    """LDA, shrunk since few speakers have more than one session. They are the cohort too."""
    centre = pooled.mean(0)
    scale = np.repeat(pooled.std(0).reshape(2, -1).mean(1), len(centre) // 2)
    x = (pooled - centre) / scale
    names, which = np.unique(voices, return_inverse=True)
    means = np.stack([x[voices == name].mean(0) for name in names])[which]
    between, within = means.T @ means / len(x), (x - means).T @ (x - means) / len(x)
    within += SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    directions = scipy.linalg.eigh(between, within)[1][:, -DIMENSIONS:]
    projected = unit(x @ directions)
    cohort = unit(np.stack([projected[voices == name].mean(0) for name in names]))
    return {
        "centre": centre,
        "half_projection": (directions / scale[:, None]).astype(np.float16),
        "half_cohort": cohort.T.astype(np.float16),
        "nearest_count": np.array([min(NEAREST, len(names))]),
        "minus_one": np.array([[-1.0]]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("installed", type=Path, help="resemblyzer.onnx, for the encoder's weights")
    parser.add_argument("examples", type=Path, help="from viv train --export-mel-power")
    parser.add_argument("wideband", type=Path, help="a folder with clean 16 kHz speech, as FLAC")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    voices, calls = map(list, zip(*read_examples(args.examples)))
    wideband = [wideband_speech(path) for path in sorted(args.wideband.rglob("*.flac"))]
    ours = fit_restoration(wideband, calls)

    encoder = build(ENCODER, ["pooled"], ours)
    installed = onnx.load(args.installed).graph.initializer
    encoder.graph.initializer.extend(t for t in installed if t.name.startswith(("lstm", "linear")))
    session = onnxruntime.InferenceSession(encoder.SerializeToString())
    pooled = np.concatenate([session.run(None, {"features": call})[0] for call in calls])
    ours |= fit_back_end(pooled, np.array(voices))
    args.out.write_bytes(
        build(ENCODER + BACK_END, ["enrolled", "tested"], ours).SerializeToString()
    )


if __name__ == "__main__":
    main()
