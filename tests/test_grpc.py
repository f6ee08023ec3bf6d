"""Health, reflection, and gRPC as it is on the wire."""

import socket
import struct

import pytest
from google.protobuf import descriptor_pb2
from harness import TIMEOUT, chunks, fails, health_pb, pb, reflection_pb, verify_stream

DATA, HEADERS, RST_STREAM, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
END_STREAM = ACK = 1
END_HEADERS = 4
HEADER_TABLE_SIZE, INITIAL_WINDOW_SIZE = 1, 4
STREAM_VERIFY = "/viv.v1.Verifier/StreamVerify"


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream) + payload


def framed(*messages):
    packed = [message.SerializeToString() for message in messages]
    return b"".join(struct.pack("!BI", 0, len(one)) + one for one in packed)


class Wire:
    """Just enough of an HTTP/2 client to do what stock ones won't."""

    def __init__(self, daemon, window=65535):
        host, port = daemon.address.split(":")
        self.token = daemon.token
        self.socket = socket.create_connection((host, int(port)), TIMEOUT)
        self.file = self.socket.makefile("rb")
        settings = struct.pack("!HIHI", HEADER_TABLE_SIZE, 0, INITIAL_WINDOW_SIZE, window)
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0, settings))

    def open(self, stream, path, **more):
        headers = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "vivd"}
        headers |= {"content-type": "application/grpc", "authorization": f"Bearer {self.token}"}
        headers |= {name.replace("_", "-"): value for name, value in more.items()}
        block = "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in headers.items())
        self.socket.sendall(frame(HEADERS, END_HEADERS, stream, block.encode()))

    def send(self, stream, data, size=16384, end=False):
        frames = [frame(DATA, 0, stream, piece) for piece in chunks(data, size)]
        self.socket.sendall(b"".join(frames) + (frame(DATA, END_STREAM, stream) if end else b""))

    def read(self, stream):
        """The stream's next frame, window updates aside."""
        while True:
            size, kind, flags, number = struct.unpack("!3sBBI", self.file.read(9))
            payload = self.file.read(int.from_bytes(size, "big"))
            if number == stream and kind not in (SETTINGS, WINDOW_UPDATE):
                return kind, flags, payload

    def status(self, stream):
        """Of a call with no reply. Its digits follow the Huffman code for grpc-status."""
        kind, flags, block = self.read(stream)
        assert (kind, flags & END_STREAM) == (HEADERS, END_STREAM)
        value = block.partition(bytes.fromhex("9acac8b21234da8f"))[2]
        return int(value[1 : 1 + value[0]])

    def close(self):
        self.file.close()
        self.socket.close()


@pytest.fixture
def wire(daemon):
    opened = Wire(daemon)
    yield opened
    opened.close()


def test_health_needs_no_token(daemon):
    anyone, serving = daemon.client(None), health_pb.HealthCheckResponse.SERVING
    assert anyone.Check().status == anyone.Check(service="viv.v1.Verifier").status == serving
    assert next(anyone.Watch()).status == serving
    with fails("NOT_FOUND"):
        anyone.Check(service="other")


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_describes_every_service_that_it_lists(daemon, version):
    method = daemon.admin.channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
        reflection_pb.ServerReflectionRequest.SerializeToString,
        reflection_pb.ServerReflectionResponse.FromString,
    )

    def ask(**fields):
        request = reflection_pb.ServerReflectionRequest(**fields)
        (reply,) = method(iter([request]), metadata=daemon.admin.metadata, timeout=TIMEOUT)
        return reply

    names = [service.name for service in ask(list_services="").list_services_response.service]
    assert len(names) == len(set(names))
    assert {service.full_name for service in pb.DESCRIPTOR.services_by_name.values()} < set(names)
    for name in names:
        (packed,) = ask(file_containing_symbol=name).file_descriptor_response.file_descriptor_proto
        file = descriptor_pb2.FileDescriptorProto.FromString(packed)
        assert name in [f"{file.package}.{service.name}" for service in file.service]
        assert ask(file_by_filename=file.name).HasField("file_descriptor_response")
    assert ask(file_containing_symbol="no.such.Thing").error_response.error_code == 5


def test_an_unknown_method(daemon):
    with fails("UNIMPLEMENTED", "/viv.v1.Verifier/Guess"):
        daemon.admin.channel.unary_unary("/viv.v1.Verifier/Guess")(b"", timeout=TIMEOUT)


def test_a_message_may_be_larger_than_the_window(daemon, voices):
    assert daemon.admin.verify("ada", voices.genuine + b"\xff" * (3 << 20)).verdict == pb.ACCEPT


def test_an_early_answer_is_followed_by_a_reset(daemon, voices, wire):
    audio = voices.genuine + b"\xff" * 16000
    wire.open(1, STREAM_VERIFY)
    wire.send(1, framed(*verify_stream("ada", audio)), size=3)
    headers, data, trailers, reset = (wire.read(1) for _ in range(4))
    assert (headers[0], trailers[:2]) == (HEADERS, (HEADERS, END_HEADERS | END_STREAM))
    assert pb.Event.FromString(data[2][5:]).outcome == daemon.admin.verify("ada", audio)
    assert reset == (RST_STREAM, 0, bytes(4))


def test_broken_framing_ends_only_its_own_call(wire):
    wire.open(1, STREAM_VERIFY)
    wire.send(1, b"\1\0\0\0\0")
    assert wire.status(1) == 12  # compressed
    wire.open(3, STREAM_VERIFY)
    wire.send(3, b"\0\0\0\0\7abc", end=True)
    assert wire.status(3) == 3
    wire.open(5, STREAM_VERIFY)
    wire.send(5, b"\0\xff\xff\xff\xff")
    assert wire.status(5) == 8
    wire.open(7, STREAM_VERIFY, grpc_timeout="soon")
    assert wire.status(7) == 3
    wire.socket.sendall(frame(PING, 0, 0, b"12345678"))
    assert wire.read(0) == (PING, ACK, b"12345678")


def test_the_daemon_keeps_the_deadline_itself(daemon, wire):
    wire.open(1, STREAM_VERIFY, grpc_timeout="100m")
    wire.send(1, framed(*verify_stream("ada", b"")))
    assert wire.status(1) == 4
    daemon.wait_for_channels(0)


def test_a_client_that_reads_nothing_holds_up_only_its_own_call(daemon):
    wire = Wire(daemon, window=0)
    ask = reflection_pb.ServerReflectionRequest(file_containing_symbol="viv.v1.Verifier")
    wire.open(1, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
    wire.send(1, framed(ask) * 2000)
    wire.open(3, "/grpc.health.v1.Health/Check")
    wire.send(3, framed(health_pb.HealthCheckRequest()), end=True)
    wire.socket.sendall(frame(WINDOW_UPDATE, 0, 3, struct.pack("!I", 100)))
    assert [wire.read(3)[0] for _ in range(3)] == [HEADERS, DATA, HEADERS]
    wire.close()


def test_a_cut_connection_frees_its_channels(daemon, voices, wire):
    for stream in (1, 3):
        wire.open(stream, STREAM_VERIFY)
        wire.send(stream, framed(*verify_stream("ada", voices.genuine))[:3000])
    daemon.wait_for_channels(2)
    wire.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wire.close()
    daemon.wait_for_channels(0)
    assert daemon.audit("ada")[-2:] == [("verify", "inconclusive", "abandoned")] * 2


def test_a_busy_gateway_may_hang_up_thousands_of_calls(wire):
    for stream in range(1, 6000, 2):
        wire.open(stream, STREAM_VERIFY)
        wire.socket.sendall(frame(RST_STREAM, 0, stream, struct.pack("!I", 8)))
    wire.open(6001, STREAM_VERIFY)
    wire.send(6001, b"", end=True)
    assert wire.status(6001) == 3


def test_another_protocol_is_turned_away(daemon):
    host, port = daemon.address.split(":")
    with socket.create_connection((host, int(port)), TIMEOUT) as stranger:
        stranger.sendall(b"GET / HTTP/1.1\r\nHost: vivd\r\n\r\n")
        while stranger.recv(1000):
            pass
    assert "closing a connection" in daemon.log.read_text()
