"""Free speech on long calls, made by joining a corpus's recordings, through a real vivd.

Usage: /usr/bin/python3 bench/talk.py CORPUS (looks|changes|turns|memory)...

looks    false accepts when an impostor talks for as long as the daemon listens
changes  the delay and the false alarms of change detection, after an accept
turns    how much speech `viv segment` gives to the right speaker
memory   the daemon's memory during one followed call of an hour

It needs the packages of `./bootstrap check`. The corpus needs several target trials a speaker.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rtp_loss import read_rows, read_ulaw

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import BUILD, ULAW, Client, Daemon, pb

RATE = 8000  # bytes a second
TAKEOVERS = 3  # for each speaker


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.long = {r["voiceprint"]: r["audio"] for r in read_rows(folder / "enroll.tsv")}
        trials = read_rows(folder / "trials.tsv")
        owners = {t["audio"]: t["voiceprint"] for t in trials if t["kind"] == "target"}
        self.short = {s: [path for path in owners if owners[path] == s] for s in self.long}
        self.rivals: dict[str, list[str]] = defaultdict(list)  # as in the impostor trials
        for trial in trials:
            rivals, owner = self.rivals[trial["voiceprint"]], owners.get(trial["audio"])
            if trial["kind"] == "impostor" and owner and owner not in rivals:
                rivals.append(owner)

    def one_line(self, speaker: str) -> bytes:
        return read_ulaw(self.long[speaker])

    def many_lines(self, speaker: str) -> bytes:
        return b"".join(map(read_ulaw, self.short[speaker]))

    def enrol(self, client: Client) -> None:
        """Twice, so that each kind of recording can be a call against the other."""
        for speaker in self.long:
            client.enrol(speaker, [self.one_line(speaker)], mode=pb.FREE)
            takes = [read_ulaw(path) for path in self.short[speaker][:4]]
            client.enrol(f"{speaker}+", takes, mode=pb.FREE)

    def calls(self, claimed: str, caller: str) -> Iterator[tuple[str, str, bytes]]:
        yield "one_line", f"{claimed}+", self.one_line(caller)
        yield "many_lines", claimed, self.many_lines(caller)


def percent(name: str, flags: list[bool]) -> None:
    print(f"{name} {100 * statistics.mean(flags):.2f}  ({sum(flags)} of {len(flags)})")


def looks(corpus: Corpus, client: Client) -> None:
    for level in ("low", "medium"):
        accepted, seconds = defaultdict(list), []
        for claimed, rivals in corpus.rivals.items():
            for caller in (claimed, *rivals):
                for _, name, audio in corpus.calls(claimed, caller):
                    outcome = client.verify(name, audio, mode=pb.FREE, false_accept_rate=level)
                    accepted[caller == claimed].append(outcome.verdict == pb.ACCEPT)
                    if caller == claimed and outcome.verdict == pb.ACCEPT:
                        seconds.append(outcome.speech_ms / 1000)
        percent(f"{level}.impostors_accepted_percent", accepted[False])
        percent(f"{level}.targets_accepted_percent", accepted[True])
        print(f"{level}.median_speech_to_accept_s {statistics.median(seconds):.1f}")


def follow(client: Client, name: str, audio: bytes) -> tuple[Any, Any]:
    """The accept, which is None if the call was not followed, and the outcome."""
    fields = {"mode": pb.FREE, "follow": True, "false_accept_rate": "medium"}
    events = list(client.StreamVerify(speaker=name, format=ULAW, audio=[audio], **fields))
    return next((e.accepted for e in events if e.HasField("accepted")), None), events[-1].outcome


def changes(corpus: Corpus, client: Client) -> None:
    alarms: dict[str, int] = defaultdict(int)
    followed: dict[str, float] = defaultdict(float)
    found, delays, errors = [], [], []
    for number, (speaker, rivals) in enumerate(corpus.rivals.items()):
        for kind, name, audio in corpus.calls(speaker, speaker):
            accept, outcome = follow(client, name, audio)
            if not accept:
                continue
            alarms[kind] += outcome.reason == pb.SPEAKER_CHANGED
            followed[kind] += (outcome.audio_ms - accept.audio_ms) / 60000
            if kind != "one_line" or outcome.verdict != pb.ACCEPT:
                continue
            for i in range(TAKEOVERS):
                rival = rivals[(TAKEOVERS * number + i) % len(rivals)]
                _, outcome = follow(client, name, audio + corpus.one_line(rival))
                found.append(outcome.reason == pb.SPEAKER_CHANGED)
                if found[-1]:
                    delays.append(outcome.audio_ms / 1000 - len(audio) / RATE)
                    errors.append(abs(outcome.change_ms / 1000 - len(audio) / RATE))
    percent("changes_found_percent", found)
    print(f"median_delay_s {statistics.median(delays):.1f}")
    print(f"ninth_decile_delay_s {statistics.quantiles(delays, n=10)[-1]:.1f}")
    print(f"median_error_of_place_s {statistics.median(errors):.1f}")
    for kind, minutes in followed.items():
        print(f"false_alarms.{kind} {alarms[kind]}  (in {minutes:.1f} minutes)")


def turns(corpus: Corpus, _: Client) -> None:
    """Two speakers take turns of ten seconds."""
    right = total = 0
    counts = []
    for number, (speaker, rivals) in enumerate(corpus.rivals.items()):
        sides = [corpus.one_line(s) for s in (speaker, rivals[number % len(rivals)])]
        parts = [side[i * 10 * RATE :][: 10 * RATE] for i in range(3) for side in sides]
        truth = [1 + i % 2 for i, part in enumerate(parts) for _ in range(len(part) * 100 // RATE)]
        with tempfile.NamedTemporaryFile(suffix=".ulaw") as file:
            Path(file.name).write_bytes(b"".join(parts))
            printed = subprocess.check_output([BUILD / "viv", "segment", "--json", file.name])
        spoken = [s for s in json.loads(printed)["segments"] if "speaker" in s]
        counts.append(len({s["speaker"] for s in spoken}) == len(sides))
        for segment in spoken:
            frames = truth[segment["start_ms"] // 10 : segment["end_ms"] // 10]
            right += frames.count(segment["speaker"])
            total += len(frames)
    print(f"speech_with_right_speaker_percent {100 * right / total:.1f}")
    percent("calls_with_two_speakers_percent", counts)


def memory(corpus: Corpus, client: Client, admin: Client) -> None:
    """The same half minute, over and over. Flow control keeps the daemon close behind."""
    name, audio = next(
        (f"{s}+", corpus.one_line(s))
        for s in corpus.long
        if follow(client, f"{s}+", 3 * corpus.one_line(s))[1].verdict == pb.ACCEPT
    )

    def messages() -> Iterator[Any]:
        yield pb.VerifyRequest(speaker=name, format=ULAW, mode=pb.FREE, follow=True)
        for second in range(3601):
            start = second % (len(audio) // RATE) * RATE
            yield pb.VerifyRequest(audio=[audio[start : start + RATE]])
            if second in (300, 900, 1800, 3600):
                print(
                    f"resident_kb.minute_{second // 60}", admin.GetCapacity().resident_bytes >> 10
                )

    outcome = list(client.StreamVerify(messages()))[-1].outcome
    print(f"minutes_heard {outcome.audio_ms / 60000:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="+", choices=["looks", "changes", "turns", "memory"])
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(Path(folder), false_accept_rate="low") as daemon,
        daemon.scratch() as client,
    ):
        corpus.enrol(client)
        for part in arguments.parts:
            if part == "memory":
                memory(corpus, client, daemon.admin)
            else:
                {"looks": looks, "changes": changes, "turns": turns}[part](corpus, client)


if __name__ == "__main__":
    main()
