"""Whole verifications by questions: each speaker of a corpus against every speaker's profile.

Usage: /usr/bin/python3 bench/questions.py CORPUS

A target trial's file is named SPEAKER-QUESTION, and its text is the expected answer. Speakers who
lack a question are left out. It needs the packages of `./bootstrap check`, and exits with 1 if an
impostor passes or more than one genuine speaker fails. It also times the reply to a first answer,
sent both to its own profile and to one whose answer has other digits.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import Client, Daemon, pb
from speech import DIGITS

TIMED_ROUNDS = 40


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


def set_questions(client: Client, name: str, texts: dict[str, str]) -> None:
    questions = [pb.Question(prompt=key, answer=text) for key, text in texts.items()]
    client.SetQuestions(speaker=name, questions=questions)


def reply_ms(client: Client, claimed: str, audio: bytes) -> float:
    step = client.Begin(speaker=claimed)
    start = time.perf_counter()
    client.reply(step, audio)
    return 1000 * (time.perf_counter() - start)


def time_first_answer(client: Client, answers: Answers) -> list[tuple[float, float]]:
    """Pairs of times for one recording: where it is right, and where it is wrong."""
    texts = {key: one.text for key, one in answers.items()}
    key, first = next(iter(answers.items()))
    others = dict(zip(DIGITS, DIGITS[1:] + DIGITS[:1]), oh="one")
    wrong = " ".join(others.get(word, word) for word in first.text.split())
    set_questions(client, "right", texts)
    set_questions(client, "wrong", {**texts, key: wrong})
    pairs = []
    for turn in range(TIMED_ROUNDS):
        order = ("right", "wrong") if turn % 2 else ("wrong", "right")
        times = {name: reply_ms(client, name, first.audio) for name in order}
        pairs.append((times["right"], times["wrong"]))
    return pairs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    speakers = read_speakers(parser.parse_args().corpus)
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        for name, answers in speakers.items():
            set_questions(daemon.admin, name, {key: one.text for key, one in answers.items()})
        passed = [
            caller == claimed
            for caller, answers in speakers.items()
            for claimed in speakers
            if passes(daemon.admin, claimed, answers)
        ]
        pairs = [pair for one in speakers.values() for pair in time_first_answer(daemon.admin, one)]
    count, genuine, impostors = len(speakers), passed.count(True), passed.count(False)
    print(f"genuine speakers passed: {genuine} of {count}")
    print(f"impostors passed: {impostors} of {count * (count - 1)}")
    right_ms, wrong_ms = map(median, zip(*pairs))
    slower = sum(wrong > right for right, wrong in pairs) / len(pairs)
    print(f"median reply: {right_ms:.2f} ms if right, {wrong_ms:.2f} ms if wrong")
    print(f"the wrong one was slower in {slower:.1%} of {len(pairs)} pairs")
    return int(impostors > 0 or genuine < max(count - 1, 1))


if __name__ == "__main__":
    sys.exit(main())
