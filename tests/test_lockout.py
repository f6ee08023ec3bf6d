"""No way of asking gives more tries than lockout allows, and no honest call uses one up."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ULAW, Daemon, Feed, fails, pb, verify_stream, wait_for
from switchboard import LISTENERS, agi, pcm, send_audiosocket
from test_cli import viv, viv_json
from test_questions import RIGHT, WRONG, interview, set_questions

TRIES, LOCK_S, DAY_MS = 5, 300, 86400000
DEFAULTS = {"lockout_failures": None, "adapt": False, "stall_ms": 60000, **LISTENERS}
SILENCE = b"\xff" * 8000


@pytest.fixture(scope="module")
def shared(tmp_path_factory, voices):
    with Daemon(tmp_path_factory.mktemp("lockout"), **DEFAULTS) as running:
        running.admin.enrol("ada", voices.takes[:3], text=voices.text)
        set_questions(running.admin, "ada")
        set_questions(running.admin, "bob")
        yield running


@pytest.fixture
def daemon(shared):
    yield shared
    shared.wait_for_channels(0)
    assert held(shared) == 0
    for name in ("ada", "bob"):
        shared.admin.Unlock(speaker=name)


def failures(daemon, speaker="ada"):
    return daemon.admin.GetSpeaker(speaker=speaker).failures


def held(daemon):
    return daemon.query("SELECT coalesce(sum(held), 0) FROM lockouts")[0][0]


def fail(daemon, voices, times):
    return [daemon.admin.verify("ada", voices.impostor) for _ in range(times)][-1]


def opening(audio):
    """In one message, since a remainder too short for a verdict would wait unheard."""
    return Feed(pb.VerifyRequest(speaker="ada", format=ULAW, audio=[audio[:9600]]))


def half_said(daemon, audio, **options):
    """A live call whose caller has begun to speak, and is not yet judged."""
    feed = opening(audio)
    return feed, daemon.admin.StreamVerify(feed, **options)


def let_time_pass(daemon, ms):
    daemon.change("UPDATE lockouts SET until_ms = until_ms - ?", ms)


def test_failures_lock_for_a_growing_time(daemon, voices):
    assert not fail(daemon, voices, TRIES - 1).locked_until
    for seconds in (LOCK_S, 2 * LOCK_S, 4 * LOCK_S):
        before = time.time()
        last = fail(daemon, voices, 1)
        assert (
            last.scored and before + seconds - 1 <= last.locked_until <= time.time() + seconds + 1
        )
        for audio in (voices.genuine, voices.impostor):
            turned_away = pb.Outcome(verdict=pb.REJECT, reason=pb.LOCKED)
            turned_away.locked_until = last.locked_until
            assert daemon.admin.verify("ada", audio) == turned_away
        let_time_pass(daemon, 1000 * seconds)
    assert ("verify", "reject", "locked") in daemon.audit("ada")
    assert ("lock", None, None) in daemon.audit("ada")
    daemon.change("UPDATE lockouts SET failures = 900")
    assert fail(daemon, voices, 1).locked_until <= time.time() + DAY_MS / 1000 + 1
    let_time_pass(daemon, DAY_MS)
    assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
    assert not daemon.query("SELECT * FROM lockouts")


def test_ordinary_use_never_locks(daemon, voices):
    for _ in range(2):
        fail(daemon, voices, TRIES - 1)
        for audio in (SILENCE * 6, b"", voices.genuine[:4800]):
            for _ in range(TRIES):
                assert not list(daemon.admin.StreamVerify(verify_stream("ada", audio)))[
                    -1
                ].outcome.scored
        feed = Feed(*verify_stream("ada", SILENCE))
        call = daemon.admin.StreamVerify(feed)
        daemon.wait_for_channels(1)
        call.cancel()
        feed.close()
        daemon.wait_for_channels(0)
        assert failures(daemon) == TRIES - 1
        (event,) = daemon.admin.StreamVerify(verify_stream("ada", voices.genuine))
        assert event.outcome.verdict == pb.ACCEPT and failures(daemon) == 0
    fail(daemon, voices, 3)
    let_time_pass(daemon, 2 * DAY_MS)
    assert failures(daemon) == 1


def test_recordings_in_parallel_get_no_more_scores(daemon, voices):
    with ThreadPoolExecutor(20) as pool:
        outcomes = list(pool.map(lambda _: daemon.admin.verify("ada", voices.impostor), range(20)))
    assert sum(outcome.reason != pb.LOCKED for outcome in outcomes) == TRIES
    assert sum(outcome.scored for outcome in outcomes) == failures(daemon) == TRIES


def test_live_calls_hold_their_tries_and_a_hang_up_spends_one(daemon, voices):
    fail(daemon, voices, 2)
    calls = [half_said(daemon, voices.impostor) for _ in range(TRIES - 2)]
    wait_for(lambda: held(daemon) == TRIES - 2)
    feed, extra = half_said(daemon, voices.genuine)
    assert next(extra).outcome == pb.Outcome(verdict=pb.REJECT, reason=pb.LOCKED)
    feed.close()
    assert daemon.admin.verify("ada", voices.genuine).reason == pb.LOCKED
    for feed, call in calls:
        call.cancel()
        feed.close()
    daemon.wait_for_channels(0)
    assert failures(daemon) == TRIES
    assert daemon.admin.verify("ada", voices.genuine).locked_until


def test_a_call_that_is_spoilt_after_it_was_weighed_counts(daemon, voices):
    outcome = daemon.admin.verify("ada", voices.genuine[:16000] + (bytes(20) + b"\x80" * 20) * 1000)
    assert (outcome.reason, outcome.scored, failures(daemon)) == (pb.CLIPPED, False, 1)


def test_bad_audio_after_speech_counts_but_a_failure_of_ours_does_not(daemon, voices):
    feed = opening(voices.impostor)

    def then_garbage():
        yield from feed
        yield b"\xff\xff"

    call = daemon.admin.StreamVerify(then_garbage())
    wait_for(lambda: held(daemon) == 1)
    feed.close()
    with fails("INVALID_ARGUMENT"):
        next(call)
    wait_for(lambda: failures(daemon) == 1)

    daemon.change(
        "CREATE TRIGGER fault BEFORE INSERT ON audit WHEN new.score IS NOT NULL"
        " BEGIN SELECT abs(-9223372036854775807 - 1); END"
    )
    for _ in range(TRIES):
        with fails("INTERNAL"):
            list(daemon.admin.StreamVerify(verify_stream("ada", voices.impostor)))
    daemon.change("DROP TRIGGER fault")
    assert failures(daemon) == 1


def test_a_round_of_questions_is_one_try_and_a_lock_ends_the_chain(daemon, voices):
    assert interview(daemon.admin, "bob", WRONG)[-1].reason == pb.WRONG_ANSWER
    assert failures(daemon, "bob") == 1
    assert interview(daemon.admin, "bob", RIGHT)[-1].verdict == pb.ACCEPT
    assert failures(daemon, "bob") == 0

    early = daemon.admin.Begin(speaker="ada", mode=pb.ANSWER)
    fail(daemon, voices, TRIES - 1)
    last = daemon.admin.verify("ada", voices.takes[0])
    assert last.reason == pb.REPLAY and last.locked_until and not last.HasField("next")
    reply = daemon.admin.reply(early, voices.genuine)
    assert reply.reason == pb.LOCKED and not reply.HasField("next")


def test_a_dialplan_hears_of_the_lock_and_an_admin_lifts_it(daemon, voices, voice_folder):
    fail(daemon, voices, TRIES)
    ports, state = daemon.admin.GetCapacity(), ["--state", daemon.state]
    ticket = agi(ports.fastagi_address, daemon.token, "verify?speaker=ada")["VIV_TICKET"]
    send_audiosocket(ports.audiosocket_address, ticket, pcm(voices.genuine))
    result = agi(ports.fastagi_address, daemon.token, f"result?ticket={ticket}")
    assert (result["VIV_VERDICT"], result["VIV_REASON"]) == ("reject", "locked")

    call = [*state, "verify", "ada", voice_folder / "rms-pass-6.wav"]
    assert "locked_until" in viv(*call, code=1).stdout
    assert viv_json(*state, "speakers", "show", "ada")["failures"] == TRIES
    assert "locked_until" not in viv_json(*state, "speakers", "unlock", "ada")
    viv(*call)
    viv(*state, "speakers", "unlock", "nobody", code=66)


def test_a_scratch_tenant_counts_and_never_refuses(daemon, voices):
    with daemon.scratch() as scratch:
        scratch.enrol("ada", voices.takes[:3], text=voices.text)
        assert all(scratch.verify("ada", voices.impostor).scored for _ in range(TRIES + 2))
        assert scratch.GetSpeaker(speaker="ada").failures == TRIES + 2
        assert scratch.verify("ada", voices.genuine).verdict == pb.ACCEPT


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_keeps_the_failures_and_gives_back_the_calls_that_it_cut(tmp_path, voices, how):
    with Daemon(tmp_path, drain_ms=0, **DEFAULTS) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        fail(daemon, voices, TRIES - 1)
        feed, call = half_said(daemon, voices.genuine)
        wait_for(lambda: held(daemon) == 1)
        daemon.process.send_signal(how)
        with fails("UNAVAILABLE"):
            next(call)
        feed.close()
        daemon.stop(how if how == signal.SIGKILL else None)
        daemon.start(**DEFAULTS)
        assert fail(daemon, voices, 1).scored
        daemon.stop(how)
        daemon.start(**DEFAULTS)
        assert daemon.admin.verify("ada", voices.genuine).reason == pb.LOCKED


def test_an_interim_score_is_a_try_whatever_follows(tmp_path, voices):
    settings = {**DEFAULTS, "early_verdicts": False, "lockout_failures": 2}
    speech = verify_stream("ada", voices.impostor * 4)
    speech[0].mode, speech[0].false_accept_rate = pb.FREE, "0.000001"
    with Daemon(tmp_path, **settings) as daemon:
        daemon.admin.enrol("ada", [b"".join([*voices.takes, voices.genuine] * 2)], mode=pb.FREE)
        *scores, last = daemon.admin.StreamVerify(speech)
        assert scores and last.outcome.verdict != pb.ACCEPT and failures(daemon) == 1

        feed = Feed(*speech)
        call = daemon.admin.StreamVerify(feed)
        assert next(call).HasField("score")
        daemon.stop(signal.SIGKILL)
        feed.close()
        daemon.start(**settings)
        (event,) = daemon.admin.StreamVerify(speech)
        assert event.outcome.reason == pb.LOCKED
