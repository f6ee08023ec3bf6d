"""Fails the Nth allocation, or the Nth I/O call, of whole calls through the daemon.

Each call must end in an error, or just as it does with no fault, since SQLite and others get by
without some of their memory. Under AddressSanitizer, a leak fails the daemon's exit.
"""

import random
from collections import Counter

import grpc
import pytest
from faults import FULL, PATIENT, FaultyDaemon
from harness import Client, pb, verify_stream
from test_cli import viv
from test_privacy import QUESTIONS, connect

pytestmark = PATIENT
PLENTY = 10**9
SAMPLES = 4


def judged(outcome):
    return pb.Verdict.Name(outcome.verdict), pb.Reason.Name(outcome.reason), outcome.score


class Flow:
    """One call on a connection of its own. prepare() puts back what it changes."""

    action, speaker = "verify", "ada"

    def __init__(self, daemon, voices):
        self.daemon, self.admin, self.voices = daemon, daemon.admin, voices

    def prepare(self):
        self.admin.ResetAdaptation(speaker="ada")


class Genuine(Flow):
    expected = "ACCEPT"

    def prepare(self):
        super().prepare()
        with connect(self.daemon) as db:
            db.execute("DELETE FROM fingerprints")

    def run(self, client):
        return judged(client.verify("ada", self.voices.genuine))


class Impostor(Flow):
    expected = "REJECT"

    def run(self, client):
        *_, last = client.StreamVerify(verify_stream("ada", self.voices.impostor, 4000))
        return judged(last.outcome)


class Replay(Flow):
    expected = "REJECT"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.admin.verify("ada", self.voices.genuine)

    run = Genuine.run


class WrongAnswer(Flow):
    action, expected = "answer", "REJECT"

    def prepare(self):
        self.admin.SetQuestions(speaker="ada", questions=QUESTIONS[:1])

    def run(self, client):
        return judged(client.reply(client.Begin(speaker="ada", mode=pb.ANSWER), self.voices.wrong))


class Enrol(Flow):
    action, speaker, expected = "enrol", "bea", 3

    def run(self, client):
        reply = client.enrol("bea", self.voices.takes[:3], text=self.voices.text, replace=True)
        return reply.speaker.takes, judged(reply.outcome)


class Delete(Flow):
    action, speaker, expected = "delete", "cy", 0

    def prepare(self):
        self.admin.SetQuestions(speaker="cy", questions=QUESTIONS)

    def run(self, client):
        client.DeleteSpeaker(speaker="cy")
        return self.daemon.query("SELECT count(*) FROM speakers WHERE name = 'cy'")[0]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory, voices):
    settings = {"remember_attempts": True, "adapt_hours": 0, "single_answer": True}
    with FaultyDaemon(tmp_path_factory.mktemp("faulty"), **settings) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        yield daemon
        daemon.wait_for_channels(0)
        viv("--state", daemon.state, "check")


def attempt(flow, countdown, nth):
    """What the client got, or None for an error, and how many of the countdown were used."""
    daemon = flow.daemon
    flow.prepare()
    daemon.admin.Unlock(speaker="ada")
    [(before,)] = daemon.query("SELECT max(id) FROM audit")
    client = Client(daemon.address, daemon.token)
    setattr(daemon.faults, countdown, nth)
    try:
        result = flow.run(client)
    except grpc.RpcError as error:
        assert error.code() != grpc.StatusCode.DEADLINE_EXCEEDED, f"fault {nth} hung the call"
        result = None
    finally:
        left = getattr(daemon.faults, countdown)
        setattr(daemon.faults, countdown, 0)
        client.channel.close()
    assert daemon.process.poll() is None, f"fault {nth}: {daemon.log.read_text()[-3000:]}"
    daemon.wait_for_channels(0)
    rows = daemon.query("SELECT action, verdict FROM audit WHERE id > ?", before)
    assert result is None or flow.action in [action for action, _ in rows], nth
    assert flow.expected == "ACCEPT" or "accept" not in [verdict for _, verdict in rows], nth
    return result, nth - left


@pytest.mark.parametrize("countdown", ["allocations", "io"])
@pytest.mark.parametrize("kind", [Genuine, Impostor, Replay, WrongAnswer, Enrol, Delete])
def test_a_fault_gives_an_error_or_changes_nothing(faulty, voices, kind, countdown):
    flow, seen = kind(faulty, voices), Counter()
    attempt(flow, countdown, PLENTY)  # which prepares statements, and sets libraries up
    usual, count = attempt(flow, countdown, PLENTY)
    assert usual[0] == flow.expected
    every = range(1, count + 1)
    for nth in every if FULL else random.Random(count).sample(every, min(SAMPLES, count)):
        result, _ = attempt(flow, countdown, nth)
        assert result in (None, usual), nth
        seen["errors" if result is None else "unchanged"] += 1
    assert attempt(flow, countdown, PLENTY)[0] == usual
    assert seen["errors"] > 0 or not FULL
    print(f"{kind.__name__}, {countdown}: {dict(seen)}")
