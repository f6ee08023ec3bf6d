"""Prompted digits, replay, and stepping up from one to the other."""

import time
from itertools import chain

import pytest
from harness import Daemon, Feed, fails, pb, verify_stream
from speech import STRINGS, enrol_digits, over_another_line, say
from switchboard import LISTENERS, RtpCall, agi, rtp_packets


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    settings = {"remember_attempts": None, "stall_ms": 60000, **LISTENERS}
    with Daemon(tmp_path_factory.mktemp("digits"), **settings) as running:
        assert enrol_digits(running.admin, "ada").speaker.digit_takes == 3
        yield running


def test_both_the_digits_and_the_voice_are_checked(daemon):
    admin = daemon.admin
    steps = [admin.Begin(speaker="ada") for _ in range(3)]
    assert all(s.ask == pb.DIGITS and s.prompt.isdigit() and len(s.prompt) == 6 for s in steps)
    assert len({step.prompt for step in steps}) > 1
    assert admin.reply(steps[0], say(steps[0].prompt)).verdict == pb.ACCEPT
    assert admin.reply(steps[1], say(steps[1].prompt, voice="slt")).verdict == pb.REJECT
    others = "".join(sorted(set(STRINGS[0]) - set(steps[2].prompt)))
    assert admin.reply(steps[2], say(others + others[:2])).reason == pb.WRONG_PHRASE


def test_a_prompt_works_once_for_one_speaker_in_one_tenant(daemon):
    admin = daemon.admin
    step = admin.Begin(speaker="ada", false_accept_rate="high")
    with daemon.scratch() as other, fails("NOT_FOUND", "unknown, used or expired"):
        other.reply(step, b"")
    again = admin.reply(step, b"").next
    with fails("NOT_FOUND", "unknown, used or expired"):
        admin.reply(step, say(step.prompt))
    with fails("INVALID_ARGUMENT", "stricter"):
        admin.verify("ada", b"", step=again.id, false_accept_rate="medium")
    with fails("INVALID_ARGUMENT", "another speaker"):
        admin.verify("bea", b"", step=admin.Begin(speaker="ada").id)
    with fails("PERMISSION_DENIED", "scratch"):
        admin.verify("ada", say("804173"), trial=pb.Trial(mode=pb.DIGITS, text="804173"))


def test_a_speaker_with_only_digits_is_said_to_lack_a_pass_phrase(daemon):
    with fails("NOT_FOUND", "no voiceprint for a pass-phrase"):
        daemon.admin.verify("ada", say("804173"))


def test_a_prompt_expires(tmp_path):
    with Daemon(tmp_path, step_ms=100) as daemon:
        enrol_digits(daemon.admin, "ada")
        step = daemon.admin.Begin(speaker="ada")
        time.sleep(step.expires_in_ms / 1000 + 0.05)
        with fails("NOT_FOUND", "expired"):
            daemon.admin.reply(step, say(step.prompt))


def test_digits_have_their_own_calibration(tmp_path):
    calibration = tmp_path / "calibration"
    calibration.write_text("scale = 1\noffset = 0\ntail_origin = 1000\ntail_slope = 1\n")
    with Daemon(tmp_path, digit_calibration=calibration) as daemon:
        enrol_digits(daemon.admin, "ada")
        step = daemon.admin.Begin(speaker="ada")
        assert daemon.admin.reply(step, say(step.prompt)).verdict == pb.REJECT


def test_enrolment_goes_on_until_all_ten_digits_are_covered(daemon):
    admin, partial = daemon.admin, ["139045", "753104", "324105"]
    with fails("FAILED_PRECONDITION", "all ten digits"):
        enrol_digits(admin, "bea", partial)
    with fails("INVALID_ARGUMENT", "needs them as its text"):
        admin.add_take("bea", b"", mode=pb.DIGITS)
    for text in partial:
        reply = admin.add_take("bea", say(text), finish=True, mode=pb.DIGITS, text=text)
    assert (reply.takes, reply.takes_needed, reply.HasField("speaker")) == (3, 1, False)
    assert sorted(reply.next_digits) == list("0123456789")
    reply = admin.add_take("bea", say(STRINGS[0]), finish=True, mode=pb.DIGITS, text=STRINGS[0])
    assert (reply.speaker.digit_takes, reply.speaker.takes) == (4, 0)


def test_switches_get_the_prompt(daemon):
    step = daemon.admin.Begin(speaker="ada")
    call = RtpCall(daemon.admin, pb.Order(verify=pb.Order.Claim(step=step.id)))
    call.send(*rtp_packets(say(step.prompt)))
    assert call.finish()[-1].outcome.verdict == pb.ACCEPT
    address = daemon.admin.GetCapacity().fastagi_address
    for request, length in (("verify?speaker=ada", 6), ("take?speaker=new&mode=Digits", 10)):
        variables = agi(address, daemon.token, request)
        assert (variables["VIV_ASK"], len(variables["VIV_PROMPT"])) == ("digits", length)


def test_recordings_are_refused_also_after_a_restart(tmp_path, voices):
    with Daemon(tmp_path, remember_attempts=None) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
        daemon.stop()
        daemon.start(remember_attempts=None)
        for audio in (voices.genuine, over_another_line(voices.genuine), voices.takes[0]):
            outcome = daemon.admin.verify("ada", audio)
            assert (outcome.verdict, outcome.reason) == (pb.REJECT, pb.REPLAY)
            assert not outcome.adapted
            assert not outcome.HasField("next")
        assert daemon.admin.verify("ada", voices.takes[4]).verdict == pb.ACCEPT
        assert daemon.query("SELECT count(*), max(length(sealed)) < 2100 FROM fingerprints") == [
            (1, 1)
        ]
        daemon.admin.DeleteSpeaker(speaker="ada")
        assert not daemon.query("SELECT * FROM fingerprints")


def test_a_scratch_tenant_remembers_only_the_takes(daemon, voices):
    with daemon.scratch() as scratch:
        scratch.enrol("ada", voices.takes[:3], text=voices.text)
        calls = (voices.genuine, voices.genuine, voices.takes[0])
        assert [scratch.verify("ada", c).reason for c in calls] == [pb.MATCH, pb.MATCH, pb.REPLAY]


def test_parallel_calls_cannot_share_a_recording(daemon, voices):
    daemon.admin.enrol("cy", voices.takes[:3], text=voices.text)
    stream = verify_stream("cy", voices.genuine)
    gate = Feed(*stream[:5])
    calls = [daemon.admin.StreamVerify(chain(gate, stream[5:])) for _ in range(4)]
    daemon.wait_for_channels(len(calls))
    gate.close()
    assert sorted(next(call).outcome.reason for call in calls) == [pb.MATCH] + [pb.REPLAY] * 3
    assert daemon.audit("cy").count(("verify", "accept", "match")) == 1


def test_a_replay_steps_up_to_digits_and_never_to_questions(daemon, voices):
    admin = daemon.admin
    admin.enrol("dee", voices.takes[:3], text=voices.text)
    questions = [pb.Question(prompt=text, answer=text) for text in ("15213", "Ohio")]
    admin.SetQuestions(speaker="dee", questions=questions)
    assert not admin.verify("dee", voices.takes[0]).HasField("next")
    enrol_digits(admin, "dee")
    assert admin.verify("dee", b"").next.ask == pb.PHRASE
    for voice, verdict in (("slt", pb.REJECT), ("rms", pb.ACCEPT)):
        first = admin.verify("dee", voices.takes[0])
        assert (first.reason, first.next.ask) == (pb.REPLAY, pb.DIGITS)
        last = admin.reply(first.next, say(first.next.prompt, voice=voice))
        assert (last.verdict, last.HasField("next")) == (verdict, False)


@pytest.fixture(scope="module")
def doubting(tmp_path_factory, voices):
    """Settings whose threshold is just out of the impostor's reach. It takes a few tries,
    since the engine looks harder at a call that is near the threshold."""
    folder, threshold = tmp_path_factory.mktemp("doubting"), 0
    settings = {"calibration": folder / "calibration", "early_verdicts": False}
    for _ in range(5):
        settings["calibration"].write_text(
            f"scale = 1\noffset = {3 - threshold}\ntail_origin = {threshold}\ntail_slope = 0.001\n"
        )
        with Daemon(folder, **settings) as daemon, daemon.scratch(decoder="viterbi") as scratch:
            scratch.enrol("ada", voices.takes[:3], text=voices.text)
            outcome = scratch.verify("ada", voices.impostor)
        if outcome.reason == pb.UNSURE:
            return settings
        threshold = outcome.evidence + 1
    raise AssertionError("no threshold left the call unsure")


@pytest.mark.parametrize("step_up", [True, False])
def test_an_unsure_phrase_steps_up_and_its_evidence_is_added(doubting, tmp_path, voices, step_up):
    settings = {**doubting, "step_up": step_up}
    with Daemon(tmp_path, **settings) as strict, strict.scratch(decoder="viterbi") as ivr:
        ivr.enrol("ada", voices.takes[:3], text=voices.text)
        first = ivr.verify("ada", voices.impostor)
        again = ivr.reply(first.next, voices.impostor)
        assert (again.reason, again.score, again.next.ask) == (pb.UNSURE, first.score, pb.PHRASE)

        questions = [pb.Question(prompt=text, answer=text) for text in ("15213", "Ohio")]
        ivr.SetQuestions(speaker="ada", questions=questions)
        assert ivr.verify("ada", voices.impostor).next.ask == (pb.ANSWER if step_up else pb.PHRASE)

        enrol_digits(ivr, "ada")
        step = ivr.verify("ada", voices.impostor).next
        assert step.ask == (pb.DIGITS if step_up else pb.PHRASE)
        if step_up:
            audio = say(step.prompt)
            alone = ivr.verify("ada", audio, trial=pb.Trial(mode=pb.DIGITS, text=step.prompt))
            chained = ivr.reply(step, audio)
            assert chained.verdict == pb.ACCEPT
            assert chained.score - alone.score == pytest.approx(first.score / 2, abs=0.05)
