"""viv load and viv capacity, against a daemon with no port for switches."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Daemon, fails, pb
from test_cli import viv, viv_json, write_list

WAYS = [("grpc", "alaw", 100), ("rtp", "ulaw", 20), ("rtp", "opus", 40)]
WAYS += [("audiosocket", "ulaw", 20), ("websocket", "opus", 20)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, voices):
    folder = tmp_path_factory.mktemp("corpus")
    for name, audio in enumerate([*voices.takes[:3], voices.genuine, voices.impostor]):
        (folder / f"{name}.ulaw").write_bytes(audio)
    takes = [("ada", f"{take}.ulaw", voices.text) for take in range(3)]
    write_list(folder / "enroll.tsv", ("voiceprint", "audio", "text"), *takes)
    trials = [("ada", "3.ulaw", "target"), ("ada", "4.ulaw", "impostor")]
    write_list(folder / "trials.tsv", ("voiceprint", "audio", "kind"), *trials)
    return folder


def test_every_transport_carries_genuine_calls_and_the_excess_is_refused(tmp_path, daemon, corpus):
    """The calls are in real time, so all the runs go at once."""
    with Daemon(tmp_path, max_channels=3) as small, ThreadPoolExecutor(8) as pool:
        brief = (corpus, "--seconds", 0.3)
        crowded = pool.submit(viv, "--state", small.state, "load", *brief, "--calls", 5)
        runs = []
        for via, codec, ms in WAYS:
            way = ("--via", via, "--codec", codec, "--packet-ms", ms, "--calls", 2)
            runs.append(pool.submit(viv_json, "--state", daemon.state, "load", *brief, *way))
        for got in (run.result() for run in runs):
            assert (got["calls"], got["errors"], got["refused"]) == (2, 0, 0)
            assert got["verifications"] == 2
            assert got["accepted_percent"] == 100 or got["generator_behind"] == "yes"
            assert 0 < got["p50_ms"] <= got["p99_ms"]
            assert 2 < got["audio_seconds"] < 20
        lines = dict(line.split() for line in crowded.result().stdout.splitlines())
        assert (lines["verifications"], lines["refused"], lines["errors"]) == ("3", "2", "0")
    assert daemon.query("SELECT name FROM tenants") == [("default",)]


def test_a_load_tenant_pays_for_history_but_may_repeat_itself(tmp_path, voices):
    settings = {"remember_attempts": None, "lockout_failures": 1}
    with Daemon(tmp_path, **settings) as daemon, daemon.scratch(load=True) as tenant:
        tenant.enrol("ada", voices.takes[:3], text=voices.text)
        assert tenant.verify("ada", voices.impostor).verdict == pb.REJECT
        for _ in range(3):
            outcome = tenant.verify("ada", voices.genuine)
            assert (outcome.verdict, outcome.adapted) == (pb.ACCEPT, True)
        assert tenant.verify("ada", voices.takes[0]).reason == pb.REPLAY
        assert daemon.query("SELECT serial FROM fingerprints") == [(3,)]
        assert daemon.audit("ada").count(("verify", "accept", "match")) == 3
        with fails("FAILED_PRECONDITION", "rtp_listen"):
            order = pb.Order(verify={"speaker": "ada"})
            next(tenant.OpenRtpCall(order=order, sender="192.0.2.1"))


def test_capacity_gives_up_if_no_load_is_borne(daemon, corpus):
    limits = ("--seconds", 0.1, "--p99-ms", 0.001, "--from", 1, "--packet-ms", 100)
    assert (
        "not one call" in viv("--state", daemon.state, "capacity", corpus, *limits, code=75).stderr
    )


def test_mistakes_are_named(daemon, corpus):
    for options, words in (
        (("--via", "sip"), "audiosocket"),
        (("--calls", 0), "--calls"),
        (("--seconds", 0), "--seconds"),
        (("--codec", "opus", "--packet-ms", 30), "multiple of 20"),
    ):
        assert words in viv("--state", daemon.state, "load", corpus, *options, code=64).stderr
    remote = ("--server", daemon.address, "--token-file", daemon.state / "admin.token")
    assert "websocket_listen" in viv(*remote, "load", corpus, "--via", "websocket", code=65).stderr
