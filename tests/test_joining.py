"""Which audio may join which call: tickets, and the routing of RTP."""

import socket
import struct
import uuid

import pytest
from harness import TIMEOUT, Daemon, chunks, fails, pb

ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))
LISTENERS = {"rtp_listen": "127.0.0.1:0", "audiosocket_listen": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def switched(tmp_path_factory, voices):
    with Daemon(tmp_path_factory.mktemp("switched"), adapt=False, loops=1, **LISTENERS) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        yield daemon


def endpoint(address):
    host, port = address.split(":")
    return host, int(port)


class Sender:
    def __init__(self, host="127.0.0.1"):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((host, 0))
        self.address = f"{host}:{self.socket.getsockname()[1]}"
        self.sent = 0

    def send(self, address, audio):
        for payload in chunks(audio, 160):
            header = struct.pack("!BBHII", 0x80, 0, self.sent, 160 * self.sent, 1)
            self.socket.sendto(header + payload, endpoint(address))
            self.sent += 1


def open_rtp(daemon, sender):
    call = daemon.admin.OpenRtpCall(order=ADA, sender=sender)
    return call, next(call).rtp_address


def join(daemon, ticket):
    address = endpoint(daemon.admin.GetCapacity().audiosocket_address)
    connection = socket.create_connection(address, TIMEOUT)
    connection.sendall(b"\x01\x00\x10" + uuid.UUID(ticket).bytes)
    return connection


def test_switches_are_off_until_configured(daemon):
    assert not daemon.admin.GetCapacity().audiosocket_address
    with fails("FAILED_PRECONDITION", "rtp_listen"):
        open_rtp(daemon, "127.0.0.1")
    with fails("FAILED_PRECONDITION", "audiosocket_listen"):
        daemon.admin.CreateTicket(ADA)


def test_calls_that_share_a_port_hear_only_their_own_sender(switched, voices):
    genuine, impostor, stranger = Sender(), Sender(), Sender()
    (first, address), (second, same) = (open_rtp(switched, s.address) for s in (genuine, impostor))
    assert same == address
    stranger.send(address, voices.genuine[:8000])
    impostor.send(address, voices.impostor)
    assert next(second).outcome.verdict == pb.REJECT
    genuine.send(address, voices.genuine)
    assert next(first).outcome.score == switched.admin.verify("ada", voices.genuine).score


def test_a_sender_is_not_given_its_last_calls_port(switched):
    sender = Sender()
    for named in (sender.address, "127.0.0.1"):
        call, address = open_rtp(switched, named)
        call.cancel()
        switched.wait_for_channels(0)
        assert open_rtp(switched, named)[1] != address


def test_only_the_named_hosts_first_rtp_port_is_latched(switched, voices):
    call, address = open_rtp(switched, "127.0.0.1")
    Sender("127.0.0.2").send(address, voices.genuine[:8000])
    Sender().socket.sendto(b"\x80\xc8\x00\x06" + bytes(24), endpoint(address))  # RTCP
    caller, latecomer = Sender(), Sender()
    caller.send(address, voices.impostor[:160])
    latecomer.sent = 1
    latecomer.send(address, voices.genuine)
    caller.send(address, voices.impostor[160:])
    assert next(call).outcome.score == switched.admin.verify("ada", voices.impostor).score


@pytest.mark.parametrize("sender", ["", "0.0.0.0", "gateway.example", "[::1]:4000"])
def test_the_sender_must_be_an_address(switched, sender):
    with fails("INVALID_ARGUMENT", "sender"):
        open_rtp(switched, sender)


def test_a_ticket_joins_once_and_its_result_is_handed_out_once(switched, voices):
    issued = switched.admin.CreateTicket(ADA)
    assert issued.prompt == voices.text
    other = switched.client(switched.admin.CreateToken(tenant="other", role=pb.ADMIN).token)
    with join(switched, issued.ticket) as first:
        switched.wait_for_channels(1)
        with join(switched, issued.ticket) as second:
            while second.recv(100):
                pass
        assert "unknown, used or expired" in switched.log.read_text()
        first.sendall(b"\x03\x00\x015")
    with fails("NOT_FOUND"):
        list(other.WatchTicket(ticket=issued.ticket))
    key, last = switched.admin.WatchTicket(ticket=issued.ticket)
    assert (key.dtmf, last.outcome.reason) == ("5", pb.NO_INPUT)
    with fails("NOT_FOUND"):
        list(switched.admin.WatchTicket(ticket=issued.ticket))


def test_an_order_is_checked_before_any_audio(switched):
    with fails("NOT_FOUND", "nobody"):
        switched.admin.CreateTicket(verify=pb.Order.Claim(speaker="nobody"))
    take = pb.Order.Take(profile=pb.Profile(speaker="ada"))
    with fails("ALREADY_EXISTS"):
        switched.admin.CreateTicket(take=take)
    with fails("PERMISSION_DENIED"):
        switched.client(switched.admin.CreateToken(role=pb.VERIFY).token).CreateTicket(take=take)


def test_calls_that_get_no_audio_expire(tmp_path, voices):
    with Daemon(tmp_path, join_ms=1500, **LISTENERS) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        call, _ = open_rtp(daemon, "127.0.0.1")
        with fails("DEADLINE_EXCEEDED", "no audio joined"):
            list(daemon.admin.WatchTicket(ticket=daemon.admin.CreateTicket(ADA).ticket))
        assert next(call).outcome.reason == pb.NO_INPUT
