"""Questions with secret answers, and the enrolment that follows them."""

from functools import cache

import pytest
from harness import Daemon, fails, pb
from speech import say
from switchboard import LISTENERS, agi, pcm, send_audiosocket

QUESTIONS = {"zip": "15213", "phone": "412-268-3000", "town": "Pittsburgh"}
RIGHT = ["one five two one three", "four one two two six eight three zero zero zero", "Pittsburgh"]
WRONG = ["nine eight seven four six", "seven oh five nine nine four six eight seven one", "Miami"]
spoken = cache(say)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("questions"), log_level="debug", **LISTENERS) as running:
        set_questions(running.admin, "ada")
        yield running


def set_questions(client, speaker, questions=QUESTIONS, **fields):
    questions = [pb.Question(prompt=p, answer=answer) for p, answer in questions.items()]
    return client.SetQuestions(speaker=speaker, questions=questions, **fields)


def interview(client, speaker, answers):
    """Returns each answer's outcome."""
    step, outcomes = client.Begin(speaker=speaker), []
    for prompt, answer in zip(QUESTIONS, answers):
        assert (step.ask, step.prompt) == (pb.ANSWER, prompt)
        outcomes.append(client.reply(step, spoken(answer)))
        step = outcomes[-1].next
    return outcomes


def test_right_answers_pass(daemon):
    *early, last = interview(daemon.admin, "ada", RIGHT)
    assert {(o.verdict, o.reason) for o in early} == {(pb.INCONCLUSIVE, pb.MORE_NEEDED)}
    assert (last.verdict, last.reason, last.HasField("next")) == (pb.ACCEPT, pb.MATCH, False)


@pytest.mark.parametrize("known", [{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}], ids=str)
def test_a_wrong_answer_fails_the_caller_and_nothing_shows_which(daemon, known):
    answers = [(RIGHT if i in known else WRONG)[i] for i in range(3)]
    outcomes = interview(daemon.admin, "ada", answers)
    assert not outcomes[-1].HasField("next")
    for outcome in outcomes:
        outcome.ClearField("next")
        outcome.ClearField("audio_ms")
    more = pb.Outcome(verdict=pb.INCONCLUSIVE, reason=pb.MORE_NEEDED)
    assert outcomes == [more, more, pb.Outcome(verdict=pb.REJECT, reason=pb.WRONG_ANSWER)]
    assert daemon.query("SELECT count(score) FROM audit WHERE action = 'answer'") == [(0,)]


@pytest.mark.parametrize(("last", "verdict"), [("90048", pb.ACCEPT), ("98746", pb.REJECT)])
def test_right_answers_do_not_outweigh_a_wrong_one(daemon, last, verdict):
    said = ["15213", "4122683000", "73519", last]
    set_questions(daemon.admin, "al", dict(zip("abcd", [*said[:3], "90048"])))
    step = daemon.admin.Begin(speaker="al")
    for answer in said:
        outcome = daemon.admin.reply(step, spoken(answer))
        step = outcome.next
    assert outcome.verdict == verdict


def test_an_answer_ends_at_the_same_moment_right_or_wrong(daemon):
    set_questions(daemon.admin, "bea", {"zip": "90048-7766", "town": "Ohio"})
    ada, bea = (interview(daemon.admin, name, RIGHT[:1])[0] for name in ("ada", "bea"))
    assert (ada.reason, ada.audio_ms) == (bea.reason, bea.audio_ms)


def test_silence_is_asked_again_but_not_for_ever(daemon):
    step = daemon.admin.Begin(speaker="ada")
    for _ in range(3):
        assert step.prompt == "zip"
        outcome = daemon.admin.reply(step, b"")
        step = outcome.next
    assert (outcome.verdict, outcome.reason) == (pb.INCONCLUSIVE, pb.NO_INPUT)
    assert not outcome.HasField("next")


def test_answers_stay_secret_and_go_with_the_speaker(daemon):
    assert set_questions(daemon.admin, "cy").questions == list(QUESTIONS)
    shown = daemon.admin.GetSpeaker(speaker="cy").SerializeToString()
    files = b"".join(path.read_bytes() for path in [daemon.log, *daemon.state.iterdir()])
    assert b"Pittsburgh" not in shown + files
    assert b"412-268" not in shown + files
    count = "SELECT count(*) FROM secrets WHERE kind = 'questions'"
    [(before,)] = daemon.query(count)
    daemon.admin.DeleteSpeaker(speaker="cy")
    assert daemon.query(count) == [(before - 1,)]


def test_replacing_the_questions_ends_a_verification(daemon):
    set_questions(daemon.admin, "dee")
    step = interview(daemon.admin, "dee", RIGHT[:2])[-1].next
    set_questions(daemon.admin, "dee")
    with fails("ABORTED", "questions were replaced"):
        daemon.admin.reply(step, spoken(RIGHT[2]))
    assert not set_questions(daemon.admin, "dee", {}).id
    with fails("NOT_FOUND"):
        daemon.admin.Begin(speaker="dee")


@pytest.mark.parametrize(
    ("questions", "words"),
    [
        ({"zip": "15213"}, "2 to 8 questions"),
        ({str(n): str(1000 + n) for n in range(9)}, "2 to 8 questions"),
        ({"zip": "15213", "": "Ohio"}, "question 2: a prompt"),
        ({"zip": "15213", "town": ""}, "question 2"),
        ({"zip": "15213", "town": "1" * 200}, "over 128 bytes"),
        ({"born": "Ohio", "lives": "OHIO"}, "same answer"),
    ],
)
def test_bad_questions_are_refused(daemon, questions, words):
    with fails("INVALID_ARGUMENT", words):
        set_questions(daemon.admin, "eve", questions)


def test_an_operator_may_allow_a_single_answer(tmp_path):
    with Daemon(tmp_path, single_answer=True) as daemon:
        set_questions(daemon.admin, "ada", {"zip": "15213"})
        assert interview(daemon.admin, "ada", RIGHT[:1])[0].verdict == pb.ACCEPT
        assert interview(daemon.admin, "ada", WRONG[:1])[0].verdict == pb.REJECT
        daemon.stop()
        daemon.start()
        with fails("NOT_FOUND", "too few questions"):
            daemon.admin.Begin(speaker="ada", mode=pb.ANSWER)


def test_only_a_scratch_tenant_has_an_answer_judged_by_itself(daemon):
    trial = pb.Trial(mode=pb.ANSWER, text="15213")
    with fails("PERMISSION_DENIED", "scratch"):
        daemon.admin.verify("ada", spoken(RIGHT[0]), trial=trial)
    with daemon.scratch() as scratch:
        right, wrong = (scratch.verify("", spoken(s[0]), trial=trial) for s in (RIGHT, WRONG))
    assert (right.verdict, wrong.verdict) == (pb.ACCEPT, pb.REJECT)
    assert right.score > 0 > wrong.score


def test_three_calls_by_questions_make_a_voiceprint(daemon, voices):
    set_questions(daemon.admin, "flo", enrol_automatically=True, text=voices.text)
    ivr = daemon.client(daemon.admin.CreateToken(role=pb.VERIFY).token)
    with fails("PERMISSION_DENIED"):
        set_questions(ivr, "flo")
    assert not interview(ivr, "flo", WRONG)[-1].HasField("next")
    for call, take in enumerate(voices.takes[:3]):
        step = interview(ivr, "flo", RIGHT)[-1].next
        assert (step.ask, step.enrolling, step.prompt) == (pb.PHRASE, True, voices.text)
        refused = ivr.reply(step, voices.wrong)
        assert (refused.verdict, refused.automatic_take.reason) == (pb.ACCEPT, pb.WRONG_PHRASE)
        kept = ivr.reply(refused.next, take)
        assert (kept.verdict, kept.HasField("next")) == (pb.ACCEPT, False)
        expected = pb.AutomaticTake(reason=pb.MATCH, takes_needed=2 - call, enrolled=call == 2)
        assert kept.automatic_take == expected
    assert ("automatic_take", "reject", "wrong_phrase") in daemon.audit("flo")
    for audio, verdict in ((voices.genuine, pb.ACCEPT), (voices.impostor, pb.REJECT)):
        step = ivr.Begin(speaker="flo")
        assert (step.ask, step.enrolling) == (pb.PHRASE, False)
        outcome = ivr.reply(step, audio)
        assert (outcome.verdict, outcome.HasField("next")) == (verdict, False)


def test_a_take_does_not_bring_back_a_deleted_speaker(daemon, voices):
    set_questions(daemon.admin, "gus", enrol_automatically=True)
    step = interview(daemon.admin, "gus", RIGHT)[-1].next
    daemon.admin.DeleteSpeaker(speaker="gus")
    with fails("NOT_FOUND"):
        daemon.admin.reply(step, voices.genuine)


def test_a_dialplan_follows_the_same_loop(daemon, voices):
    set_questions(daemon.admin, "hal", enrol_automatically=True, text=voices.text)
    ports = daemon.admin.GetCapacity()
    replies = {**dict(zip(QUESTIONS, map(spoken, RIGHT))), voices.text: voices.genuine}
    request, asked = "verify?speaker=hal", []
    while request:
        call = agi(ports.fastagi_address, daemon.token, request)
        asked.append(call["VIV_ASK"])
        ticket = call["VIV_TICKET"]
        send_audiosocket(ports.audiosocket_address, ticket, pcm(replies[call["VIV_PROMPT"]]))
        result = agi(ports.fastagi_address, daemon.token, f"result?ticket={ticket}")
        request = result["VIV_STEP"] and f"next?step={result['VIV_STEP']}"
    assert asked == ["answer", "answer", "answer", "take"]
    assert (result["VIV_VERDICT"], result["VIV_TAKES_NEEDED"]) == ("accept", "2")
