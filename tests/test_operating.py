"""Refusing calls, reloading, draining, and what systemd and HAProxy are told of them."""

import os
import pathlib
import re
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import grpc
import pytest
import websockets
from harness import BUILD, SOURCE, TIMEOUT, Daemon, health_pb, pb, wait_for
from switchboard import RtpCall, agi, send_audiosocket, send_websocket, twilio_messages
from watching import Watched

ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))


@pytest.fixture
def watched(tmp_path, voices):
    with Watched(tmp_path, max_channels=2, drain_notice_ms=600000, drain_ms=60000) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        yield daemon
        if daemon.process.poll() is None:
            reload(daemon, drain_notice_ms=0)


def reload(daemon, **changes):
    """Returns what the daemon logs about it."""
    path = daemon.folder / "vivd.conf"
    settings = dict(re.findall(r'(\w+) = "(.*)"', path.read_text())) | changes
    path.write_text("".join(f'{name} = "{value}"\n' for name, value in settings.items()))
    before = len(daemon.log.read_text())
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "reloaded" in daemon.log.read_text()[before:])
    return daemon.log.read_text()[before:]


def retry_hint(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    assert caught.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    hint = dict(caught.value.trailing_metadata())["grpc-retry-pushback-ms"]
    assert caught.value.details().endswith(f"; retry in {hint} ms")
    return int(hint)


def test_every_transport_hears_when_to_retry(watched, voices):
    admin, ports = watched.admin, watched.admin.GetCapacity()
    tickets = [admin.CreateTicket(ADA).ticket for _ in range(2)]
    with watched.holding_a_call(), watched.holding_a_call():
        assert 500 <= retry_hint(lambda: admin.verify("ada", voices.genuine)) < 1000
        assert retry_hint(lambda: RtpCall(admin, ADA))
        assert retry_hint(lambda: admin.CreateTicket(ADA))
        variables = agi(ports.fastagi_address, watched.token, "verify?speaker=ada")
        assert variables["VIV_REASON"] == "resource_exhausted"
        assert int(variables["VIV_RETRY_MS"]) >= 500

        assert send_audiosocket(ports.audiosocket_address, tickets[0], b"")
        assert retry_hint(lambda: list(admin.WatchTicket(ticket=tickets[0])))
        with pytest.raises(websockets.InvalidStatusCode) as refused:
            send_websocket(f"ws://{ports.websocket_address}/asterisk?ticket={tickets[1]}", [])
        assert (refused.value.status_code, refused.value.headers["Retry-After"]) == (503, "1")
        assert watched.get("/readyz") == (200, "full\n")
        assert watched.metrics()['vivd_refusals_total{cause="channels"}'] == 6

    ticket = admin.CreateTicket(ADA).ticket
    with watched.holding_a_call(), watched.holding_a_call():
        with pytest.raises(websockets.ConnectionClosedError) as closed:
            send_websocket(f"ws://{ports.websocket_address}/twilio", twilio_messages(ticket, b""))
        assert closed.value.rcvd.code == 1013
    assert admin.verify("ada", voices.genuine).verdict == pb.ACCEPT


def test_calls_past_the_cpu_budget_are_refused_and_the_admitted_go_on(watched):
    def is_refused():
        for _ in range(20):  # work for the daemon, beyond a budget of 1%
            watched.get("/status.json")
        with suppress(grpc.RpcError):
            watched.admin.CreateTicket(ADA)
        return watched.metrics()['vivd_refusals_total{cause="cpu"}']

    reload(watched, max_channels=5000)
    with ExitStack() as calls:
        for _ in range(20):
            calls.enter_context(watched.holding_a_call())
        reload(watched, max_load_percent=1)
        wait_for(is_refused)
        reload(watched, max_load_percent=0)
    assert watched.metrics()['vivd_calls_total{transport="grpc"}'] == 20


def test_a_reload_is_all_or_nothing(watched, tmp_path):
    def rate():
        return watched.admin.GetCapacity().false_accept_rate

    with watched.holding_a_call():
        said = reload(watched, false_accept_rate="0.1%", max_channels=7)
        assert "new values of false_accept_rate, max_channels\n" in said
        assert (rate(), watched.admin.GetCapacity().channel_limit) == (0.001, 7)

        (tmp_path / "nonsense").write_text("nonsense\n")
        for bad, words in [
            ({"stall_ms": "soon"}, r"vivd.conf:\d+: stall_ms"),
            ({"stall_ms": 60000, "calibration": tmp_path / "nonsense"}, "nonsense"),
            ({"calibration": "", "agent_listen": "0.0.0.0:0"}, "monitor_peers"),
        ]:
            said = reload(watched, false_accept_rate="0.2%", **bad)
            assert re.search(f"old configuration stays: .*{words}", said)
            assert (rate(), watched.metrics()["vivd_config_reload_failed"]) == (0.001, 1)
        assert "until a restart" not in watched.log.read_text()

        reload(watched, agent_listen="127.0.0.1:0", workers=3, batch_ms=10)
        wait_for(lambda: "until a restart: workers, batch_ms\n" in watched.log.read_text())
        assert (rate(), watched.admin.GetCapacity().workers) == (0.002, 2)
        wait_for(lambda: watched.metrics()["vivd_config_reload_failed"] == 0)


def test_haproxy_follows_free_capacity_and_draining(watched, tmp_path, voices):
    example = re.search(
        r"\n(backend vivd\n.*?)\n +server b", (SOURCE / "etc/haproxy.cfg").read_text(), re.S
    )[1]
    backend = example.replace("10.0.0.7:7330", watched.address).replace(
        "agent-inter 500ms", "agent-inter 20ms"
    )
    backend = re.sub(r"ssl ca-file \S+ alpn h2", "proto h2", backend)
    backend = backend.replace("7332", watched.agent.split(":")[1])
    control = tmp_path / "s"
    (tmp_path / "haproxy.cfg").write_text(
        f"global\n stats socket {control}\ndefaults\n mode http\n"
        f"frontend unused\n bind {tmp_path}/f\n{backend}\n"
    )

    def server():
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(control))
            connection.sendall(b"show stat\n")
            row = re.search("^vivd,a,.*", connection.makefile().read(), re.M)[0].split(",")
            return row[17].split()[0], int(row[18])

    with subprocess.Popen(["haproxy", "-f", tmp_path / "haproxy.cfg"]) as proxy:
        try:
            wait_for(lambda: server() == ("UP", 100))
            with watched.holding_a_call():
                wait_for(lambda: server() == ("UP", 50))
                watched.process.terminate()
                wait_for(lambda: server() == ("DRAIN", 50))
                assert watched.get("/readyz") == (503, "draining\n")
                assert watched.admin.Check().status == health_pb.HealthCheckResponse.NOT_SERVING
                # The notice is for calls that are already on their way.
                assert watched.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
                watched.process.terminate()
                wait_for(lambda: not (watched.state / "address").exists())
                watched.process.send_signal(signal.SIGHUP)
                assert watched.get("/livez") == (200, "draining\n")
            watched.stop(None)
        finally:
            proxy.terminate()


def test_systemd_is_told_each_stage(tmp_path, monkeypatch):
    def news():
        return next(text for text in iter(lambda: systemd.recv(999), b"") if text != b"WATCHDOG=1")

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(TIMEOUT)
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        with Daemon(tmp_path) as daemon:
            assert news() == b"READY=1"
            reload(daemon)
            assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", news())
            assert news().startswith(b"READY=1")
            assert systemd.recv(999) == b"WATCHDOG=1"
        assert news() == b"STOPPING=1"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("workers = 3", None),
        ("workers = many", "vivd.conf:2: workers"),
        ("calibration = absent", "vivd.conf:2: calibration: absent"),
        ("model_set = absent", "absent"),
        ("monitor_listen = 0.0.0.0:0", "set monitor_peers"),
    ],
)
def test_a_configuration_is_checked_without_a_start(tmp_path, line, words):
    (tmp_path / "vivd.conf").write_text(f"state = {tmp_path}/state\r\n{line}\r\n")
    command = [BUILD / "vivd", "--check-config", tmp_path / "vivd.conf"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert done.returncode == (2 if words else 0), done.stderr
    assert (words or "") in done.stderr
    assert not (tmp_path / "state").exists()


def test_threads_follow_the_affinity_and_bulk_work_yields(tmp_path):
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(usual)})
    try:
        daemon = Daemon(tmp_path, workers=None, bulk_nice=None)
    finally:
        os.sched_setaffinity(0, usual)

    def niceness():
        threads = pathlib.Path(f"/proc/{daemon.process.pid}/task").iterdir()
        return {
            (t / "comm").read_text().strip(): os.getpriority(os.PRIO_PROCESS, int(t.name))
            for t in threads
        }

    with daemon:
        assert daemon.admin.GetCapacity().workers == 1
        lower = min(niceness()["vivd-calls"] + 5, 19)
        wait_for(lambda: niceness()["vivd-bulk"] == niceness()["vivd-recordings"] == lower)
