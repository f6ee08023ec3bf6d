"""Starting, configuring, stopping and killing the daemon."""

import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import grpc
import pytest
from harness import (
    BUILD,
    SOURCE,
    TIMEOUT,
    Daemon,
    Feed,
    fails,
    health_pb,
    pb,
    verify_stream,
    wait_for,
)


def refusal(state, *arguments):
    command = [BUILD / "vivd", "--state", state, "--listen", "127.0.0.1:0", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert result.returncode in (1, 2), result.stderr
    return result.stderr


def test_the_state_folder_is_private(daemon):
    for path in (daemon.state, *daemon.state.iterdir()):
        assert path.stat().st_mode & 0o077 == 0, path


def test_a_second_daemon_leaves_the_first_alone(daemon, tmp_path):
    assert str(daemon.state) in refusal(daemon.state)
    assert (daemon.state / "address").read_text().strip() == daemon.address
    assert "already in use" in refusal(tmp_path / "state", "--listen", daemon.address)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("wrokers = 2", "wrokers"),
        ("workers = two", 'workers: "two" is not a whole number'),
        ("max_channels = 0", "from 1 to"),
        ("adapt = false", "already set on line 3"),
        ("listen = 7330", "not HOST:PORT"),
        ("early_verdicts = maybe", "neither true nor false"),
        ("false_accept_rate = 50%", "false-accept rate"),
        ("decoder =", "expected decoder = VALUE"),
        ("allowed_peers = 10.0.0.5, 10.0.0.6", "expected allowed_peers = VALUE, in quotes"),
        ("key_file = /keys/#2/key", "expected key_file = VALUE, in quotes"),
    ],
)
def test_a_bad_setting_is_refused_by_its_line(tmp_path, line, words):
    config = tmp_path / "vivd.conf"
    config.write_bytes(f"\ufeff# A comment\r\n\r\nAdapt = no # and another\r\n{line}\r\n".encode())
    message = refusal(tmp_path / "state", "--config", config)
    assert "vivd.conf:4: " in message
    assert words in message


def test_the_example_configuration_shows_the_defaults(daemon, tmp_path):
    shown = re.findall(r'^#(\w+) = "?(.*?)"?$', (SOURCE / "etc/vivd.conf").read_text(), re.M)
    with Daemon(tmp_path, **dict(shown)) as configured:
        ours, default = configured.admin.GetCapacity(), daemon.admin.GetCapacity()
    for field in ("channel_limit", "model_id", "decoder", "false_accept_rate"):
        assert getattr(ours, field) == getattr(default, field)


def test_settings_reach_the_calls(tmp_path, voices):
    with Daemon(tmp_path, false_accept_rate="0.05%", decoder="viterbi", no_input_ms=600) as daemon:
        capacity = daemon.admin.GetCapacity()
        assert (capacity.false_accept_rate, capacity.decoder) == (0.0005, "viterbi")
        outcome = daemon.admin.add_take("ada", b"\xff" * 80000).outcome
        assert outcome.reason == pb.NO_INPUT
        assert 600 <= outcome.audio_ms < 1000


def test_sigterm_lets_calls_finish(tmp_path, voices):
    with Daemon(tmp_path, stall_ms=60000, drain_ms=60000) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        stream = verify_stream("ada", voices.genuine)
        gate = Feed(*stream[:5])
        call = daemon.admin.StreamVerify(chain(gate, stream[5:]))
        health = daemon.admin.Watch()
        next(health)
        daemon.wait_for_channels(1)
        daemon.process.terminate()
        assert next(health).status == health_pb.HealthCheckResponse.NOT_SERVING
        assert not (daemon.state / "address").exists()
        gate.close()
        assert [event.outcome.verdict for event in call] == [pb.ACCEPT]
        daemon.stop(None)


def test_sigterm_does_not_wait_for_ever(tmp_path, voices):
    with Daemon(tmp_path, stall_ms=60000, drain_ms=100) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        feed = Feed(*verify_stream("ada", b""))
        call = daemon.admin.StreamVerify(feed)
        daemon.wait_for_channels(1)
        daemon.process.terminate()
        with fails("UNAVAILABLE", "stopping"):
            list(call)
        daemon.stop(None)
        feed.close()
        assert daemon.audit("ada")[-1] == ("verify", "inconclusive", "error")


def test_what_was_acknowledged_survives_kill_9(tmp_path, voices):
    enrolled, verified = [], []

    def work(client, prefix):
        with pytest.raises(grpc.RpcError):
            for number in range(10000):
                enrolled.append(client.enrol(f"{prefix}{number}", voices.takes[:3]).speaker.id)
                client.verify(f"{prefix}{number}", voices.genuine)
                verified.append(f"{prefix}{number}")

    with Daemon(tmp_path) as daemon, ThreadPoolExecutor() as threads:
        daemon.admin.add_take("halfway", voices.takes[0])
        feed = Feed(pb.ScratchTenantRequest())
        scratch = daemon.admin.OpenScratchTenant(feed)
        next(scratch)
        workers = [threads.submit(work, daemon.admin, prefix) for prefix in "abc"]
        wait_for(lambda: len(enrolled) >= 8)
        daemon.process.kill()
        for worker in workers:
            worker.result()
        daemon.stop(signal.SIGKILL)
        feed.close()

        daemon.start()
        for name in verified:
            assert ("verify", "accept", "match") in daemon.audit(name)
        for name in enrolled:
            assert daemon.admin.verify(name, voices.genuine).verdict == pb.ACCEPT
        assert daemon.admin.add_take("halfway", voices.takes[1]).takes == 2
        assert not daemon.query("SELECT * FROM tenants WHERE scratch")


def test_a_voiceprint_is_rebuilt_under_other_models(tmp_path, voices):
    other = tmp_path / "models"
    shutil.copytree(SOURCE / "models/default", other, ignore=shutil.ignore_patterns("network"))
    for path in other.glob("calibration*"):
        path.write_text(path.read_text().partition("network =")[0])
    with Daemon(tmp_path, model_set=other) as daemon:
        old = daemon.admin.enrol("ada", voices.takes[:3], text=voices.text).speaker.model_id
        daemon.stop()
        daemon.start(adapt=False)
        new = daemon.admin.enrol("fresh", voices.takes[:3], text=voices.text).speaker.model_id
        assert new != old
        expected = daemon.admin.verify("fresh", voices.genuine)
        assert daemon.admin.verify("ada", voices.genuine) == expected
        assert daemon.admin.GetSpeaker(speaker="ada").model_id == new
        assert daemon.admin.verify("ada", voices.genuine) == expected
