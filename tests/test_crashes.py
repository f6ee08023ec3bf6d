"""Kills, power cuts and a full disk, under enrolment, verification and deletion."""

import itertools
import random
import signal
import threading
import time
from collections import Counter

import grpc
import pytest
from faults import FULL, PATIENT, FaultyDaemon
from harness import pb, wait_for
from test_cli import viv

pytestmark = PATIENT
ROUNDS = 200 if FULL else 2
LIFE = ["enrol", "verify", "delete"]
# It loads far faster than the whole dictionary, at each of many starts.
WORDS = "my M AY\nvoice V OY S\nis IH Z\npassword P AE S W ER D\n"


class Traffic:
    """Clients that take speakers through LIFE, and note how far each was acknowledged."""

    def __init__(self, daemon, voices):
        self.daemon, self.voices = daemon, voices
        self.numbers = itertools.count()
        self.acknowledged = {}  # by name: how many steps
        self.in_doubt = set()  # the next step got an error, or no answer
        self.refusals = []
        self.stopping = threading.Event()

    def steps(self):
        return sum(self.acknowledged.copy().values())

    def live(self, client, number):
        name = f"speaker {number}"
        steps = [
            lambda: client.enrol(name, self.voices.takes[:3], text=self.voices.text, consent=name),
            lambda: client.verify(name, self.voices.genuine),
            lambda: client.DeleteSpeaker(speaker=name),
        ]
        self.acknowledged[name] = 0
        try:
            for step in steps[: 2 if number % 8 == 1 else 3]:
                step()
                self.acknowledged[name] += 1
        except grpc.RpcError as error:
            self.in_doubt.add(name)
            self.refusals.append(error.details())
            self.stopping.wait(0.02)

    def run(self):
        while not self.stopping.is_set():
            self.live(self.daemon.admin, next(self.numbers))

    def __enter__(self):
        self.stopping.clear()
        self.threads = [threading.Thread(target=self.run) for _ in range(3)]
        for thread in self.threads:
            thread.start()

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()

    def check(self):
        """Each speaker has just the rows of a whole number of steps, and no step is lost."""
        daemon = self.daemon
        trail = {name: [] for name in self.acknowledged}
        for name, action in daemon.query(
            "SELECT speaker, action FROM audit WHERE speaker IS NOT NULL"
            " AND (verdict IS NULL OR verdict = 'accept') ORDER BY id"
        ):
            trail[name].append(action)
        expected = {}
        for name, actions in trail.items():
            if name in self.in_doubt and len(actions) == self.acknowledged[name] + 1:
                self.acknowledged[name] += 1
            assert actions == LIFE[: self.acknowledged[name]], name
            if len(actions) in (1, 2):
                expected[name] = (3, 1, len(actions) - 1)
        self.in_doubt.clear()
        stored = daemon.query(
            "SELECT name, (SELECT sum(takes) FROM prints WHERE speaker = id),"
            " (SELECT count(*) FROM consents WHERE speaker = id),"
            " (SELECT count(*) FROM fingerprints WHERE speaker = id) FROM speakers"
        )
        assert {row[0]: row[1:] for row in stored} == expected
        viv("--state", daemon.state, "check")


def wait_for_steps(traffic, count):
    goal = traffic.steps() + count
    wait_for(lambda: traffic.steps() >= goal)


def kill_at_random(daemon, traffic, chance):
    """Few moments fall within a commit, so every other kill comes at a random I/O call instead."""
    wait_for_steps(traffic, chance.randrange(6))
    if chance.random() < 0.5:
        daemon.faults.crashes, daemon.faults.io = 1, chance.randint(1, 300)
        wait_for(lambda: daemon.process.poll() is not None)
    else:
        time.sleep(chance.uniform(0, 0.05))
        daemon.process.kill()


def fill_disk(daemon, traffic, chance):
    traffic.refusals.clear()
    daemon.faults.room, daemon.faults.disk_is_limited = chance.randrange(300000), 1
    wait_for(lambda: traffic.refusals)
    assert "disk is full" in traffic.refusals[0]


def make_room(daemon, traffic):
    daemon.faults.disk_is_limited = 0
    name = f"speaker {next(traffic.numbers) + 2}"  # begun after this moment
    wait_for(lambda: traffic.acknowledged.get(name, 0) >= 2)


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "words").write_text(WORDS)
    return {"remember_attempts": True, "dictionary": tmp_path / "words"}


@pytest.mark.parametrize("mishap", ["kill", "power cut", "full disk"])
def test_nothing_acknowledged_is_lost_and_nothing_is_half_done(tmp_path, voices, settings, mishap):
    chance, seen = random.Random(mishap), Counter()
    with FaultyDaemon(tmp_path, **settings) as daemon:
        traffic = Traffic(daemon, voices)
        daemon.faults.logs_unsynced = mishap == "power cut"
        for _ in range(ROUNDS):
            with traffic:
                if mishap == "full disk":
                    fill_disk(daemon, traffic, chance)
                    make_room(daemon, traffic)
                    fill_disk(daemon, traffic, chance)
                    time.sleep(chance.uniform(0, 0.05))
                    daemon.process.kill()
                else:
                    kill_at_random(daemon, traffic, chance)
            daemon.stop(signal.SIGKILL)
            if mishap == "power cut":
                share = chance.choice([0, 0.5, 0.95])
                seen["dropped"] += daemon.cut_power(lambda share=share: chance.random() < share)
            daemon.start(**settings)
            traffic.check()
            daemon.faults.disk_is_limited = 0
        with traffic:
            wait_for_steps(traffic, 6)
        traffic.check()
        assert not traffic.in_doubt
        for speaker in daemon.admin.ListSpeakers(page_size=3).speakers:
            assert daemon.admin.verify(speaker.id, voices.takes[4]).verdict == pb.ACCEPT
    print(f"{mishap}: {traffic.steps()} steps stored, {seen['dropped']} writes dropped")


def test_the_proof_fails_on_a_disk_that_ignores_syncs(tmp_path, voices, settings):
    with FaultyDaemon(tmp_path, **settings) as daemon:
        traffic = Traffic(daemon, voices)
        daemon.faults.logs_unsynced = daemon.faults.ignores_syncs = 1
        traffic.live(daemon.admin, 1)
        daemon.stop(signal.SIGKILL)
        assert daemon.cut_power(lambda: False) > 0
        daemon.start(**settings)
        with pytest.raises(AssertionError, match="speaker 1"):
            traffic.check()
