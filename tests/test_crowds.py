"""Idle, slow and deaf clients on every port, and too few descriptors. All the while, memory stays
bounded and other calls are served. VIVD_CROWD=10000 is the full size; -s shows the memory."""

import os
import pathlib
import re
import resource
import socket
import struct
from contextlib import ExitStack, contextmanager, suppress

import pytest
from harness import TIMEOUT, Daemon, Feed, health_pb, pb, verify_stream, wait_for
from switchboard import (
    LISTENERS,
    RtpCall,
    agi,
    endpoint,
    pcm,
    rtp_packets,
    send_audiosocket,
    send_websocket,
    twilio_messages,
)
from test_grpc import PING, SETTINGS, STREAM_VERIFY, Wire, frame, framed
from test_tls import secure, serving
from watching import Watched

CROWD = int(os.environ.get("VIVD_CROWD", "150"))
ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))
MIB = 1 << 20
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0)
UPGRADE = (
    b"GET /twilio HTTP/1.1\r\nHost: vivd\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
# What a slow client has sent so far, on each port.
BEGINNINGS = {
    "grpc": PREFACE,
    "audiosocket": b"\1\0\x10abc",
    "fastagi": b"agi_network: yes\nagi_net",
    "websocket": UPGRADE + b"\x81\xfe\x10\0",
    "monitor": b"GET /metrics HTTP/1.1\r\nHost:",
    "agent": b"",
}

resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


class Site(Watched):
    def __init__(self, folder, voices, **settings):
        super().__init__(folder, handshake_ms=60000, **settings)
        self.voices, self.proc = voices, pathlib.Path(f"/proc/{self.process.pid}")
        self.admin.enrol("ada", voices.takes[:3], text=voices.text)
        capacity = self.admin.GetCapacity()
        self.ports = {name: getattr(capacity, f"{name}_address", "") for name in BEGINNINGS}
        self.ports |= {"grpc": self.address, "monitor": self.web, "agent": self.agent}
        self.serves_calls()
        self.at_rest = self.memory()

    def memory(self):
        return int(re.search(r"VmHWM:\s*(\d+)", (self.proc / "status").read_text())[1]) << 10

    def descriptors(self):
        return len(os.listdir(self.proc / "fd"))

    def allow_descriptors(self, most):
        resource.prlimit(self.process.pid, resource.RLIMIT_NOFILE, (most, most))

    def grew_less_than(self, size):
        growth = self.memory() - self.at_rest
        print(f" peak memory grew by {growth / MIB:.1f} MiB")
        # A sanitiser keeps what is freed, and shadows the rest.
        assert growth < size or re.search("lib[at]san", (self.proc / "maps").read_text())

    def serves_calls(self):
        """One call by each transport, each on a new connection."""
        audio, client = self.voices.genuine, self.client(self.token)
        assert client.verify("ada", audio).verdict == pb.ACCEPT
        call = RtpCall(client, ADA)
        call.send(*rtp_packets(audio))
        assert call.finish()[-1].outcome.verdict == pb.ACCEPT
        tickets = [client.CreateTicket(ADA).ticket for _ in range(2)]
        send_audiosocket(self.ports["audiosocket"], tickets[0], pcm(audio))
        send_websocket(f"ws://{self.ports['websocket']}/twilio", twilio_messages(tickets[1], audio))
        for ticket in tickets:
            result = agi(self.ports["fastagi"], self.token, f"result?ticket={ticket}")
            assert result["VIV_VERDICT"] == "accept"
        with connect(self.ports["monitor"], b"GET /metrics HTTP/1.0\r\n\r\n") as scraper:
            assert b" 200 " in scraper.recv(100)


def connect(address, first_words=b""):
    connection = socket.create_connection(endpoint(address), TIMEOUT)
    with suppress(ConnectionError):
        connection.sendall(first_words)
    return connection


def unaccepted(address):
    """The length of a listening port's queue."""
    row = rf":{endpoint(address)[1]:04X} 0+:0000 0A \w+:(\w+)"
    return int(re.search(row, pathlib.Path("/proc/net/tcp").read_text())[1], 16)


@contextmanager
def crowd(address, count, first_words=b""):
    with ExitStack() as stack:
        members = [stack.enter_context(connect(address, first_words)) for _ in range(count)]
        yield members
        for member in members:  # a reset, which leaves no port in TIME_WAIT
            member.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def wait_until_closed(connection):
    with suppress(ConnectionError):
        while connection.recv(MIB):
            pass


def pour(connection, data):
    """Sends 64 MiB, unless the daemon stops reading or hangs up."""
    connection.settimeout(0.3)
    with suppress(TimeoutError, ConnectionError):
        for _ in range(64 * MIB // len(data)):
            connection.sendall(data)


@pytest.mark.parametrize("room", ["enough", "max_connections", "descriptors"])
def test_idle_and_slow_crowds(tmp_path, voices, room):
    limit = {"max_connections": CROWD // 3} if room == "max_connections" else {}
    with Site(tmp_path, voices, **limit) as site:
        if room == "descriptors":
            site.allow_descriptors(512)
        feed = Feed(*verify_stream("ada", b""))
        in_progress = site.admin.StreamVerify(feed)
        site.wait_for_channels(1)
        for name, address in site.ports.items():
            with crowd(address, CROWD // 2), crowd(address, CROWD // 2, BEGINNINGS[name]):
                # Strangers who came in after a caller could displace it before it showed a token.
                wait_for(lambda address=address: not unaccepted(address))
                site.serves_calls()
        feed.close()
        assert next(in_progress).outcome.reason == pb.NO_INPUT
        assert (room == "enough") != ("warning" in site.log.read_text().lower())
        site.grew_less_than(16 * MIB + CROWD * (40 << 10))


def test_with_no_descriptor_left(tmp_path, voices):
    with Site(tmp_path, voices) as site:
        before = site.descriptors()
        with crowd(site.ports["audiosocket"], CROWD):
            wait_for(lambda: site.descriptors() >= before + CROWD - 5)
            site.allow_descriptors(before + CROWD - 10)
            site.serves_calls()
        assert "Too many open files" in site.log.read_text()


def test_a_crowd_that_never_finishes_its_tls_handshakes(tmp_path, keys):
    settings = serving(keys, max_connections=CROWD // 3, handshake_ms=60000)
    hello = b"\x16\3\1\x40\0\1\0\x3f\xfc"  # the start of a long one
    with Daemon(tmp_path, **settings) as daemon, crowd(daemon.address, CROWD, hello) as members:
        assert secure(daemon, keys).GetCapacity().version
        wait_until_closed(members[0])


def test_slow_and_idle_clients_run_out_of_time(tmp_path):
    with Daemon(tmp_path, handshake_ms=1500, idle_ms=1500, **LISTENERS) as daemon:
        wire = Wire(daemon)
        wire.open(1, STREAM_VERIFY)
        ports = re.findall(r"listening for (\w+) on ([\d.:]+)", daemon.log.read_text())
        slow = [connect(address, BEGINNINGS[name.lower()]) for name, address in ports]
        slow += [connect(daemon.address), wire.socket]
        assert len(slow) == 6 and wire.status(1) == 4  # DEADLINE_EXCEEDED
        wire.file.close()
        for connection in slow:
            with connection:
                wait_until_closed(connection)


def test_clients_that_never_read(tmp_path, voices):
    with Site(tmp_path, voices) as site, ExitStack() as stack:
        for name, first_words, chatter in [
            ("grpc", PREFACE, frame(PING, 0, 0, bytes(8))),
            ("websocket", UPGRADE, b"\x89\xfd" + bytes(4 + 125)),
            ("fastagi", b"agi_network_script: verify?speaker=ada\n\n", b"200 result=1\n"),
            ("audiosocket", b"\1\0\x10" + bytes(16), b"\x10\1\x40" + bytes(320)),
            ("monitor", b"", b"GET /metrics HTTP/1.1\r\nHost: vivd\r\n\r\n"),
        ]:
            pour(stack.enter_context(connect(site.ports[name], first_words)), chatter * 1000)

        asker = Wire(site, window=0)
        stack.callback(asker.close)
        asker.open(1, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        question = b"\0\0\0\0\x11\x22\x0fviv.v1.Verifier"  # for the whole .proto file
        asker.send(1, question * 2900)
        site.serves_calls()
        site.grew_less_than(32 * MIB)


def test_strangers_share_one_budget_of_memory(tmp_path, voices):
    """Each holds what it may: half a message on every stream, or most of a WebSocket message."""
    with Site(tmp_path, voices, loops=1) as site, ExitStack() as stack:
        wires = [Wire(site) for _ in range(max(3, CROWD // 300))]
        half = framed(health_pb.HealthCheckRequest(service="x" * 16000))[:-1]
        for wire in wires:
            stack.callback(wire.close)
            with suppress(ConnectionError):
                for stream in range(1, 1600, 2):
                    wire.open(stream, "/grpc.health.v1.Health/Check")
                    wire.send(stream, half)
        wait_until_closed(wires[0].socket)
        large = UPGRADE + b"\x81\xff" + struct.pack("!Q", MIB) + bytes(4) + b" " * (MIB - 1)
        with crowd(site.ports["websocket"], max(40, CROWD // 20), large) as members:
            wait_until_closed(members[0])
            site.serves_calls()
        site.grew_less_than(128 * MIB)


def test_a_flood_of_packets_on_a_calls_rtp_port(tmp_path, voices):
    with Site(tmp_path, voices, allowed_peers="fd00::/8 127.0.0.0/29") as site:
        call = RtpCall(site.admin, ADA)
        with socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.bind(("127.0.0.9", 0))
            for packet in rtp_packets(voices.impostor) * (CROWD // 2):
                stranger.sendto(packet, call.address)
        call.send(*rtp_packets(voices.genuine))
        assert call.finish()[-1].outcome.verdict == pb.ACCEPT
        site.grew_less_than(16 * MIB)
