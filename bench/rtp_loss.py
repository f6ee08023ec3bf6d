"""What loss and jitter cost: a corpus through a real vivd over RTP, in real time, twice.

Usage: /usr/bin/python3 bench/rtp_loss.py CORPUS [--loss 0.03] [--jitter-ms 40] [--seed 1]

It needs the packages of `./bootstrap check`, and exits with 1 if the impaired network loses more
than 3 points of accepted targets, or lets more impostors in than the clean one.
"""

import argparse
import csv
import functools
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
import harness
from harness import Client, Daemon, pb
from switchboard import RtpCall, rtp_packets

harness.TIMEOUT = 3600  # the scratch tenant lasts only as long as the RPC that made it
Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [{**row, "audio": str(path.parent / row["audio"])} for row in rows]


@functools.cache
def read_ulaw(path: str) -> bytes:
    return subprocess.check_output(["sox", "-D", path, "-r", "8000", "-c", "1", "-t", "ul", "-"])


def enrol(client: Client, rows: list[Row]) -> None:
    takes = defaultdict(list)
    for row in rows:
        takes[row["voiceprint"], row["text"]].append(read_ulaw(row["audio"]))
    for (speaker, text), recordings in takes.items():
        client.enrol(speaker, recordings, text=text)


def run_together(
    client: Client, trials: list[Row], loss: float, jitter: float, chance: random.Random
) -> list[bool]:
    """Each packet is dropped, or moved by up to `jitter` seconds either way, on its own."""
    schedule = []
    for number, trial in enumerate(trials):
        start = chance.uniform(0, 0.02)
        packets = rtp_packets(read_ulaw(trial["audio"]), first=chance.randrange(2**16))
        for i, packet in enumerate(packets):
            if chance.random() >= loss:
                schedule.append((start + 0.02 * i + chance.uniform(0, 2 * jitter), number, packet))
    schedule.sort()
    calls = [RtpCall(client, pb.Order(verify={"speaker": t["voiceprint"]})) for t in trials]
    began = time.monotonic()
    for due, number, packet in schedule:
        if (early := began + due - time.monotonic()) > 0.001:
            time.sleep(early)
        calls[number].send(packet)
    return [call.finish()[-1].outcome.verdict == pb.ACCEPT for call in calls]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--loss", type=float, default=0.03, help="share of packets dropped")
    parser.add_argument("--jitter-ms", type=float, default=40, help="delay either way, uniform")
    parser.add_argument("--calls", type=int, default=500, help="calls at once")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    trials = read_rows(options.corpus / "trials.tsv")
    networks = {"clean": (0.0, 0.0), "impaired": (options.loss, options.jitter_ms / 1000)}
    accepted: dict[str, Counter[str]] = {name: Counter() for name in networks}
    chance = random.Random(options.seed)

    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder), rtp_listen="127.0.0.1:0") as daemon,
        daemon.scratch() as client,
    ):
        enrol(client, read_rows(options.corpus / "enroll.tsv"))
        for name, (loss, jitter) in networks.items():
            for first in range(0, len(trials), options.calls):
                print(f"{name}: {first} of {len(trials)}", file=sys.stderr)
                group = trials[first : first + options.calls]
                verdicts = run_together(client, group, loss, jitter, chance)
                accepted[name].update(t["kind"] for t, ok in zip(group, verdicts) if ok)

    totals = Counter(trial["kind"] for trial in trials)
    print(f"{'accepted':12}{'trials':>8}", *(f"{name:>16}" for name in networks))
    for kind, total in sorted(totals.items()):
        cells = (f"{a[kind]:7} {a[kind] / total:8.2%}" for a in accepted.values())
        print(f"{kind:12}{total:8}", *cells)
    clean, impaired = accepted.values()
    targets_lost = (clean["target"] - impaired["target"]) / totals["target"]
    return targets_lost > 0.03 or impaired["impostor"] > clean["impostor"]


if __name__ == "__main__":
    sys.exit(main())
