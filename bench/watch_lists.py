"""Watch lists during pass-phrase verifications, through a daemon with its default settings.

Usage: /usr/bin/python3 bench/watch_lists.py CORPUS [MEMBERS]

The corpus's people are taken in turn to be the list, MEMBERS at a time (default: 10). Each listed
person calls as someone else, and each of the others as themselves. The list holds either the
voiceprints of the phrase that is said, or those that the corpus's wrong-text trials name. It needs
the packages of `./bootstrap check`.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import Client, Daemon, pb

Call = dict[str, str]  # a recording's path under "audio", and a voiceprint under each kind of trial


@cache
def read_audio(path: str) -> bytes:
    return subprocess.check_output(["sox", path, "-r", "8000", "-t", "ul", "-"])


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [{**row, "audio": str(path.parent / row["audio"])} for row in rows]


def enrol(client: Client, corpus: Path) -> None:
    takes = defaultdict(list)
    for row in read_rows(corpus / "enroll.tsv"):
        takes[row["voiceprint"]].append(row)
    for name, rows in takes.items():
        client.enrol(name, [read_audio(row["audio"]) for row in rows], text=rows[0]["text"])


def read_calls(corpus: Path) -> list[list[Call]]:
    """The target calls of each phrase, which is known by the voiceprints that they are tried on."""
    calls: dict[str, Call] = defaultdict(dict)
    tried = defaultdict(set)
    for row in read_rows(corpus / "trials.tsv"):
        calls[row["audio"]].update({"audio": row["audio"], row["kind"]: row["voiceprint"]})
        if row["kind"] in ("target", "impostor"):
            tried[row["audio"]].add(row["voiceprint"])
    phrases = defaultdict(list)
    for path, call in calls.items():
        if call.keys() >= {"target", "impostor", "wrong-text"}:
            phrases[frozenset(tried[path])].append(call)
    return list(phrases.values())


def try_list(client: Client, calls: list[Call], listed: list[str], kind: str) -> Counter[str]:
    members = {call[kind] for call in calls if call["target"] in listed}
    client.SetGroup(group="list", watch=pb.REPORT)
    client.AddMembers(group="list", speakers=members)
    counts: Counter[str] = Counter()
    for call in calls:
        guilty = call["target"] in listed
        claimed = call["impostor" if guilty else "target"]
        hits = client.verify(claimed, read_audio(call["audio"])).watch.hits
        counts["listed" if guilty else "others"] += 1
        counts["hits" if guilty else "false alarms"] += bool(hits)
    client.DeleteGroup(group="list")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("members", type=int, nargs="?", default=10)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder)) as daemon,
        daemon.scratch() as client,
    ):
        enrol(client, options.corpus)
        for kind, words in (("target", "the same words"), ("wrong-text", "other words")):
            total: Counter[str] = Counter()
            for calls in read_calls(options.corpus):
                people = sorted({call["target"] for call in calls})
                for end in range(options.members, len(people) + 1, options.members):
                    total += try_list(client, calls, people[end - options.members : end], kind)
            print(
                f"listed with {words}: {total['hits']} hits in {total['listed']} calls, "
                f"{total['false alarms']} false alarms in {total['others']}"
            )


if __name__ == "__main__":
    main()
