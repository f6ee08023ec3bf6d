"""Copies a corpus of answers, with each expected answer as people write it.

Usage: /usr/bin/python3 bench/written_answers.py CORPUS OUT

Digits become 15213 or 412-268-3000, and dates of the last century 1957-11-27. Any other text, such
as a near miss that is no date, stays in words.
"""

import argparse
import csv
from datetime import date
from pathlib import Path

CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
MONTHS = "january february march april may june july august september october november december"
VALUES = {
    "oh": 0,
    "thirtieth": 30,
    **{word: value for value, word in enumerate(CARDINALS.split())},
    **{word: value for value, word in enumerate(ORDINALS.split(), 1)},
    **{word: 10 * value for value, word in enumerate(TENS.split(), 2)},
    **{word: value for value, word in enumerate(MONTHS.split(), 1)},
}


def as_digits(words: list[str]) -> str:
    digits = "".join(str(VALUES[word]) for word in words)
    groups = (digits[:-7], digits[-7:-4], digits[-4:]) if len(digits) in (7, 10) else (digits,)
    return "-".join(filter(None, groups))


def as_date(words: list[str]) -> str:
    numbers: list[int] = []
    for before, word in zip(["", *words], words):
        if before in TENS.split() and 0 < VALUES[word] < 10:
            numbers[-1] += VALUES[word]
        else:
            numbers.append(VALUES[word])
    match numbers:
        case [month, day, year] | [month, day, 19, year]:
            return date(1900 + year, month, day).isoformat()
    raise ValueError("no date")


def written(text: str) -> str:
    words = text.removeprefix("area code ").split()
    try:
        return as_digits(words) if all(VALUES[word] < 10 for word in words) else as_date(words)
    except (KeyError, ValueError):
        return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    with (args.corpus / "trials.tsv").open(encoding="utf-8-sig", newline="") as file:
        trials = list(csv.DictReader(file, delimiter="\t"))
    args.out.mkdir()
    (args.out / "enroll.tsv").write_text("voiceprint\taudio\n")
    with (args.out / "trials.tsv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(trials[0]), delimiter="\t")
        writer.writeheader()
        for row in trials:
            audio = (args.corpus / row["audio"]).resolve()
            writer.writerow({**row, "audio": audio, "text": written(row["text"])})


if __name__ == "__main__":
    main()
