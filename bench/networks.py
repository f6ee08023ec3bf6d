#!/usr/bin/env python3
"""Prints the table of docs/networks.md: error rates and CPU for each tier, on each corpus."""

import argparse
import csv
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean

VIV = Path(__file__).resolve().parent.parent / "viv"
MODES = {"phrase-en": "phrase", "phrase-any": "phrase", "digits-en": "digits", "free-en": "free"}
HEADINGS = [
    "corpus",
    "tier",
    "EER",
    "targets accepted",
    "impostors accepted",
    "targets that appeal",
    "ms a genuine call",
    "share of the peer's CPU",
]


def measure(corpus: Path, options: list[str]) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("r") as results:
        command = [str(VIV), "eval", str(corpus), "--mode", MODES[corpus.name], "--no-words"]
        command += ["--json", "--quiet", "--jobs", "1", "--timed", "--out", results.name, *options]
        figures = json.loads(subprocess.check_output(command))["figures"]
        rows = csv.DictReader(Path(results.name).read_text().splitlines(), delimiter="\t")
    targets = [row for row in rows if row["kind"] == "target"]
    return {name: figure["value"] for name, figure in figures.items()} | {
        "appeals": 100 * fmean(row["consulted"] == "1" for row in targets),
        "ms": fmean(float(row["cpu_us"]) for row in targets) / 1000,
    }


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_corpus(corpus: Path, model: str) -> None:
    options = {"shipped models": [], "cascade": ["--embedding-model", model]}
    if MODES[corpus.name] == "free":
        parts = {"Gaussians": ["--scorer", "gmm"], "shipped network": ["--scorer", "network"]}
        options = parts | options
    tiers = {name: measure(corpus, these) for name, these in options.items()}
    peer = measure(corpus, ["--embedding-model", model, "--network-alone"])
    # That run has the shipped models find the speech, and the peer isn't charged for it.
    peer_ms = peer["ms"] - measure(corpus, ["--no-early"])["ms"]
    for name, tier in tiers.items():
        print_row(
            [
                f"`{corpus.name}`",
                name,
                f"{tier['eer.impostor']:.2f}%",
                f"{tier['accepted.target']:.1f}%",
                f"{tier['accepted.impostor']:.2f}%",
                f"{tier['appeals']:.1f}%" if name == "cascade" else "",
                f"{tier['ms']:.2f}",
                f"{100 * tier['ms'] / peer_ms:.1f}%",
            ]
        )
    eer = f"{peer['eer.impostor']:.2f}%"
    print_row([f"`{corpus.name}`", "pretrained alone", eer, "", "", "", f"{peer_ms:.2f}", "100%"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds them")
    parser.add_argument("model", help="as for --embedding-model")
    parser.add_argument("--only", choices=MODES, action="append", help="measure just this corpus")
    args = parser.parse_args()
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    for name in args.only or MODES:
        print_corpus(args.corpora / name, args.model)


if __name__ == "__main__":
    main()
