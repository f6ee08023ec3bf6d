"""The figures of docs/capacity.md, from a real vivd with shipped defaults.

Usage: /usr/bin/python3 bench/capacity.py CORPORA PART...

table       cost, latency and memory, each beside its target (3 minutes)
overload    twice the admitted load, for --minutes (10)
speakers    calls to --speakers (a million) and to a thousand, with a cold cache; 4 GB of disk
modes       every mode over every transport, at 50 calls and at ten times that (5 minutes)
operations  enrolment, listing, backup, deletion and eval, at one size and at ten times that
training    `viv train`, likewise

CORPORA is the folder that holds phrase-en and the others. It needs the packages of
`./bootstrap check`, an optimised build and an idle machine. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import quantiles
from typing import Any

from rtp_loss import read_rows, read_ulaw

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import BUILD, Daemon

TESTS_OWN = ("loops", "workers", "remember_attempts", "lockout_failures")
DEFAULTS: dict[str, Any] = dict.fromkeys((*TESTS_OWN, "max_load_percent", "bulk_nice"))
TRANSPORTS = ("grpc", "rtp", "audiosocket", "websocket")
CALLS = 2500
missed: list[str] = []


def show(name: str, value: float, least: float = 0, most: float | None = None) -> None:
    target = f"at least {least:.4g}" if least else "" if most is None else f"at most {most:.4g}"
    if value < least or (most is not None and value > most):
        missed.append(name)
        target += ": MISSED"
    print(f"{name:50} {value:9.4g}  {target}", flush=True)


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


@contextmanager
def fresh_daemon(**settings: object) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as name, Daemon(Path(name), **DEFAULTS | settings) as daemon:
        yield daemon


def load(daemon: Daemon, corpus: Path, calls: int, seconds: float, options: str = "") -> Any:
    command = (BUILD / "viv", "--state", daemon.state, "--json", "--quiet", "load", corpus)
    return json.loads(run(*command, "--calls", calls, "--seconds", seconds, *options.split()))


def table(options: argparse.Namespace) -> None:
    corpus = options.corpora / "phrase-en"
    kaldi = float(run(options.kaldi_cost, corpus)) if options.kaldi_cost else options.kaldi_ms
    engine = dict(line.split() for line in run(BUILD / "bench/cost", corpus).splitlines())
    show("Kaldi: ms per second", kaldi)
    show("engine: ms per second", float(engine["ms_per_second"]), most=kaldi / 5)
    for name, calls, flags, least in (
        ("G.711 over RTP", CALLS, "--via rtp", 2000 / kaldi),
        ("G.711 over gRPC", CALLS, "--via grpc --packet-ms 100", 2000 / kaldi),
        ("Opus over RTP", CALLS * 3 // 5, "--via rtp --codec opus", 1000 / kaldi),
    ):
        with fresh_daemon() as daemon:
            idle = daemon.admin.GetCapacity().resident_bytes
            got = load(daemon, corpus, calls, options.seconds, flags)
        name += f", {calls} calls"
        show(f"{name}: channels/core", got["channels_per_core"], least=least)
        show(f"{name}: p99 ms", got["p99_ms"], most=50)
        show(f"{name}: KB a call", (1e6 * got["daemon_mb"] - idle) / calls / 1000, most=150)
        show(f"{name}: accepted %", got["accepted_percent"])
        show(f"{name}: failed, refused", got["errors"] + got["refused"], most=0)


def overload(options: argparse.Namespace) -> None:
    corpus, limit, seconds = options.corpora / "phrase-en", options.limit, 60 * options.minutes
    with fresh_daemon(max_channels=limit) as daemon, ThreadPoolExecutor() as pool:
        usual = load(daemon, corpus, limit * 9 // 10, 20, "--via rtp")
        running = pool.submit(load, daemon, corpus, 2 * limit, seconds, "--via rtp")
        megabytes = []
        for _ in range(100):
            time.sleep(seconds / 100)
            megabytes.append(daemon.admin.GetCapacity().resident_bytes / 1e6)
        got = running.result()
    early, late = max(megabytes[20:40]), max(megabytes[80:])
    show("under the limit: p99 ms", usual["p99_ms"])
    show("overload: p99 ms", got["p99_ms"], most=50)
    show("overload: channels served", got["audio_seconds"] / seconds)
    show("overload: refusals a second", got["refused"] / seconds, least=limit / 2)
    show("overload: errors", got["errors"], most=0)
    show("overload: MB in the second fifth", early)
    show("overload: MB in the last fifth", late, most=1.05 * early)


def first_voice(corpus: Path) -> tuple[list[bytes], str, bytes]:
    """One voiceprint's takes and text, and a genuine call."""
    call = next(row for row in read_rows(corpus / "trials.tsv") if row["kind"] == "target")
    rows = [r for r in read_rows(corpus / "enroll.tsv") if r["voiceprint"] == call["voiceprint"]]
    return [read_ulaw(row["audio"]) for row in rows], rows[0]["text"], read_ulaw(call["audio"])


def populate(folder: Path, corpus: Path, count: int, every: int) -> None:
    takes, text, _ = first_voice(corpus)
    folder.mkdir(parents=True)
    with Daemon(folder) as daemon:
        daemon.admin.enrol("original", takes, text=text)
    run(BUILD / "bench/populate", folder / "state", count, every)


def forget(folder: Path) -> None:
    """Drops the folder's files from the system's cache."""
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold_calls(folder: Path, corpus: Path, count: int, every: int) -> dict[str, float]:
    """Whole recordings, so that reading the voiceprint is part of the wait. Then live calls."""
    _, _, audio = first_voice(corpus)
    forget(folder / "state")
    began = time.monotonic()
    with Daemon(folder, **DEFAULTS) as daemon:
        got = {"start-up s": time.monotonic() - began}
        waits = []
        for speaker in random.sample(range(0, count, every), 1000):
            asked = time.monotonic()
            assert daemon.admin.verify(str(speaker), audio).scored
            waits.append(1000 * (time.monotonic() - asked))
        got["recording p99 ms"] = quantiles(waits, n=100)[-1]
        got["MB"] = daemon.admin.GetCapacity().resident_bytes / 1e6
        forget(folder / "state")
        got["live p99 ms"] = load(daemon, corpus, 1000, 8, "--via rtp")["p99_ms"]
    return got


def speakers(options: argparse.Namespace) -> None:
    corpus, results = options.corpora / "phrase-en", []
    with tempfile.TemporaryDirectory() as scratch:
        for count, every in ((1000, 1), (options.speakers, 10)):
            folder = (options.keep or Path(scratch)) / str(count)
            if not folder.exists():
                populate(folder, corpus, count, every)
            results.append(cold_calls(folder, corpus, count, every))
    for name, few in results[0].items():
        show(f"1000 speakers: {name}", few)
        most = 2 if name == "start-up s" else 2 * few
        show(f"{options.speakers} speakers: {name}", results[1][name], most=most)


def modes(options: argparse.Namespace) -> None:
    corpora = {"phrase": "phrase-en", "digits": "digits-en", "answer": "answers-en"}

    def one(mode: str, calls: int, via: str) -> tuple[str, Any]:
        corpus = options.corpora / corpora.get(mode, "free-en")
        with fresh_daemon(max_load_percent=0, bulk_nice=0) as daemon:
            got = load(daemon, corpus, calls, 6, f"--mode {mode} --via {via}")
        return f"{mode} over {via}, {calls} calls", got

    for mode in (*corpora, "free"):
        for calls, at_once in ((50, 4), (500, 2)):
            with ThreadPoolExecutor(at_once) as pool:
                for name, got in pool.map(partial(one, mode, calls), TRANSPORTS):
                    show(f"{name}: channels/core", got["channels_per_core"])
                    show(f"{name}: p99 ms", got["p99_ms"])
                    show(f"{name}: failed, refused", got["errors"] + got["refused"], most=0)


def repeat_corpus(folder: Path, corpus: Path, times: int) -> None:
    """The corpus's genuine trials, under `times` sets of names."""
    for name in ("enroll.tsv", "trials.tsv"):
        rows = [row for row in read_rows(corpus / name) if row.get("kind", "target") == "target"]
        copies = (r | {"voiceprint": f"{r['voiceprint']}-{i}"} for i in range(times) for r in rows)
        lines = (list(rows[0]), *(list(row.values()) for row in copies))
        (folder / name).write_text("".join("\t".join(line) + "\n" for line in lines))


@contextmanager
def timed(name: str, daemon: Daemon | None = None) -> Iterator[None]:
    """By the clock, and in the CPU of the daemon and of the commands that were run."""

    def cpu() -> float:
        times = os.times()
        served: float = daemon.admin.GetCapacity().cpu_seconds if daemon else 0
        return served + times.children_user + times.children_system

    began, spent = time.monotonic(), cpu()
    yield
    show(f"{name}: s", time.monotonic() - began)
    show(f"{name}: CPU s", cpu() - spent)


def operations(options: argparse.Namespace) -> None:
    corpus = options.corpora.resolve() / "phrase-en"
    takes, text, _ = first_voice(corpus)
    for times in (1, 10):
        names = [str(number) for number in range(100 * times)]
        with fresh_daemon() as daemon:
            viv = (BUILD / "viv", "--state", daemon.state, "--quiet")
            with timed(f"enrol {len(names)}, one by one", daemon):
                for name in names:
                    daemon.admin.enrol(name, takes, text=text)
            with timed(f"list {len(names)}", daemon):
                run(*viv, "speakers", "list")
            with timed(f"back up {len(names)}", daemon):
                run(*viv, "backup", daemon.folder / "backup")
            with timed(f"delete {len(names)}, one by one", daemon):
                for name in names:
                    daemon.admin.DeleteSpeaker(speaker=name)
            repeat_corpus(daemon.folder, corpus, times)
            with timed(f"eval of {times} x phrase-en's targets"):
                run(BUILD / "viv", "--quiet", "eval", daemon.folder)


def training(options: argparse.Namespace) -> None:
    """The corpus's takes stand in for training speech: only the time is of interest."""
    rows = read_rows(options.corpora.resolve() / "phrase-en/enroll.tsv")
    with tempfile.TemporaryDirectory() as folder:
        speech = Path(folder) / "speech.tsv"
        for times in (1, 10):
            lines = (
                f"{row['voiceprint']}-{i}\t{row['audio']}\t{row['text']}\n"
                for i in range(times)
                for row in rows
            )
            speech.write_text("speaker\taudio\ttext\n" + "".join(lines))
            with timed(f"train on {times * len(rows)} recordings"):
                run(BUILD / "viv", "--quiet", "train", speech, "--out", Path(folder) / "phones")


def main() -> None:
    every = (table, overload, speakers, modes, operations, training)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("corpora", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--kaldi-cost", help="a command that prints Kaldi's ms per second")
    parser.add_argument("--kaldi-ms", type=float, default=0.54, help="that figure, without one")
    parser.add_argument("--seconds", type=float, default=30, help="of each of the table's runs")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--limit", type=int, default=200, help="max_channels, for overload")
    parser.add_argument("--speakers", type=int, default=1000000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the speakers between runs")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
