"""Measures the fusion of voice and words: bench/fusion.py CORPUS [PAGE]

It prints two tables. With PAGE, they replace what stands between that file's "figures" comments.
$VIVD_BUILD names the build folder, if it is another.
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

VIV = Path(os.environ.get("VIVD_BUILD", Path(__file__).resolve().parent.parent)) / "viv"
FIGURES = {
    "EER": "eer.impostor",
    "Cllr": "cllr",
    "targets accepted": "accepted.target",
    "impostors accepted": "accepted.impostor",
    "borrowed words accepted": "accepted.borrowed-words",
}
# The most words that are kept of an enrolled transcript, and of a call's.
CUTS = {
    "whole": (None, None),
    "200 words of the call's": (None, 200),
    "50 words of the call's": (None, 50),
    "500 enrolled words": (500, None),
    "none": (0, 0),
}


def viv(*arguments: str | Path) -> str:
    return subprocess.check_output([VIV, *arguments], text=True)


def cut_list(source: Path, folder: Path, words: int | None) -> None:
    with source.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for number, row in enumerate(rows):
        text = (source.parent / row["transcript"]).read_text() if row["transcript"] else ""
        path = folder / f"{source.stem}-{number}.txt"
        path.write_text("".join(re.findall(r"\S+\s*", text)[:words]))
        row |= {"audio": str(source.parent / row["audio"]), "transcript": path.name}
    with (folder / source.name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)


def measure_cut(corpus: Path, enrolled: int | None, heard: int | None) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        cut_list(corpus / "enroll.tsv", Path(folder), enrolled)
        cut_list(corpus / "trials.tsv", Path(folder), heard)
        figures = json.loads(viv("eval", folder, "--mode", "free", "--json"))["figures"]
    return [
        f"{figures[name]['value']:.2f}{'' if name == 'cllr' else '%'}" for name in FIGURES.values()
    ]


def main(corpus: str, page: str | None = None) -> None:
    folder = Path(corpus).resolve()
    rows = [["transcripts", *FIGURES], ["---"] * (1 + len(FIGURES))]
    rows += [[name, *measure_cut(folder, *cut)] for name, cut in CUTS.items()]
    tables = [viv("compare", folder), "".join(f"| {' | '.join(row)} |\n" for row in rows)]
    print(*tables, sep="\n", end="")
    if page:
        between = r"(?s)(<!-- figures -->\n).*?(<!-- end -->)"
        old = Path(page).read_text()
        Path(page).write_text(re.sub(between, lambda m: f"{m[1]}{tables.pop(0)}\n{m[2]}", old))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
