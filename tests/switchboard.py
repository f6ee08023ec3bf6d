"""The switch's side of each transport, for the tests and benchmarks."""

import asyncio
import base64
import json
import shlex
import socket
import struct
import subprocess
import uuid

import websockets
from harness import TIMEOUT, Daemon, chunks

LISTENERS = {
    f"{name}_listen": "127.0.0.1:0" for name in ("rtp", "audiosocket", "fastagi", "websocket")
}


def serve_switches(folder, voices):
    """For a fixture: a daemon with every listener on, and "ada" enrolled."""
    with Daemon(folder, adapt=False, **LISTENERS) as daemon:
        assert daemon.admin.enrol("ada", voices.takes[:3], text=voices.text).HasField("speaker")
        yield daemon


def convert(ulaw, *form):
    command = ["sox", "-D", "-t", "ul", "-r", "8000", "-c", "1", "-", *form, "-"]
    return subprocess.check_output(command, input=ulaw)


def pcm(ulaw):
    return convert(ulaw, "-t", "s16")


def endpoint(address):
    host, port = address.split(":")
    return host, int(port)


def rtp_packet(payload, sequence, timestamp, kind=0, source=1):
    return struct.pack("!BBHII", 0x80, kind, sequence % 2**16, timestamp % 2**32, source) + payload


def rtp_packets(audio, kind=0, first=0):
    """G.711 in packets of 20 ms."""
    payloads = enumerate(chunks(audio, 160), first)
    return [rtp_packet(payload, number, 160 * number, kind) for number, payload in payloads]


class RtpCall:
    """An open call, and the socket that its audio is to come from."""

    def __init__(self, client, order, **fields):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        sender = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.events = client.OpenRtpCall(order=order, sender=sender, **fields)
        first = next(self.events)
        self.address, self.ticket = endpoint(first.rtp_address), first.ticket

    def send(self, *packets):
        for packet in packets:
            self.socket.sendto(packet, self.address)

    def finish(self):
        with self.socket:
            return list(self.events)


def send_audiosocket(address, ticket, pcm, keys=""):
    """Returns what the daemon sent, up to its close."""
    frames = [(0x01, uuid.UUID(ticket).bytes), *((0x03, key.encode()) for key in keys)]
    frames += [(0x10, chunk) for chunk in chunks(pcm, 320)]
    with socket.create_connection(endpoint(address), TIMEOUT) as connection:
        connection.sendall(b"".join(struct.pack("!BH", k, len(data)) + data for k, data in frames))
        return connection.makefile("rb").read()


def agi(address, token, script):
    """Runs one FastAGI request, and returns the variables that it set."""
    variables = {}
    with socket.create_connection(endpoint(address), TIMEOUT) as connection:
        connection.sendall(f"agi_network: yes\nagi_network_script: {script}\n\n".encode())
        for line in connection.makefile():
            match shlex.split(line):
                case ["GET", "VARIABLE", "VIV_TOKEN"]:
                    connection.sendall(f"200 result=1 ({token})\n".encode())
                case ["SET", "VARIABLE", name, value]:
                    variables[name] = value
                    connection.sendall(b"200 result=1\n")
                case _:
                    raise AssertionError(line)
    return variables


def send_websocket(url, messages, **options):
    """Through the stock client. Returns the replies, up to the daemon's close."""

    async def talk():
        async with websockets.connect(url, **options) as connection:
            try:
                for message in messages:
                    await connection.send(message)
            except websockets.ConnectionClosed:
                pass  # the verdict came before the last of the silence
            return [reply async for reply in connection]

    return asyncio.run(asyncio.wait_for(talk(), TIMEOUT))


def twilio_messages(ticket, audio):
    def message(event, **details):
        return json.dumps({"event": event, "streamSid": "MZ0", event: details})

    yield message("connected")
    yield message("start", customParameters={"ticket": ticket})
    for chunk in chunks(audio, 160):
        yield message("media", track="inbound", payload=base64.b64encode(chunk).decode())
        yield message("media", track="outbound", payload="AAAA")
