#!/usr/bin/env python3
"""Lists training corpora, each in its publisher's layout, as the table that `viv train` reads."""

import argparse
import csv
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

Clip = tuple[str, Path, str]  # speaker, audio, text
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def read_pairs(path: Path) -> dict[str, str]:
    """A Kaldi-style file: on each line, a key and then its value."""
    pairs = (line.split(maxsplit=1) for line in path.read_text().splitlines())
    return {pair[0]: pair[1] for pair in pairs if len(pair) == 2}


def librispeech(root: Path) -> Iterator[Clip]:
    texts = {k: v for path in root.rglob("*.trans.txt") for k, v in read_pairs(path).items()}
    for audio in root.rglob("*.flac"):
        yield audio.stem.split("-")[0], audio, texts.get(audio.stem, "")


def speech_commands(root: Path) -> Iterator[Clip]:
    for audio in root.rglob("*_nohash_*.wav"):
        yield audio.stem.split("_")[0], audio, audio.parent.name


def common_voice(root: Path) -> Iterator[Clip]:
    """Any language, so the text is left out. One clip alone shows a recording more than a voice."""
    clips = defaultdict(set)
    for table in [*root.rglob("validated.tsv"), *root.rglob("other.tsv")]:
        with table.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                if (audio := table.parent / "clips" / row["path"]).exists():
                    clips[row["client_id"]].add(audio)
    return ((who, audio, "") for who, own in clips.items() if len(own) > 1 for audio in own)


def an4(root: Path) -> Iterator[Clip]:
    texts = {}
    for path in root.glob("etc/*.transcription"):
        for text, name in re.findall(r"(.*) \((\S+)\)", path.read_text()):
            # A letter is its name here, and the dictionary's first "a" is the article.
            texts[name] = re.sub(r"\bA\b", "AY", re.sub(r"</?s>|\(\d\)", "", text)).strip()
    for audio in root.rglob("*.wav"):
        yield audio.parent.name, audio, texts.get(audio.stem, "")


def speechocean762(root: Path) -> Iterator[Clip]:
    """Children's transcripts are left out: their phones would blur the adults' models."""
    for part in (root / "train", root / "test"):
        speakers, ages, texts = (read_pairs(part / name) for name in ("utt2spk", "spk2age", "text"))
        for name, audio in read_pairs(part / "wav.scp").items():
            adult = int(ages[speakers[name]]) >= 16
            yield speakers[name], root / audio, texts[name] if adult else ""


LAYOUTS: dict[str, Callable[[Path], Iterator[Clip]]] = {
    "librispeech": librispeech,
    "speech-commands": speech_commands,
    "common-voice": common_voice,
    "an4": an4,
    "speechocean762": speechocean762,
}


def lines(source: str, text: str) -> int:
    """How often the phone network hears a clip: most where it is like a caller's answer."""
    if source == "speech-commands":
        return 2 if text in DIGITS else int(text not in ("bed", "cat", "happy"))
    return 12 if source == "an4" else 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for source in LAYOUTS:
        parser.add_argument(f"--{source}", dest=source, type=Path, nargs="+", default=[])
    parser.add_argument(
        "--exclude",
        type=Path,
        required=True,
        help="TSV with columns source and speaker: everyone that the models will be evaluated on",
    )
    args = vars(parser.parse_args())
    with args["exclude"].open(newline="", encoding="utf-8-sig") as file:
        excluded = {(row["source"], row["speaker"]) for row in csv.DictReader(file, delimiter="\t")}

    print("speaker\taudio\ttext\tlines")
    for source, layout in LAYOUTS.items():
        clips = sorted(clip for root in args[source] for clip in layout(root))
        kept = [clip for clip in clips if (source, clip[0]) not in excluded]
        for speaker, audio, text in kept:
            print(f"{source}-{speaker}\t{audio.resolve()}\t{text.lower()}\t{lines(source, text)}")
        print(f"{source}: {len(kept)} clips, {len(clips) - len(kept)} excluded", file=sys.stderr)


if __name__ == "__main__":
    main()
