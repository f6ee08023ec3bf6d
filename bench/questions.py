"""Whole verifications by questions: each speaker of a corpus against every speaker's profile.

Usage: /usr/bin/python3 bench/questions.py CORPUS

A target trial's file is named SPEAKER-QUESTION, and its text is the expected answer. Speakers who
lack a question are left out. It needs the packages of `./bootstrap check`, and exits with 1 if an
impostor passes or more than one genuine speaker fails.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import Client, Daemon, pb


class Answer(NamedTuple):
    text: str
    audio: bytes


Answers = dict[str, Answer]  # by question


def read_speakers(corpus: Path) -> dict[str, Answers]:
    speakers: dict[str, Answers] = defaultdict(dict)
    with (corpus / "trials.tsv").open(encoding="utf-8-sig", newline="") as file:
        targets = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] == "target"]
    for row in targets:
        path = corpus / row["audio"]
        speaker, question = path.stem.rsplit("-", 1)
        audio = subprocess.check_output(["sox", path, "-r", "8000", "-t", "ul", "-"])
        speakers[speaker][question] = Answer(row["text"], audio)
    questions = set().union(*speakers.values())
    return {name: answers for name, answers in speakers.items() if set(answers) == questions}


def passes(client: Client, claimed: str, answers: Answers) -> bool:
    step = client.Begin(speaker=claimed)
    while step.id:
        outcome = client.reply(step, answers[step.prompt].audio)
        step = outcome.next
    return bool(outcome.verdict == pb.ACCEPT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    speakers = read_speakers(parser.parse_args().corpus)
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        for name, answers in speakers.items():
            questions = [pb.Question(prompt=key, answer=one.text) for key, one in answers.items()]
            daemon.admin.SetQuestions(speaker=name, questions=questions)
        passed = [
            caller == claimed
            for caller, answers in speakers.items()
            for claimed in speakers
            if passes(daemon.admin, claimed, answers)
        ]
    count, genuine, impostors = len(speakers), passed.count(True), passed.count(False)
    print(f"genuine speakers passed: {genuine} of {count}")
    print(f"impostors passed: {impostors} of {count * (count - 1)}")
    return int(impostors > 0 or genuine < max(count - 1, 1))


if __name__ == "__main__":
    sys.exit(main())
