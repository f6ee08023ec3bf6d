"""Verification over gRPC."""

import subprocess
from itertools import chain

import pytest
from harness import ULAW, Daemon, Feed, chunks, fails, pb, verify_stream

SILENCE = b"\xff" * 8000  # one second


def test_the_speaker_is_accepted_and_others_are_not(daemon, voices):
    genuine = daemon.admin.verify("ada", voices.genuine)
    assert (genuine.verdict, genuine.reason, genuine.scored) == (pb.ACCEPT, pb.MATCH, True)
    assert 0 < genuine.speech_ms < genuine.audio_ms
    assert (genuine.evidence, genuine.gaussians) == (0, 0)
    for audio in (voices.impostor, voices.wrong):
        assert daemon.admin.verify("ada", audio).verdict == pb.REJECT
    for audio in (b"", SILENCE):
        outcome = daemon.admin.verify("ada", audio)
        assert (outcome.verdict, outcome.reason) == (pb.INCONCLUSIVE, pb.NO_INPUT)


@pytest.mark.parametrize("size", [7, 160, 801, 100_000])
def test_the_cuts_do_not_change_the_outcome(daemon, voices, size):
    (event,) = daemon.admin.StreamVerify(verify_stream("ada", voices.genuine, size))
    assert event.outcome == daemon.admin.verify("ada", voices.genuine)


def convert(audio, *output):
    command = ["ffmpeg", "-v", "error", "-f", "mulaw", "-ar", "8000", "-i", "-", *output, "-"]
    return subprocess.check_output(command, input=audio)


def ogg_packets(data):
    packets = [b""]
    while data:
        sizes, data = data[27 : 27 + data[26]], data[27 + data[26] :]
        for size in sizes:
            packets[-1], data = packets[-1] + data[:size], data[size:]
            if size < 255:
                packets.append(b"")
    return packets[2:-1]  # the first two are headers


@pytest.mark.parametrize(
    ("encoding", "rate", "options"),
    [
        (pb.ALAW, 0, "-f alaw"),
        (pb.PCM16, 8000, "-f s16le"),
        (pb.PCM16, 44100, "-ar 44100 -f s16le"),
        (pb.L16, 16000, "-ar 16000 -f s16be"),
        (pb.G722, 0, "-ar 16000 -f g722"),
        (pb.OPUS, 0, "-c:a libopus -b:a 24k -f ogg"),
    ],
)
def test_every_encoding(daemon, voices, encoding, rate, options):
    audio = convert(voices.genuine, *options.split())
    outcome = daemon.admin.Verify(
        speaker="ada",
        format=pb.AudioFormat(encoding=encoding, sample_rate=rate),
        audio=ogg_packets(audio) if encoding == pb.OPUS else chunks(audio, 333),
    )
    assert outcome.verdict == pb.ACCEPT


def test_the_verdict_does_not_wait_for_a_hang_up(tmp_path, voices):
    with Daemon(tmp_path, stall_ms=60000) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        feed = Feed(*verify_stream("ada", voices.genuine + SILENCE * 2))
        (event,) = daemon.admin.StreamVerify(feed, timeout=30)
        assert event.outcome.verdict == pb.ACCEPT
        assert daemon.audit("ada")[-1] == ("verify", "accept", "match")
        feed.close()


def test_audio_that_stops_is_judged(tmp_path, voices):
    with Daemon(tmp_path, stall_ms=300) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        feed = Feed(*verify_stream("ada", SILENCE))
        (event,) = daemon.admin.StreamVerify(feed)
        assert (event.outcome.verdict, event.outcome.reason) == (pb.INCONCLUSIVE, pb.NO_INPUT)
        feed.close()


def test_a_request_may_only_be_stricter(daemon, voices):
    assert daemon.admin.verify("ada", voices.genuine, false_accept_rate="high").scored
    with fails("INVALID_ARGUMENT", "stricter"):
        daemon.admin.verify("ada", voices.genuine, false_accept_rate="5%")
    with fails("INVALID_ARGUMENT", "not a false-accept rate"):
        daemon.admin.verify("ada", voices.genuine, false_accept_rate="lax")


def test_adaptation_is_stored_and_can_be_undone(tmp_path, voices):
    with Daemon(tmp_path) as daemon:
        admin = daemon.admin
        admin.enrol("ada", voices.takes[:3], text=voices.text)
        assert not admin.verify("ada", voices.impostor).adapted
        assert not admin.GetSpeaker(speaker="ada").adapted
        first = admin.verify("ada", voices.genuine)
        assert first.adapted
        assert admin.GetSpeaker(speaker="ada").adapted
        second = admin.verify("ada", voices.genuine)
        assert second.score != first.score
        assert not second.adapted  # so soon after the first
        assert not admin.ResetAdaptation(speaker="ada").adapted
        assert admin.verify("ada", voices.genuine).score == first.score


def test_bad_requests_name_their_fault_and_disturb_no_other_call(daemon, voices):
    admin, stream = daemon.admin, verify_stream("ada", voices.genuine)
    gate = Feed(*stream[:5])
    bystander = admin.StreamVerify(chain(gate, stream[5:]))
    opus, pcm = pb.AudioFormat(encoding=pb.OPUS), pb.AudioFormat(encoding=pb.PCM16)
    with fails("NOT_FOUND", "nobody"):
        admin.verify("nobody", voices.genuine)
    with fails("INVALID_ARGUMENT", "speaker"):
        admin.verify("", voices.genuine)
    with fails("INVALID_ARGUMENT", "not UTF-8"):
        admin.verify("ada\0x", voices.genuine)
    with fails("INVALID_ARGUMENT", "not a valid viv.v1.VerifyRequest"):
        admin.Verify(b"\x0a\xff\xff")
    with fails("INVALID_ARGUMENT", "not a valid viv.v1.VerifyRequest"):
        list(admin.StreamVerify([*stream[:3], b"\xff"]))
    with fails("INVALID_ARGUMENT", "format.encoding"):
        admin.Verify(speaker="ada", audio=[voices.genuine])
    with fails("INVALID_ARGUMENT", "rate"):
        admin.Verify(speaker="ada", format=pcm, audio=[voices.genuine])
    with fails("INVALID_ARGUMENT", "Opus"):
        admin.Verify(speaker="ada", format=opus, audio=[b"\xff\xff\xff"] * 50)
    with fails("INVALID_ARGUMENT", "no request"):
        list(admin.StreamVerify([]))
    with fails("RESOURCE_EXHAUSTED", "over the limit"):
        admin.Verify(speaker="ada", format=ULAW, audio=[bytes(5 << 20)])
    gate.close()
    assert next(bystander).outcome == admin.verify("ada", voices.genuine)
    assert daemon.audit("nobody") == [("verify", "inconclusive", "not_enrolled")]


def test_a_cancelled_call_is_audited_and_frees_its_channel(daemon, voices):
    feed = Feed(*verify_stream("ada", voices.genuine[:4000]))
    call = daemon.admin.StreamVerify(feed)
    daemon.wait_for_channels(1)
    call.cancel()
    daemon.wait_for_channels(0)
    assert daemon.audit("ada")[-1] == ("verify", "inconclusive", "abandoned")
    feed.close()


def test_a_voiceprint_that_goes_during_a_call_lets_nobody_in(daemon, voices):
    admin, stream = daemon.admin, verify_stream("bea", voices.genuine)
    admin.enrol("bea", voices.takes[:3])
    for code, change in (
        ("ABORTED", lambda: admin.enrol("bea", voices.takes[:4], replace=True)),
        ("NOT_FOUND", lambda: admin.DeleteSpeaker(speaker="bea")),
    ):
        gate = Feed(*stream[:5])
        call = admin.StreamVerify(chain(gate, stream[5:]))
        daemon.wait_for_channels(1)
        admin.verify("ada", voices.genuine)  # queued behind the first call's start
        change()
        gate.close()
        with fails(code):
            list(call)


def test_calls_past_the_limit_are_refused(tmp_path, voices):
    with Daemon(tmp_path, max_channels=1, stall_ms=60000) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        feed = Feed(*verify_stream("ada", b""))
        call = daemon.admin.StreamVerify(feed)
        daemon.wait_for_channels(1)
        with fails("RESOURCE_EXHAUSTED", "channels are in use"):
            daemon.admin.verify("ada", voices.genuine)
        feed.close()
        assert len(list(call)) == 1
        assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
        capacity = daemon.admin.GetCapacity()
        assert (capacity.calls_served, capacity.calls_refused) == (2, 1)
