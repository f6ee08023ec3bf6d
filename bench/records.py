"""Times backup, check, audit search, export, erasure, expiry and rotation, and calls meanwhile.

Usage: /usr/bin/python3 bench/records.py SPEAKERS

Each speaker has three takes and 100 audit rows. One client verifies without a pause throughout,
and each line gives the median and the longest time of its calls. It needs the packages of
`./bootstrap check`, and 400 kB of disk for each speaker.
"""

import argparse
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import BUILD, SOURCE, Daemon, pb

DAY_MS = 24 * 3600 * 1000


def spoken(folder: Path, take: int) -> bytes:
    return subprocess.check_output(["sox", folder / f"rms-pass-{take}.wav", "-t", "ul", "-"])


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def timed(name: str, daemon: Daemon | None = None, audio: bytes = b"") -> Iterator[None]:
    calls: list[float] = []
    done = threading.Event()

    def call() -> None:
        while daemon and not (done.is_set() and calls):
            asked = time.monotonic()
            assert daemon.admin.verify("caller", audio).verdict == pb.ACCEPT
            calls.append(1000 * (time.monotonic() - asked))

    caller = threading.Thread(target=call)
    caller.start()
    began, cpu = time.monotonic(), children_cpu()
    try:
        yield
        line = (
            f"{name:28}{time.monotonic() - began:7.2f} s, viv's CPU {children_cpu() - cpu:5.2f} s"
        )
    finally:
        done.set()
        caller.join()
    if calls:
        line += (
            f"; {len(calls):5} calls, median {median(calls):3.0f} ms, longest {max(calls):4.0f} ms"
        )
    print(line, flush=True)


def viv(state: Path, *arguments: str | Path) -> None:
    command: list[str | Path] = [BUILD / "viv", "--state", state, *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure_commands(daemon: Daemon, audio: bytes, folder: Path) -> None:
    with timed("nothing", daemon, audio):
        time.sleep(5)
    commands: dict[str, list[str | Path]] = {
        "backup": ["backup", folder / "backup.db"],
        "check": ["check"],
        "audit of one speaker": ["audit", "--speaker", "7"],
        "audit search that scans all": ["audit", "--action", "none"],
        "audit of all, as CSV": ["audit", "--csv"],
        "export": ["export", "7", folder / "export"],
        "erasure": ["speakers", "delete", "7"],
    }
    for name, arguments in commands.items():
        with timed(name, daemon, audio):
            viv(daemon.state, *arguments)


def measure_expiry(daemon: Daemon, audio: bytes, speakers: int) -> None:
    """A tenth of the speakers and of the audit rows are made old."""
    daemon.stop(signal.SIGTERM)
    with closing(sqlite3.connect(daemon.state / "vivd.db")) as db, db:
        db.execute("UPDATE speakers SET used_ms = 1 WHERE id % 10 = 0")
        db.execute("UPDATE audit SET time_ms = id WHERE id <= ?", [10 * speakers])
    daemon.start(adapt=False, idle_days=30, audit_days=30)
    with timed("expiry of a tenth", daemon, audio):
        while daemon.admin.SearchAudit(before_ms=DAY_MS, page_size=1).rows:
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speakers", type=int)
    speakers = parser.parse_args().speakers
    with tempfile.TemporaryDirectory() as name, Daemon(folder := Path(name)) as daemon:
        subprocess.run([SOURCE / "tests/voices", folder], check=True)
        takes, audio = [spoken(folder, take) for take in (1, 2, 3)], spoken(folder, 6)
        model_id = daemon.admin.enrol("caller", takes).speaker.model_id
        daemon.stop()
        subprocess.run([BUILD / "bench/fill", daemon.state, str(speakers), model_id], check=True)
        print(f"{speakers} speakers, {(daemon.state / 'vivd.db').stat().st_size / 1e6:.0f} MB")
        daemon.start(adapt=False)
        measure_commands(daemon, audio, folder)
        measure_expiry(daemon, audio, speakers)
        daemon.stop()
        with timed("rotation"):
            viv(daemon.state, "rotate-key")
        with timed("restore"):
            retired = next(daemon.state.glob("key.retired*"))
            viv(folder / "new", "restore", folder / "backup.db", "--key-file", retired)


if __name__ == "__main__":
    main()
