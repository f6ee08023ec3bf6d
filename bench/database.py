"""What a call costs PostgreSQL: the figures of docs/cluster.md.

Usage: /usr/bin/python3 bench/database.py CORPUS [--calls N] [--seconds S] [--keys N]...

It starts a server of its own, with the shipped settings and syncs on, and one daemon that reaches
it over loopback TCP. `--keys` times the wipe after an erasure, with so many speakers' keys.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from capacity import DEFAULTS, load, show

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from cluster import Postgres
from harness import Daemon, wait_for

# These travel with another statement, or are not waited for.
FREE = re.compile(r"BEGIN|ROLLBACK$|SAVEPOINT|RELEASE|SELECT count.pg_advisory")


def cpu_ms(postgres: Postgres) -> float:
    ticks = 0
    for pid in postgres.processes():
        with suppress(FileNotFoundError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))  # with its children that have ended
    return 1000 * ticks / os.sysconf("SC_CLK_TCK")


def counts(postgres: Postgres, daemon: Daemon) -> dict[str, float]:
    [(wal,)] = postgres.ask("SELECT pg_current_wal_insert_lsn() - '0/0'")
    statements = re.findall(r"execute [^:]+: (.*)", (postgres.folder / "log").read_text())
    return {
        "statements": len(statements),
        "round trips": sum(not FREE.match(statement) for statement in statements),
        "commits": statements.count("COMMIT"),
        "WAL kB": float(wal) / 1000,
        "server CPU ms": cpu_ms(postgres),
        "calls": daemon.admin.GetCapacity().calls_served,
    }


def watch(postgres: Postgres, daemon: Daemon, seconds: int, *names: str) -> None:
    before = counts(postgres, daemon)
    time.sleep(seconds)
    after = counts(postgres, daemon)
    served = after["calls"] - before["calls"]
    for name in names:
        show(f"{name} a call", (after[name] - before[name]) / served)
    show("  at calls a second", served / seconds)


def measure(postgres: Postgres, daemon: Daemon, options: argparse.Namespace) -> None:
    """Logging costs the server time, so statements are counted afterwards."""
    calls, seconds = options.calls, options.seconds
    with ThreadPoolExecutor() as pool:
        running = pool.submit(load, daemon, options.corpus, calls, 2 * seconds + 6, "--via rtp")
        wait_for(lambda: daemon.admin.GetCapacity().calls_served > calls)
        watch(postgres, daemon, seconds, "WAL kB", "server CPU ms")
        postgres.ask("ALTER SYSTEM SET log_statement = 'all'")
        postgres.ask("ALTER SYSTEM SET log_parameter_max_length = 0")
        postgres.ask("SELECT pg_reload_conf()")
        watch(postgres, daemon, seconds // 2, "statements", "round trips", "commits")
    for name in ("accepted_percent", "errors", "refused"):
        show(name, running.result()[name])


def measure_cold(postgres: Postgres, daemon: Daemon, options: argparse.Namespace) -> None:
    """A page's first change after a checkpoint logs all of it, as a seldom-seen speaker's does."""
    with ThreadPoolExecutor() as pool:
        running = pool.submit(load, daemon, options.corpus, 5, options.seconds, "--via rtp")
        wait_for(lambda: daemon.admin.GetCapacity().channels_in_use)
        before = after = counts(postgres, daemon)
        while daemon.admin.GetCapacity().channels_in_use:
            after = counts(postgres, daemon)
            postgres.ask("CHECKPOINT")
        running.result()
    show(
        "WAL kB a call, cold",
        (after["WAL kB"] - before["WAL kB"]) / (after["calls"] - before["calls"]),
    )


def time_wipe(daemon: Daemon, keys: int) -> None:
    daemon.change(
        "INSERT INTO speaker_keys (sealed) SELECT substr(sha512(n::text::bytea), 1, 60)"
        " FROM generate_series((SELECT count(*) FROM speaker_keys), ? - 1) AS n",
        keys,
    )
    began = time.monotonic()
    daemon.change("VACUUM FULL speaker_keys")
    show(f"wipe of {keys} keys, ms", 1000 * (time.monotonic() - began))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--calls", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--keys", type=int, action="append", default=[])
    options = parser.parse_args()
    with (
        Postgres("fsync=on") as postgres,
        tempfile.TemporaryDirectory() as folder,
        Daemon(
            Path(folder),
            database=postgres.new_database("vivd"),
            **DEFAULTS | {"max_load_percent": 0},
        ) as daemon,
    ):
        measure_cold(postgres, daemon, options)
        measure(postgres, daemon, options)
        for keys in options.keys:
            time_wipe(daemon, keys)


if __name__ == "__main__":
    main()
