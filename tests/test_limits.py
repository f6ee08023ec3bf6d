"""The limits of docs/limits.md that no feature's own tests reach."""

import struct
from contextlib import closing

import pytest
from harness import ULAW, Daemon, fails, pb
from switchboard import LISTENERS
from test_grpc import DATA, HEADERS, PING, RST_STREAM, STREAM_VERIFY, Wire, frame

ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))
EXHAUSTED = 8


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
