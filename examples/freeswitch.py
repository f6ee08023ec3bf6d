"""Serves the `socket` application in etc/freeswitch/vivd.xml: verifies the caller as viv_speaker.

Usage: python3 examples/freeswitch.py ws://127.0.0.1:7331/freeswitch PORT [uuid_audio_fork]
"""

import email.parser
import socketserver
import sys
from email.message import Message
from urllib.parse import unquote

import grpc
from connection import await_outcome, claim, create_ticket, words


class Call(socketserver.StreamRequestHandler):
    def command(self, line: str) -> Message:
        self.wfile.write(f"{line}\n\n".encode())
        head = b"".join(iter(lambda: self.rfile.readline().lstrip(b"\n"), b""))
        reply = email.parser.BytesHeaderParser().parsebytes(head)
        self.rfile.read(int(reply.get("Content-Length", 0)))
        return reply

    def verify(self, uuid: str, speaker: str) -> tuple[str, str]:
        ticket = create_ticket(claim(speaker))
        self.command(f"api {API} {uuid} start {URL}?ticket={ticket}&rate=8000 mono 8k")
        try:
            return words(await_outcome(ticket, timeout=30))
        finally:
            self.command(f"api {API} {uuid} stop")

    def handle(self) -> None:
        channel = self.command("connect")
        uuid = channel["Unique-ID"]
        try:
            verdict, reason = self.verify(uuid, unquote(channel.get("variable_viv_speaker", "")))
        except grpc.RpcError as error:
            verdict, reason = "error", error.code().name.lower()
        self.command(f"api uuid_setvar_multi {uuid} viv_reason={reason};viv_verdict={verdict}")
        self.command("exit")


if len(sys.argv) < 3:
    sys.exit(__doc__)
URL = sys.argv[1]
API = sys.argv[3] if len(sys.argv) > 3 else "uuid_audio_stream"
with socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[2])), Call) as server:
    print("listening on port", server.server_address[1], flush=True)
    server.serve_forever()
