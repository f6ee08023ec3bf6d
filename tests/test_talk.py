"""Free speech through a real daemon, on every transport, and through `viv`."""

import functools
import json
import shutil
import subprocess

import pytest
from harness import BUILD, SOURCE, ULAW, Daemon, Feed, chunks, fails, pb
from speech import over_another_line, say, sox
from switchboard import (
    LISTENERS,
    RtpCall,
    agi,
    pcm,
    rtp_packet,
    send_audiosocket,
    send_websocket,
    twilio_messages,
)

SAYINGS = {
    "enrol": "I would like to move some money from my savings to the account that pays the rent, "
    "because the landlord has changed his bank again. Last month the payment came back twice, and "
    "nobody could tell me why. Please also send a new card to my office, since the old one split "
    "down the middle while I was buying fuel on the way north.",
    "call": "Good morning, I am ringing about a parcel which should have arrived on Thursday. The "
    "driver left a note through the door, but the number on it was too faint to read, and your "
    "depot never answers. Could you look it up for me and say when he will come round again?",
    "later": "While you are there, my sister wants to know whether the insurance covers a journey "
    "by boat, for she is taking the children over to the islands in June and has lost the leaflet.",
}
RAW = ["-t", "ul", "-r", "8000", "-c", "1"]
SECOND = 8000
SILENCE = b"\xff" * SECOND


@functools.cache
def talk(saying, voice="rms"):
    return say(SAYINGS[saying], voice=voice)


def sound(*synth):
    return sox(["-n", *RAW, "-", "synth", *synth, "gain", "-20"])


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("talk"), talk_silence_ms=20000, **LISTENERS) as running:
        assert running.admin.enrol("ada", [talk("enrol")], mode=pb.FREE).speaker.free_takes == 1
        yield running


def stream(audio, size=800, speaker="ada", **fields):
    first = pb.VerifyRequest(speaker=speaker, format=ULAW, mode=pb.FREE, **fields)
    return [first, *(pb.VerifyRequest(audio=[chunk]) for chunk in chunks(audio, size))]


def kinds(events):
    return [kind for event in events if (kind := event.WhichOneof("event")) != "score"]


def test_a_caller_is_accepted_early_and_another_is_not(daemon):
    outcome = daemon.admin.verify("ada", talk("call"), mode=pb.FREE)
    assert (outcome.verdict, outcome.early) == (pb.ACCEPT, True)
    assert outcome.audio_ms < len(talk("call")) / 8
    assert daemon.admin.verify("ada", talk("call", "slt"), mode=pb.FREE).reason == pb.VOICE_MISMATCH


@pytest.mark.parametrize("size", [37, 4000])
def test_how_the_audio_is_cut_changes_nothing(daemon, size):
    whole = daemon.admin.verify("ada", talk("call"), mode=pb.FREE)
    events = list(daemon.admin.StreamVerify(stream(talk("call")[: 9 * SECOND], size)))
    assert kinds(events) == ["outcome"] and events[-1].outcome == whole


def test_ringing_and_waiting_before_the_speech_do_no_harm(daemon):
    audio = 3 * (sound("2", "sine", "425") + 4 * SILENCE) + talk("call")
    assert daemon.admin.verify("ada", audio, mode=pb.FREE).verdict == pb.ACCEPT


def test_what_is_not_enough_speech_is_inconclusive(daemon):
    for audio, reason in [
        (b"", pb.NO_INPUT),
        (30 * SILENCE, pb.NO_INPUT),
        (sound("8", "sine", "425"), pb.NOT_SPEECH),
        (talk("call")[: 2 * SECOND], pb.TOO_SHORT),
    ]:
        outcome = daemon.admin.verify("ada", audio, mode=pb.FREE)
        assert (outcome.verdict, outcome.reason, outcome.scored) == (pb.INCONCLUSIVE, reason, False)
        assert outcome.audio_ms < 27000 and outcome.next.ask == pb.FREE


@pytest.mark.parametrize("start", [0, 5.003])
def test_any_part_of_the_enrolment_is_a_replay(daemon, start):
    audio = over_another_line(talk("enrol")[int(start * SECOND) :])
    assert daemon.admin.verify("ada", audio, mode=pb.FREE).reason == pb.REPLAY


def test_scores_stream_and_cost_a_try_and_an_accepted_call_is_remembered(tmp_path):
    settings = {"early_verdicts": False, "lockout_failures": 2, "remember_attempts": True}
    with Daemon(tmp_path, **settings) as daemon:
        daemon.admin.enrol("ada", [talk("enrol")], mode=pb.FREE)
        assert daemon.admin.verify("ada", talk("call"), mode=pb.FREE).verdict == pb.ACCEPT
        assert daemon.admin.verify("ada", talk("call"), mode=pb.FREE).reason == pb.REPLAY
        feed = Feed(*stream(talk("call", "slt")[: 9 * SECOND]))
        call = daemon.admin.StreamVerify(feed)
        score = next(call).score
        assert score.score < 0 and 0 < score.speech_ms <= score.audio_ms
        call.cancel()
        feed.close()
        daemon.wait_for_channels(0)
        assert daemon.admin.verify("ada", talk("later"), mode=pb.FREE).reason == pb.LOCKED


def test_a_followed_call_is_accepted_at_once_and_stays_so(daemon):
    feed = Feed(*stream(talk("call") + talk("later"), follow=True))
    call = daemon.admin.StreamVerify(feed)
    assert next(e for e in call if not e.HasField("score")).accepted.verdict == pb.ACCEPT
    assert daemon.audit("ada")[-1] == ("free", "accept", "match")
    feed.close()
    (last,) = call
    assert last.outcome.verdict == pb.ACCEPT
    assert last.outcome.audio_ms == len(talk("call") + talk("later")) // 8
    assert daemon.audit("ada")[-1] == ("follow", "accept", "match")


def test_a_followed_call_does_not_end_in_an_accept_once_its_speaker_is_erased(daemon):
    daemon.admin.enrol("gone", [talk("enrol")], mode=pb.FREE)
    feed = Feed(*stream(talk("call"), speaker="gone", follow=True))
    call = daemon.admin.StreamVerify(feed)
    assert next(e for e in call if not e.HasField("score")).accepted.verdict == pb.ACCEPT
    daemon.admin.DeleteSpeaker(speaker="gone")
    feed.close()
    with fails("NOT_FOUND"):
        list(call)


def check_takeover(events):
    assert kinds(events)[-2:] == ["speaker_change", "outcome"]
    change, outcome = events[-2].speaker_change, events[-1].outcome
    assert (outcome.verdict, outcome.reason) == (pb.REJECT, pb.SPEAKER_CHANGED)
    assert (
        abs(change.change_ms - len(talk("call")) / 8) < 4000 and change.audio_ms > change.change_ms
    )


def test_another_voice_withdraws_the_accept(daemon):
    audio = talk("call") + talk("later", "slt")
    events = list(daemon.admin.StreamVerify(stream(audio, follow=True)))
    check_takeover(events)
    assert kinds(events)[0] == "accepted"
    assert daemon.audit("ada")[-2:] == [
        ("free", "accept", "match"),
        ("follow", "reject", "speaker_changed"),
    ]
    assert daemon.admin.verify("ada", audio, mode=pb.FREE, follow=True) == events[-1].outcome
    assert daemon.admin.verify("ada", audio, mode=pb.FREE).verdict == pb.ACCEPT


def test_a_ticket_tells_of_a_change(daemon):
    ticket = daemon.admin.CreateTicket(verify={"speaker": "ada", "mode": pb.FREE, "follow": True})
    watch = daemon.admin.WatchTicket(ticket=ticket.ticket)
    url = f"ws://{daemon.admin.GetCapacity().websocket_address}/twilio"
    send_websocket(url, twilio_messages(ticket.ticket, talk("call") + talk("later", "slt")))
    check_takeover(list(watch))


def test_rtp_is_followed(daemon):
    call = RtpCall(
        daemon.admin, pb.Order(verify={"speaker": "ada", "mode": pb.FREE, "follow": True})
    )
    call.send(*rtp_packets_of_100_ms(talk("call")[: 9 * SECOND]))
    assert next(e for e in call.events if not e.HasField("score")).accepted.verdict == pb.ACCEPT
    call.events.cancel()
    call.socket.close()


def rtp_packets_of_100_ms(audio):
    """Few enough for a socket's buffer, since they are sent all at once."""
    return [rtp_packet(part, i, 800 * i) for i, part in enumerate(chunks(audio, 800))]


def test_a_dialplan_enrols_and_verifies(daemon):
    ports = daemon.admin.GetCapacity()

    def converse(script, audio):
        asked = agi(ports.fastagi_address, daemon.token, script)
        assert asked["VIV_ASK"] == "free"
        send_audiosocket(ports.audiosocket_address, asked["VIV_TICKET"], pcm(audio + 27 * SILENCE))
        return agi(ports.fastagi_address, daemon.token, f"result?ticket={asked['VIV_TICKET']}")

    assert converse("take?speaker=bo&mode=free", talk("enrol"))["VIV_ENROLLED"] == "yes"
    assert converse("verify?speaker=bo", talk("call"))["VIV_VERDICT"] == "accept"


def test_takes_add_up_and_must_be_one_voice(daemon):
    add = functools.partial(daemon.admin.add_take, "cy", mode=pb.FREE, finish=True)
    first = add(talk("call")[: 10 * SECOND])
    assert (first.takes, first.takes_needed, first.HasField("speaker")) == (1, 1, False)
    with fails("FAILED_PRECONDITION", "15 seconds"):
        daemon.admin.FinishEnrolment(speaker="cy", mode=pb.FREE)
    assert add(5 * SILENCE).outcome.reason == pb.NO_INPUT
    other = add(talk("later", "slt")).outcome
    assert (other.reason, other.take) == (pb.TAKE_DISAGREES, 2)
    assert add(talk("enrol")).speaker.free_takes == 2
    assert (
        daemon.admin.enrol("di", [talk("call")[: 8 * SECOND]], mode=pb.FREE).outcome.reason
        == pb.TOO_SHORT
    )


def test_doubt_goes_on_to_the_pass_phrase(tmp_path, voices):
    calibration = tmp_path / "doubtful"
    calibration.write_text("scale = 0.01\noffset = 0\ntail_origin = 1000\ntail_slope = 1\n")
    with Daemon(tmp_path, free_calibration=calibration) as daemon:
        daemon.admin.enrol("ada", [talk("enrol")], mode=pb.FREE)
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        outcome = daemon.admin.reply(daemon.admin.Begin(speaker="ada", mode=pb.FREE), talk("later"))
        assert (outcome.reason, outcome.next.ask) == (pb.UNSURE, pb.PHRASE)
        assert daemon.admin.reply(outcome.next, voices.genuine).verdict == pb.ACCEPT


def test_wrong_requests_name_their_cause(daemon):
    with fails("INVALID_ARGUMENT", "only free speech"):
        daemon.admin.verify("ada", SILENCE, follow=True)
    with fails("INVALID_ARGUMENT", "use Begin"):
        daemon.admin.verify("ada", SILENCE, mode=pb.DIGITS)
    with fails("NOT_FOUND", "a pass-phrase"):
        daemon.admin.verify("ada", SILENCE)
    with fails("INVALID_ARGUMENT", "no pass-phrase"):
        daemon.admin.enrol("ed", [talk("enrol")], mode=pb.FREE, text="open sesame")


def test_other_models_rebuild_the_voiceprint_and_a_stale_cohort_is_refused(tmp_path):
    models = shutil.copytree(SOURCE / "models/default", tmp_path / "models")
    with Daemon(tmp_path, model_set=models) as daemon:
        daemon.admin.enrol("ada", [talk("enrol")], mode=pb.FREE)
        before = daemon.admin.verify("ada", talk("call"), mode=pb.FREE)
        daemon.stop()
        (models / "target").write_text("adapted")
        daemon.start(model_set=models)
        assert daemon.admin.verify("ada", talk("call"), mode=pb.FREE) == before
    with (models / "cohort").open("r+b") as cohort:
        cohort.write(b"vivc" + bytes(8))
    assert (
        "viv train --cohort" in viv("segment", "--models", models, write(tmp_path, SILENCE)).stderr
    )


def viv(*arguments):
    return subprocess.run([BUILD / "viv", *arguments], capture_output=True, text=True, check=False)


def write(folder, audio, name="call"):
    path = folder / f"{name}.ulaw"
    path.write_bytes(audio)
    return path


def test_viv_enrols_from_a_long_recording_and_verifies(daemon, tmp_path):
    def run(command, audio, *options):
        return viv(
            "--state",
            daemon.state,
            command,
            "flo",
            write(tmp_path, audio),
            "--mode",
            "free",
            *options,
        )

    long = 250 * SILENCE + talk("enrol")
    assert run("enroll", long).returncode == 0
    assert run("verify", 70 * SILENCE + talk("call")).stdout.startswith("accept: match")
    changed = run("verify", talk("call") + talk("later", "slt"), "--follow", "--json")
    assert changed.returncode == 1 and json.loads(changed.stdout)["change_ms"] > 0
    assert "is over 240 seconds" in run("verify", long, "--follow").stderr


def test_an_evaluation_in_the_wrong_mode_says_so(tmp_path):
    write(tmp_path, talk("enrol"), "enrol")
    write(tmp_path, talk("call")[: 2 * SECOND], "call")
    (tmp_path / "enroll.tsv").write_text("voiceprint\taudio\nada\tenrol.ulaw\n")
    (tmp_path / "trials.tsv").write_text("voiceprint\taudio\tkind\nada\tcall.ulaw\ttarget\n")
    assert "1 of 1 targets got no score" in viv("eval", tmp_path).stderr


@pytest.mark.parametrize("scorer", ["both", "gmm", "network"])
def test_viv_evaluates_each_scorer(tmp_path, scorer):
    for name in ("enrol", "call"):
        write(tmp_path, talk(name), name)
    write(tmp_path, talk("call", "slt"), "other")
    (tmp_path / "enroll.tsv").write_text("voiceprint\taudio\nada\tenrol.ulaw\n")
    (tmp_path / "trials.tsv").write_text("voiceprint\taudio\nada\tcall.ulaw\nada\tother.ulaw\n")
    run = viv("eval", tmp_path, "--mode", "free", "--scorer", scorer, "--out", tmp_path / "out")
    assert run.returncode == 0, run.stderr
    genuine, other = (row.split("\t")[3] for row in (tmp_path / "out").read_text().splitlines()[1:])
    assert genuine == "accept" != other


def test_viv_segments_a_conversation(tmp_path):
    parts = [talk("call"), talk("later", "slt"), sound("3", "sine", "1000"), talk("later")]
    printed = viv("segment", write(tmp_path, b"".join(parts)), "--json").stdout
    segments = json.loads(printed)["segments"]
    assert [s["start_ms"] for s in segments] == [0, *(s["end_ms"] for s in segments[:-1])]
    assert segments[-1]["end_ms"] == sum(map(len, parts)) // 8

    def mostly(start, length):
        def overlap(s):
            return min(s["end_ms"], (start + length) / 8) - max(s["start_ms"], start / 8)

        segment = max(segments, key=overlap)
        return segment["sound"], segment.get("speaker")

    found = [mostly(sum(map(len, parts[:i])), len(part)) for i, part in enumerate(parts)]
    assert found == [("speech", 1), ("speech", 2), ("other", None), ("speech", 1)]
    assert viv("segment", write(tmp_path, SILENCE)).stdout.split()[4:] == [
        "0.00",
        "1.00",
        "silence",
    ]
