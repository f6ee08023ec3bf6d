"""viv's commands for prompted digits and questions, against a real daemon."""

import pytest
from speech import say
from test_cli import rows, viv, viv_json, write_list

STRINGS = ("1390458762", "7531084926", "3241865079")


@pytest.fixture
def spoken(tmp_path):
    def record(words, **manner):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.ulaw"
        path.write_bytes(say(words, **manner))
        return path

    return record


def enrolment(files, strings):
    return [*files, *(word for digits in strings for word in ("--digits", digits))]


def test_digits_from_enrolment_to_a_used_step(daemon, spoken):
    state = ("--state", daemon.state)
    takes = [spoken(digits) for digits in STRINGS]
    assert "3 takes" in viv(*state, "enroll", "dee", *enrolment(takes, STRINGS)).stdout
    assert viv_json(*state, "speakers", "show", "dee")["digit_takes"] == 3

    step = viv_json(*state, "begin", "dee")
    assert step["ask"] == "digits"
    reply = (*state, "verify", "dee", spoken(step["prompt"]), "--step", step["step"])
    assert viv(*reply).stdout.startswith("accept")
    viv(*reply, code=66)


def test_digit_takes_must_say_what_they_claim(daemon, spoken):
    enroll = ("--state", daemon.state, "enroll", "eve")
    takes = [spoken(digits) for digits in STRINGS]
    assert "once for each" in viv(*enroll, *enrolment(takes, STRINGS[:2]), code=64).stderr
    assert '"x"' in viv(*enroll, *enrolment(takes, (*STRINGS[:2], "1234x")), code=65).stderr
    for odd in (spoken(STRINGS[2][::-1]), spoken(STRINGS[2], voice="slt")):
        assert viv_json(*enroll, *enrolment([*takes[:2], odd], STRINGS), code=1)["take"] == 3


def test_questions_are_asked_in_turn(daemon, spoken, tmp_path):
    state = ("--state", daemon.state)
    listing = tmp_path / "questions.csv"
    listing.write_bytes(b"\xef\xbb\xbfAnswer;Prompt\r\n15213;zip?\r\n\r\n412-268-3000;phone?\r\n")
    shown = viv(*state, "questions", "quin", listing).stdout
    assert "zip?" in shown
    assert "15213" not in shown

    step = viv_json(*state, "begin", "quin")
    assert (step["ask"], step["prompt"]) == ("answer", "zip?")
    verify = (*state, "verify", "quin")
    step = viv_json(*verify, spoken("15213"), "--step", step["step"], code=2)["next"]
    assert "next" not in viv_json(*verify, spoken("4122683000"), "--step", step["step"])

    assert "--remove" in viv(*state, "questions", "quin", code=64).stderr
    assert "questions" not in viv_json(*state, "questions", "quin", "--remove")


def evaluate(daemon, folder, mode):
    """The reason for each trial, which must be the same with and without the daemon."""
    found = []
    for through in ((), ("--state", daemon.state)):
        viv(*through, "eval", folder, "--mode", mode, "--out", folder / "out.tsv")
        found.append([row["reason"] for row in rows(folder / "out.tsv")])
    assert found[0] == found[1]
    return found[0]


def test_eval_of_digits_fails_one_wrong_digit(daemon, spoken, tmp_path):
    header = ("voiceprint", "audio", "text")
    write_list(tmp_path / "enroll.tsv", header, *(("a", spoken(s), s) for s in STRINGS))
    right = spoken("804173")
    trials = [
        (right, "eight oh four one seven three", "match"),
        (spoken("804173", voice="slt"), "804173", "voice_mismatch"),
        (right, "371408", "wrong_phrase"),
        (right, "604173", "wrong_phrase"),
        (right, "804273", "wrong_phrase"),
        (right, "804175", "wrong_phrase"),
        (spoken("2805941763"), "804173", "wrong_phrase"),
    ]
    write_list(tmp_path / "trials.tsv", header, *(("a", *trial[:2]) for trial in trials))
    assert evaluate(daemon, tmp_path, "digits") == [trial[2] for trial in trials]


def test_eval_of_answers_needs_no_enrolment(daemon, spoken, tmp_path):
    call = spoken("15213")
    write_list(tmp_path / "trials.tsv", ("audio", "text"), (call, "15213"), (call, "90647"))
    assert evaluate(daemon, tmp_path, "answer") == ["match", "wrong_answer"]
