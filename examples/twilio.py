"""A Twilio voice webhook that asks for an account number, and verifies the caller's voice.

Usage: python3 examples/twilio.py https://ivr.example.com wss://vivd.example.com/twilio PORT

Put it behind the HTTPS proxy at the first URL, and point the phone number's webhook there.
It reads TWILIO_AUTH_TOKEN, to know Twilio's requests from others.
"""

import base64
import hmac
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape, quoteattr

import grpc
import viv_pb2 as viv
from connection import AUTH, await_outcome, claim, create_ticket, verifier

ASK = '<Gather action="/claim"><Say>Enter your account number, then the pound key.</Say></Gather>'
VERIFIED = "<Say>Thank you. You are verified.</Say>"  # your self-service menu goes here
AGENT = "<Say>Please hold for an agent.</Say><Enqueue>agents</Enqueue>"


def prompt(step: viv.Step) -> str:
    return {
        viv.PHRASE: "Please say your pass phrase.",
        viv.DIGITS: f"Please repeat these digits: {', '.join(step.prompt)}.",
        viv.FREE: "Please tell me, in a few sentences, why you are calling.",
        viv.ANSWER: step.prompt,
    }[step.ask]


def listen(step: viv.Step) -> str:
    """<Connect> waits until vivd closes the stream, and then Twilio asks for the result."""
    ticket = create_ticket(claim(step=step.id))
    return (
        f"<Say>{escape(prompt(step))}</Say><Connect><Stream url={quoteattr(STREAM_URL)}>"
        f'<Parameter name="ticket" value="{ticket}"/></Stream></Connect>'
        f"<Redirect>/result/{ticket}</Redirect>"
    )


def next_step(path: str, form: dict[str, str]) -> str:
    match path.split("/")[1:]:
        case ["claim"] if form.get("Digits", "").isdigit():
            request = viv.BeginRequest(speaker=form["Digits"])
            return listen(verifier.Begin(request, metadata=AUTH, timeout=5))
        case ["result", ticket]:
            outcome = await_outcome(ticket, timeout=5)
            if outcome.verdict == viv.ACCEPT:
                return VERIFIED
            return listen(outcome.next) if outcome.next.id else AGENT
    return ASK + AGENT


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(min(abs(int(self.headers.get("Content-Length", 0))), 65536))
        form = dict(parse_qsl(body.decode(), keep_blank_values=True))
        signed = PUBLIC_URL + self.path + "".join(key + form[key] for key in sorted(form))
        signature = base64.b64encode(hmac.digest(SECRET, signed.encode(), "sha1"))
        if not hmac.compare_digest(signature, self.headers.get("X-Twilio-Signature", "").encode()):
            self.send_error(403)
            return
        try:
            twiml = next_step(urlsplit(self.path).path, form)
        except grpc.RpcError as error:
            self.log_error("vivd: %s", error.details())
            twiml = AGENT
        self.send_response(200)
        self.send_header("Content-Type", "text/xml")
        self.end_headers()
        self.wfile.write(f"<Response>{twiml}</Response>".encode())


if len(sys.argv) != 4:
    sys.exit(__doc__)
PUBLIC_URL, STREAM_URL = sys.argv[1].rstrip("/"), sys.argv[2]
SECRET = os.environ["TWILIO_AUTH_TOKEN"].encode()
with ThreadingHTTPServer(("127.0.0.1", int(sys.argv[3])), Webhook) as server:
    print("listening on port", server.server_address[1], flush=True)
    server.serve_forever()
