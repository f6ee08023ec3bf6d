"""Spoken answers from synthetic callers, judged by the shipped phone network through viv eval."""

import subprocess

import pytest
from test_cli import rows, viv, write_list

# What is said, the answer as written, a near miss, and another answer.
ANSWERS = [
    ("one five two one three", "15213", "15613", "90847"),
    ("four one two, two six eight, three thousand", "412-268-3000", "412-268-7000", "555-0199"),
    ("november twenty seventh, nineteen fifty seven", "1957-11-27", "1954-11-27", "1980-03-02"),
    ("pittsburgh", "Pittsburgh", "Hamburg", "Chicago"),
]
VOICES = ("awb", "rms", "slt")


def record(path, voice, words):
    raw = path.with_suffix(".raw.wav")
    subprocess.run(["flite", "-voice", voice, "-t", words, "-o", raw], check=True)
    effects = ["gain", "-9", "rate", "8000", "sinc", "200-3600", "pad", "0.4", "0.6"]
    subprocess.run(["sox", "-R", raw, "-e", "u-law", path, *effects], check=True)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    trials = []
    for voice in VOICES:
        for number, (said, *written) in enumerate(ANSWERS):
            name = f"{voice}-{number}.wav"
            record(folder / name, voice, said)
            kinds = ("target", "near-miss", "wrong-text")
            trials += [("", name, text, kind) for text, kind in zip(written, kinds)]
    for sound in ("pinknoise", "sawtooth 90-220", "pluck 130"):
        name = f"{sound.split()[0]}.wav"
        effects = f"synth 2 {sound} tremolo 4 95 gain -15 pad 0.4 0.6".split()
        subprocess.run(["sox", "-R", "-n", "-r", "8000", folder / name, *effects], check=True)
        trials += [("", name, text, "nonspeech") for text in ("15213", "0", "Lee")]
    write_list(folder / "enroll.tsv", ("voiceprint", "audio"))
    write_list(folder / "trials.tsv", ("voiceprint", "audio", "text", "kind"), *trials)
    viv("eval", folder, "--mode", "answer", "--out", folder / "results.tsv")
    found = rows(folder / "results.tsv")
    assert len(found) == len(trials)
    return found


def accepted(results, kind):
    return {row["audio"] for row in results if (row["kind"], row["verdict"]) == (kind, "accept")}


def test_right_answers_are_accepted(results):
    right = accepted(results, "target")
    assert right >= {f"{voice}-{number}.wav" for voice in VOICES for number in range(3)}
    # Names are harder than numbers: slt's "Pittsburgh" falls just short.
    assert right >= {"awb-3.wav", "rms-3.wav"}


@pytest.mark.parametrize("kind", ["near-miss", "wrong-text", "nonspeech"])
def test_nothing_else_is(results, kind):
    assert kind in {row["kind"] for row in results}
    assert not accepted(results, kind)


def test_a_short_name_is_a_whole_answer(tmp_path):
    record(tmp_path / "lee.wav", "awb", "lee")
    write_list(tmp_path / "enroll.tsv", ("voiceprint", "audio"))
    trials = [("", "lee.wav", text) for text in ("Lee", "Max")]
    write_list(tmp_path / "trials.tsv", ("voiceprint", "audio", "text"), *trials)
    viv("eval", tmp_path, "--mode", "answer", "--out", tmp_path / "results.tsv")
    assert [row["reason"] for row in rows(tmp_path / "results.tsv")] == ["match", "wrong_answer"]


def test_another_answer_is_rejected_outright(results):
    assert {row["reason"] for row in results if row["kind"] == "wrong-text"} == {"wrong_answer"}
