"""Calls from switches, over every transport. test_joining.py has who may join which call."""

import json
import random
import ssl
import subprocess
from urllib.parse import quote

import pytest
import websockets
from harness import TIMEOUT, ULAW, Daemon, chunks, pb
from speech import enrol_digits, say
from switchboard import (
    LISTENERS,
    RtpCall,
    agi,
    convert,
    pcm,
    rtp_packet,
    rtp_packets,
    send_audiosocket,
    send_websocket,
    serve_switches,
    twilio_messages,
)

ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))


@pytest.fixture(scope="module")
def switched(tmp_path_factory, voices):
    yield from serve_switches(tmp_path_factory.mktemp("switched"), voices)


def over_rtp(daemon, packets, **fields):
    call = RtpCall(daemon.admin, ADA, **fields)
    call.send(*packets)
    return call.finish()


def join_audiosocket(ports, ticket, audio):
    assert send_audiosocket(ports.audiosocket_address, ticket, pcm(audio)).endswith(b"\0\0\0")


def join_asterisk(ports, ticket, audio, start="MEDIA_START format:ulaw ptime:20"):
    url = f"ws://{ports.websocket_address}/asterisk?ticket={ticket}"
    assert not send_websocket(url, [start, *chunks(audio, 160)], subprotocols=["media"])


def join_asterisk_json(ports, ticket, audio):
    join_asterisk(ports, ticket, audio, json.dumps({"event": "MEDIA_START", "format": "ulaw"}))


def join_audio_stream(ports, ticket, audio):
    url = f"ws://{ports.websocket_address}/freeswitch?ticket={ticket}&rate=8k"
    (reply,) = send_websocket(url, chunks(pcm(audio), 320))
    assert json.loads(reply)["data"]["verdict"] in ("accept", "reject", "inconclusive")


def join_audio_fork(ports, ticket, audio):
    metadata = json.dumps({"ticket": ticket, "rate": 8000, "channels": 2})
    stereo = b"".join(sample + b"\x00\x40" for sample in chunks(pcm(audio), 2))
    url = f"ws://{ports.websocket_address}/freeswitch"
    send_websocket(url, [metadata, *chunks(stereo, 640)], subprotocols=["audio.drachtio.org"])


def join_twilio(ports, ticket, audio):
    assert not send_websocket(
        f"ws://{ports.websocket_address}/twilio", twilio_messages(ticket, audio)
    )


JOINS = [
    join_audiosocket,
    join_asterisk,
    join_asterisk_json,
    join_audio_stream,
    join_audio_fork,
    join_twilio,
]


def test_a_call_gets_the_same_outcome_over_every_transport(switched, voices):
    ports = switched.admin.GetCapacity()
    calls = [(voices.genuine, pb.ACCEPT), (voices.impostor, pb.REJECT), (voices.wrong, pb.REJECT)]
    for spoken, verdict in calls:
        audio = spoken + b"\xff" * 8000  # so that the pause ends the call, and not the recording
        expected = switched.admin.verify("ada", audio)
        assert expected.verdict == verdict
        assert over_rtp(switched, rtp_packets(audio))[-1].outcome == expected
        for join in JOINS:
            ticket = switched.admin.CreateTicket(ADA).ticket
            join(ports, ticket, audio)
            assert next(switched.admin.WatchTicket(ticket=ticket)).outcome == expected, join


def test_questions_and_digits_go_over_every_transport(switched):
    admin = switched.admin
    enrol_digits(admin, "bo")
    answers = {"zip": "15213", "code": "90048"}
    questions = [pb.Question(prompt=prompt, answer=text) for prompt, text in answers.items()]
    admin.SetQuestions(speaker="bo", questions=questions)

    def reasons(join, mode, speak):
        step = admin.Begin(speaker="bo", mode=mode)
        while step.id:
            ticket = admin.CreateTicket(verify=pb.Order.Claim(step=step.id)).ticket
            join(admin.GetCapacity(), ticket, speak(step.prompt))
            outcome = next(admin.WatchTicket(ticket=ticket)).outcome
            yield outcome.reason
            step = outcome.next

    right, wrong = [pb.MORE_NEEDED, pb.MATCH], [pb.MORE_NEEDED, pb.WRONG_ANSWER]
    for join in JOINS:
        assert list(reasons(join, pb.ANSWER, lambda ask: say(answers[ask]))) == right, join
        assert list(reasons(join, pb.ANSWER, lambda _: say("15213"))) == wrong, join
        assert list(reasons(join, pb.DIGITS, say)) == [pb.MATCH], join
        assert pb.MATCH not in reasons(join, pb.DIGITS, lambda ask: say(ask, voice="slt")), join


@pytest.mark.parametrize(
    ("codec", "format"),
    [
        ("pcm_mulaw", None),
        ("pcm_alaw", None),
        ("g722 -ar 16000", None),
        ("pcm_s16be -ar 16000", pb.AudioFormat(encoding=pb.L16, sample_rate=16000)),
        ("libopus -b:a 24k -fec:a 1 -packet_loss 5", pb.AudioFormat(encoding=pb.OPUS)),
    ],
)
def test_rtp_from_ffmpeg(switched, voices, codec, format):
    call = switched.admin.OpenRtpCall(order=ADA, sender="127.0.0.1", format=format)
    address = next(call).rtp_address
    url = f"rtp://{address}?rtcpport={address.split(':')[1]}"  # RTCP on the same port
    command = f"ffmpeg -v error -readrate 4 -f mulaw -ar 8000 -i - -c:a {codec} -f rtp {url}"
    subprocess.run(
        command.split(), input=voices.genuine, check=True, stdout=subprocess.PIPE, timeout=TIMEOUT
    )
    assert next(call).outcome.verdict == pb.ACCEPT


def test_rtp_disorder_changes_nothing_and_loss_little(switched, voices):
    chance = random.Random(1)
    first, *rest = rtp_packets(voices.genuine, first=65500)
    doubled = [*enumerate(rest), *chance.sample(list(enumerate(rest)), 20)]
    shuffled = [packet for _, packet in sorted(doubled, key=lambda p: p[0] + chance.uniform(0, 5))]
    expected = switched.admin.verify("ada", voices.genuine)
    assert over_rtp(switched, [first, *shuffled])[-1].outcome == expected
    del rest[::30]
    assert over_rtp(switched, [first, *rest])[-1].outcome.verdict == pb.ACCEPT


def test_rtp_keys_are_reported_and_a_transfer_is_followed(switched, voices):
    before = rtp_packets(voices.genuine[:8000])
    keys = [rtp_packet(bytes([7, 0x8A, 1, 0]), 50 + i, 8000, kind=101) for i in range(3)]
    after = [
        rtp_packet(payload, 900 + i, 777 + 160 * i, source=2)
        for i, payload in enumerate(chunks(voices.genuine[8000:], 160))
    ]
    key, last = over_rtp(switched, before + keys + after)
    assert key.dtmf == "7"
    assert last.outcome == switched.admin.verify("ada", voices.genuine)


def test_a_sender_that_suppresses_silence_gets_its_verdict(switched, voices):
    speech = rtp_packets(voices.genuine[:-8000])
    noise = rtp_packet(b"\x3c", len(speech), 160 * len(speech), kind=13)
    outcome = over_rtp(switched, [*speech, noise])[-1].outcome
    assert outcome.verdict == pb.ACCEPT
    assert outcome.audio_ms > 20 * len(speech)


def test_the_wrong_codec_is_named_and_is_no_rejection(switched, voices):
    alaw = convert(voices.genuine, "-t", "al")
    ticket = switched.admin.CreateTicket(ADA).ticket
    # As from Dial(AudioSocket/…) without c(slin).
    send_audiosocket(switched.admin.GetCapacity().audiosocket_address, ticket, voices.genuine)
    for event in (
        next(switched.admin.WatchTicket(ticket=ticket)),
        over_rtp(switched, rtp_packets(alaw, kind=8), format=ULAW)[-1],
        over_rtp(switched, rtp_packets(alaw, kind=0))[-1],
    ):
        assert (event.outcome.verdict, event.outcome.reason) == (pb.INCONCLUSIVE, pb.WRONG_CODEC)


@pytest.mark.parametrize(
    "sound",
    [
        "synth 0.12 sine 697 sine 1209 remix - gain -10 pad 0.1 0.1 repeat 3",
        "synth 2 sine 440 sine 480 remix - gain -16 pad 0 0.5",
        "synth 1.5 pinknoise gain -30",
        "synth 0.02 whitenoise gain -6 pad 0.3 0.3 repeat 1",
    ],
    ids=["dtmf", "ringback", "hiss", "clicks"],
)
def test_sounds_before_the_phrase_do_not_spoil_it(switched, voices, sound):
    before = subprocess.check_output(f"sox -R -n -r 8000 -c 1 -t ul - {sound}".split())
    assert switched.admin.verify("ada", before + voices.genuine).verdict == pb.ACCEPT
    assert switched.admin.verify("ada", before + voices.impostor).verdict != pb.ACCEPT


def through_dialplan(daemon, script, audio, keys=""):
    ports = daemon.admin.GetCapacity()
    opened = agi(ports.fastagi_address, daemon.token, script)
    send_audiosocket(ports.audiosocket_address, opened["VIV_TICKET"], pcm(audio), keys)
    return opened, agi(ports.fastagi_address, daemon.token, "result?ticket=" + opened["VIV_TICKET"])


def test_a_dialplan_enrols_and_verifies(switched, voices):
    take = f"take?speaker=%2B44%201&text={quote(voices.text)}"
    steps = [through_dialplan(switched, take, voices.takes[i])[1] for i in (0, 0, 1, 2)]
    assert [(s["VIV_REASON"], s["VIV_TAKES_NEEDED"], s["VIV_ENROLLED"]) for s in steps] == [
        ("match", "2", "no"),
        ("take_copy", "2", "no"),
        ("match", "1", "no"),
        ("match", "0", "yes"),
    ]
    opened, result = through_dialplan(switched, "verify?speaker=%2B44%201", voices.genuine, "1#")
    assert (opened["VIV_PROMPT"], opened["VIV_VERDICT"]) == (voices.text, "")
    assert (result["VIV_VERDICT"], result["VIV_DIGITS"]) == ("accept", "1#")
    assert switched.admin.GetSpeaker(speaker="+44 1").takes == 3


def test_a_dialplan_is_told_of_errors(switched):
    address = switched.admin.GetCapacity().fastagi_address
    silent = agi(address, switched.token, "verify?speaker=ada")["VIV_TICKET"]
    for token, script, reason in [
        ("wrong", "verify?speaker=ada", "unauthenticated"),
        (switched.token, "verify?speaker=nobody", "not_found"),
        (switched.token, "take?speaker=ada", "already_exists"),
        (switched.token, "verify?speaker=%FF", "invalid_argument"),
        (switched.token, f"result?ticket={silent}", None),
    ]:
        result = agi(address, token, script)
        assert (result["VIV_VERDICT"], result["VIV_TICKET"]) == ("error", "")
        assert result["VIV_ERROR"] and result["VIV_REASON"] == (reason or result["VIV_REASON"])


def test_websocket_over_tls(tmp_path, voices):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=vivd"
    extra = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *extra], check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=certificate)
    with Daemon(
        tmp_path, tls_certificate=certificate, tls_key=key, grpc_tls=False, **LISTENERS
    ) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        url = f"wss://{daemon.admin.GetCapacity().websocket_address}/twilio"
        ticket = daemon.admin.CreateTicket(ADA).ticket
        # These are records of TLS. If each waited for a tick, they would outlast the test.
        connected, start, *rest = twilio_messages(ticket, voices.genuine)
        padding = rest[1:2] * 5000
        send_websocket(url, [connected, start, rest[0], *padding, *rest[1:]], ssl=trust)
        assert next(daemon.admin.WatchTicket(ticket=ticket)).outcome.verdict == pb.ACCEPT
        with pytest.raises(websockets.ConnectionClosedError, match="ticket"):
            send_websocket(url, twilio_messages(ticket, voices.genuine), ssl=trust)
