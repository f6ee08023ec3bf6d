"""The examples run as their comments say. FreeSWITCH and Twilio are played by stand-ins."""

import base64
import hmac
import http.client
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from harness import BUILD, SOURCE, TIMEOUT, Daemon, chunks, pb
from switchboard import endpoint, pcm, rtp_packets, send_websocket, serve_switches, twilio_messages


@pytest.fixture(scope="module")
def switched(tmp_path_factory, voices):
    yield from serve_switches(tmp_path_factory.mktemp("switched"), voices)


@pytest.fixture(scope="module")
def environment(switched, tmp_path_factory):
    stubs = tmp_path_factory.mktemp("stubs")
    outputs = [f"--python_out={stubs}", f"--grpc_python_out={stubs}"]
    command = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto/viv/v1", *outputs, "viv.proto"]
    subprocess.run(command, cwd=SOURCE, check=True)
    return {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(stubs),
        "VIVD_SERVER": switched.address,
        "VIVD_TOKEN": switched.token,
        "TWILIO_AUTH_TOKEN": "secret",
    }


@contextmanager
def example(environment, name, *arguments):
    """Gives the running example, and the last word of its first line."""
    command = [sys.executable, SOURCE / "examples" / name, *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


@pytest.mark.parametrize("language", ["python", "c"])
def test_the_clients(environment, voices, tmp_path, keys, language):
    command = [sys.executable, SOURCE / "examples/verify.py"]
    if language == "c":
        command = [tmp_path / "verify"]
        sources = [SOURCE / "examples/verify.c", BUILD / "proto/viv/v1/viv.pb-c.c"]
        libraries = ["-lcurl", "-lprotobuf-c"]
        subprocess.run(["cc", f"-I{BUILD}", *sources, *libraries, "-o", *command], check=True)

    def run(speaker, audio, environment=environment):
        done = subprocess.run(
            [*command, speaker], input=audio, env=environment, capture_output=True, timeout=TIMEOUT
        )
        return done.returncode, (done.stdout + done.stderr).decode().lower()

    assert run("ada", voices.genuine) == (0, "accept match\n")
    assert run("ada", voices.wrong) == (1, "reject wrong_phrase\n")
    status, message = run("nobody", voices.genuine)
    assert status and "unknown speaker" in message
    with Daemon(tmp_path, tls_certificate=keys / "server.pem", tls_key=keys / "server.key") as far:
        tls = {"VIVD_SERVER": far.address, "VIVD_TOKEN": far.token, "VIVD_CA": keys / "ca.pem"}
        assert "unknown speaker" in run("nobody", voices.genuine, environment | tls)[1]


def test_the_rtp_client(environment, voices):
    with (
        example(environment, "verify_rtp.py", "ada", "127.0.0.1") as (process, address),
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        for packet in rtp_packets(voices.genuine):
            sender.sendto(packet, endpoint(address))
        assert process.stdout.read() == "accept match\n"


def test_the_freeswitch_script(environment, switched, voices):
    url = f"ws://{switched.admin.GetCapacity().websocket_address}/freeswitch"
    commands = []
    with (
        example(environment, "freeswitch.py", url, "0") as (_, port),
        socket.create_connection(("127.0.0.1", int(port)), TIMEOUT) as switch,
    ):
        for words in filter(None, map(str.split, switch.makefile())):
            commands.append(words)
            if words[0] != "api":
                switch.sendall(b"Reply-Text: +OK\nUnique-ID: U\nvariable_viv_speaker: ada\n\n")
                continue
            switch.sendall(b"Content-Type: api/response\nContent-Length: 4\n\n+OK\n")
            if words[1:4] == ["uuid_audio_stream", "U", "start"]:
                (reply,) = send_websocket(words[4], chunks(pcm(voices.genuine), 320))
    assert json.loads(reply)["data"]["verdict"] == "accept"
    assert commands[-2] == ["api", "uuid_setvar_multi", "U", "viv_reason=match;viv_verdict=accept"]


def test_the_twilio_webhook(environment, switched, voices):
    public = "https://ivr.example.com"
    url = f"ws://{switched.admin.GetCapacity().websocket_address}/twilio"

    def post(path, secret=b"secret", **form):
        signed = public + path + "".join(key + form[key] for key in sorted(form))
        signature = base64.b64encode(hmac.digest(secret, signed.encode(), "sha1"))
        connection = http.client.HTTPConnection("127.0.0.1", int(port), TIMEOUT)
        connection.request("POST", path, urlencode(form), {"X-Twilio-Signature": signature})
        with connection.getresponse() as reply:
            return ElementTree.parse(reply) if reply.status == 200 else reply.status

    def speak(twiml, audio):
        ticket = twiml.find("Connect/Stream/Parameter").get("value")
        send_websocket(twiml.find("Connect/Stream").get("url"), twilio_messages(ticket, audio))
        return post(twiml.findtext("Redirect"), CallSid="CA0")

    switched.admin.enrol("1001", voices.takes[:3], text=voices.text)
    with example(environment, "twilio.py", public, url, "0") as (_, port):
        assert post("/", secret=b"guess") == 403
        claim = post("/").find("Gather").get("action")
        again = speak(post(claim, Digits="1001"), b"\xff" * 48000)
        assert "verified" in speak(again, voices.genuine).findtext("Say")
        assert speak(post(claim, Digits="1001"), voices.impostor).find("Enqueue") is not None
        assert post(claim, Digits="9").find("Enqueue") is not None

        questions = [pb.Question(prompt=f"<{n}> & up?", answer=n) for n in ("15213", "90210")]
        switched.admin.SetQuestions(speaker="1002", questions=questions)
        assert post(claim, Digits="1002").findtext("Say") == "<15213> & up?"

        # A watch list's hold is inconclusive, but gives the caller no second try.
        switched.admin.SetGroup(group="fraud", watch=pb.HOLD, false_match_rate="20%")
        switched.admin.AddMembers(group="fraud", speakers=["ada"])
        held = speak(post(claim, Digits="1001"), voices.genuine)
        switched.admin.DeleteGroup(group="fraud")
        assert held.find("Enqueue") is not None


def test_the_dialplan_has_a_prompt_for_all_that_vivd_may_ask():
    dialplan = (SOURCE / "etc/asterisk/vivd.conf").read_text()
    asks = re.findall(r"^exten => (\w+),", dialplan.split("[vivd-ask]")[1], re.M)
    assert {*asks} == {"take", *(name.lower() for name, number in pb.Mode.items() if number)}
    made = re.findall(r"^speak (\S+)", (SOURCE / "etc/asterisk/make-prompts").read_text(), re.M)
    assert {*re.findall(r"vivd/(\w+)[,)]", dialplan)} <= {*made}
