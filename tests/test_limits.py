"""The limits of docs/limits.md that no feature's own tests reach."""

import struct
from contextlib import closing

import pytest
from harness import ULAW, Daemon, fails, pb
from switchboard import LISTENERS, RtpCall, pcm, rtp_packet, rtp_packets, send_audiosocket
from test_crowds import UPGRADE, connect
from test_grpc import DATA, HEADERS, PING, RST_STREAM, STREAM_VERIFY, Wire, frame

ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))
EXHAUSTED = 8


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, voices):
    settings = {"handshake_ms": 60000, "adapt": False, **LISTENERS}
    with Daemon(tmp_path_factory.mktemp("limits"), **settings) as running:
        running.admin.enrol("ada", voices.takes[:3], text=voices.text)
        yield running


@pytest.mark.parametrize(
    ("port", "words", "answer"),
    [
        ("websocket", UPGRADE[:-2] + b"X: " + b"x" * 8192, b"HTTP/1.1 4"),
        (
            "websocket",
            UPGRADE + struct.pack("!HQI", 0x81FF, 2**21, 0) + bytes(2**20 + 1),
            b"1048576",
        ),
        ("fastagi", b"agi_request: " + b"x" * 4096, b""),
        ("fastagi", b"agi_network: yes\n" * 257, b""),
    ],
    ids=["upgrade", "message", "line", "lines"],
)
def test_a_switch_that_says_too_much_is_cut_off(daemon, port, words, answer):
    with connect(getattr(daemon.admin.GetCapacity(), f"{port}_address"), words) as switch:
        switch.settimeout(30)  # well before `handshake_ms`
        assert answer in switch.makefile("rb").read()


def test_keys_and_packets_past_the_limits_are_dropped(daemon, voices):
    ticket, ports = daemon.admin.CreateTicket(ADA).ticket, daemon.admin.GetCapacity()
    send_audiosocket(ports.audiosocket_address, ticket, pcm(voices.genuine), "1" * 40)
    assert "".join(event.dtmf for event in daemon.admin.WatchTicket(ticket=ticket)) == "1" * 32
    call = RtpCall(daemon.admin, ADA)
    # Were it taken, it would make this a call in A-law.
    call.send(rtp_packet(bytes(4090), 0, 0, kind=8), *rtp_packets(voices.genuine, first=1))
    assert call.finish()[-1].outcome.verdict == pb.ACCEPT


def test_the_size_of_a_message_without_audio(daemon):
    with fails("NOT_FOUND"):
        daemon.admin.GetSpeaker(speaker="x" * 16380)
    with fails("RESOURCE_EXHAUSTED", "limit of 16384"):
        daemon.admin.GetSpeaker(speaker="x" * 16384)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"speaker": "x" * 129}, "128 bytes"),
        ({"text": "go " * 171}, "512 bytes"),
        ({"consent": "x" * 129}, "128 bytes"),
        ({"pronunciations": [pb.Pronunciation(word="a", phones="AH0")] * 33}, "32"),
    ],
)
def test_the_sizes_in_a_profile(daemon, fields, words):
    with fails("INVALID_ARGUMENT", words):
        daemon.admin.AddTake(profile=pb.Profile(**{"speaker": "bo", **fields}), format=ULAW)


def test_the_sizes_of_groups(daemon):
    for number in range(8):
        daemon.admin.SetGroup(group=f"list {number}", watch=pb.REPORT)
    with fails("FAILED_PRECONDITION", "8 of them watch lists"):
        daemon.admin.SetGroup(group="one more", watch=pb.REPORT)
    with fails("INVALID_ARGUMENT", "100 speakers"):
        daemon.admin.AddMembers(group="list 0", speakers=["ada"] * 101)
    for number in range(8):
        daemon.admin.DeleteGroup(group=f"list {number}")


def test_the_size_of_a_page(daemon):
    daemon.change(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 1001)"
        " INSERT INTO audit (time_ms, tenant, action, speech_ms) SELECT i, 'default', 'x', 0 FROM n"
    )
    page = daemon.admin.SearchAudit(page_size=5000)
    assert len(page.rows) == 1000 and page.next_page_token


def test_waiting_tickets(tmp_path, voices):
    with Daemon(tmp_path, max_channels=2, **LISTENERS) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3])
        for _ in range(2):
            daemon.admin.CreateTicket(ADA)
        with fails("RESOURCE_EXHAUSTED", "2 tickets"):
            daemon.admin.CreateTicket(ADA)


def frames_so_far(wire):
    """Those that the daemon sends before it answers a ping, as (kind, stream)."""
    wire.socket.sendall(frame(PING, 0, 0, bytes(8)))
    seen = set()
    while (PING, 0) not in seen:
        size, kind, _, stream = struct.unpack("!3sBBI", wire.file.read(9))
        wire.file.read(int.from_bytes(size, "big"))
        seen.add((kind, stream))
    return seen


def test_health_watchers(daemon):
    with closing(Wire(daemon)) as wire:
        for stream in range(1, 2003, 2):
            wire.open(stream, "/grpc.health.v1.Health/Watch")
            wire.send(stream, bytes(5))
        assert wire.status(2001) == EXHAUSTED


def test_streams_on_one_connection(daemon):
    with closing(Wire(daemon)) as wire:
        for stream in range(1, 20003, 2):
            wire.open(stream, "/grpc.health.v1.Health/Check")
        assert wire.read(20001)[0] == RST_STREAM


def test_unfinished_messages_on_one_connection(daemon):
    streams, piece = range(1, 69, 2), bytes(16384)
    with closing(Wire(daemon)) as wire:
        for stream in streams:
            wire.open(stream, STREAM_VERIFY)
            wire.send(stream, struct.pack("!BI", 0, 4 << 20))
        sent = 0
        while not any(kind == HEADERS for kind, _ in frames_so_far(wire) | frames_so_far(wire)):
            wire.socket.sendall(b"".join(frame(DATA, 0, stream, piece) for stream in streams))
            sent += len(streams) * len(piece)
        assert sent >> 20 in (128, 129)
