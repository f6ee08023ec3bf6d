#!/usr/bin/env python3
"""Fits a model set's scores for free speech to a corpus: the GMM-UBM's weight beside the network,
and the calibration of each scorer. Run it after changing the network, the UBM or the cohort."""

import argparse
import bisect
import csv
import subprocess
import tempfile
from pathlib import Path

WEIGHTS = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5, 2.0]
FALSE_ACCEPTS = [0.003 * 1.2**step for step in range(20)]  # up to 10%
Trial = tuple[str, float, float]  # the kind, the network's evidence and the GMM-UBM's


def calibrate(arguments: argparse.Namespace, scorer: str) -> list[dict[str, str]]:
    """Returns the results that the calibration was fitted to."""
    name = "calibration-free" + ("" if scorer == "both" else f"-{scorer}")
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.tsv"
        options = ["--mode", "free", "--scorer", scorer, "--no-early", "--out", results]
        # Any calibration will do, since only the evidence before it is used.
        models = ["--models", arguments.models, "--calibration", arguments.models / "calibration"]
        print(f"scorer {scorer}", flush=True)
        for command in (
            ["eval", arguments.corpus, *options, *models],
            ["calibrate", results, "--out", arguments.models / name],
        ):
            quiet = subprocess.DEVNULL if command[0] == "eval" else None
            subprocess.run([arguments.viv, *command], check=True, stdout=quiet)
        with results.open(newline="") as file:
            return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def misses(trials: list[Trial], weight: float) -> float:
    """The mean share of targets missed over the useful false-accept rates."""
    targets, impostors = (
        sorted(network + weight * gmm for kind, network, gmm in trials if kind == wanted)
        for wanted in ("target", "impostor")
    )
    thresholds = [impostors[int((1 - rate) * len(impostors))] for rate in FALSE_ACCEPTS]
    return sum(bisect.bisect(targets, t) for t in thresholds) / len(thresholds) / len(targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="with target and impostor trials")
    parser.add_argument("models", type=Path, help="the model set's folder")
    parser.add_argument("--viv", type=Path, default=Path(__file__).resolve().parent.parent / "viv")
    arguments = parser.parse_args()
    arguments.models = arguments.models.resolve()
    trials = [
        (network["kind"], float(network["evidence"]), float(gmm["evidence"]))
        for network, gmm in zip(
            calibrate(arguments, "network"), calibrate(arguments, "gmm"), strict=True
        )
        if network["evidence"]
    ]
    costs = {weight: misses(trials, weight) for weight in WEIGHTS}
    for weight, cost in costs.items():
        print(f"weight {weight:.1f} misses {100 * cost:.1f}%")
    (arguments.models / "gmm-weight").write_text(f"{min(costs, key=costs.__getitem__)}\n")
    calibrate(arguments, "both")


if __name__ == "__main__":
    main()
