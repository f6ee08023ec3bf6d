"""Status, metrics, health and the status page, through the tools that operators use."""

import json
import os
import pty
import re
import socket
import subprocess
import termios
from contextlib import ExitStack, suppress

import pytest
from harness import BUILD, SOURCE, TIMEOUT, fails, pb, wait_for
from switchboard import RtpCall, endpoint, rtp_packets
from test_cli import viv, viv_json
from watching import Watched

SPEAKER, TENANT = "ada-lovelace", "secret-bank"
ALERTS, DASHBOARD = SOURCE / "etc/prometheus/alerts.yml", SOURCE / "etc/grafana/dashboard.json"


@pytest.fixture(scope="module")
def served(tmp_path_factory, voices):
    """A daemon that has accepted two calls of another tenant, rejected one and failed one."""
    with Watched(tmp_path_factory.mktemp("served"), log_json=True, log_calls=True) as daemon:
        daemon.bank_token = daemon.admin.CreateToken(tenant=TENANT, role=pb.ADMIN).token
        bank = daemon.client(daemon.bank_token)
        bank.enrol(SPEAKER, voices.takes[:3], text=voices.text)
        assert bank.verify(SPEAKER, voices.genuine).verdict == pb.ACCEPT
        assert bank.verify(SPEAKER, voices.impostor).verdict == pb.REJECT
        with fails("NOT_FOUND"):
            bank.verify("nobody", voices.genuine)
        call = RtpCall(bank, pb.Order(verify=pb.Order.Claim(speaker=SPEAKER)))
        packets = rtp_packets(voices.genuine)
        call.send(*packets[:5], *packets[7:])
        assert call.finish()[-1].outcome.verdict == pb.ACCEPT
        yield daemon


def promtool(*arguments, text=None):
    command = ["promtool", *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_metrics_count_what_happened(served):
    promtool("check", "metrics", text=served.get("/metrics")[1])
    expected = {
        'vivd_calls_total{transport="grpc"}': 2,
        'vivd_calls_total{transport="rtp"}': 1,
        'vivd_verdicts_total{verdict="accept"}': 2,
        'vivd_verdicts_total{verdict="reject"}': 1,
        'vivd_reasons_total{reason="match"}': 2,
        'vivd_call_failures_total{cause="request"}': 1,
        'vivd_call_failures_total{cause="fault"}': 0,
        'vivd_lost_audio_seconds_total{transport="rtp"}': 0.04,
        'vivd_verdict_latency_seconds_bucket{le="+Inf"}': 3,
        'vivd_channels{transport="rtp",codec="ulaw"}': 0,
        'vivd_channels{transport="rtp",codec="pending"}': 0,
        "vivd_ready": 1,
    }
    metrics = served.metrics()
    assert {name: metrics[name] for name in expected} == expected
    wait_for(lambda: served.metrics()["vivd_queue_delay_seconds_count"] > 0)


def test_the_alerts_fire_when_they_should():
    promtool("test", "rules", SOURCE / "tests/alerts_test.yml")


def test_the_dashboard_has_valid_queries(tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": "panel", "expr": q.replace("$__rate_interval", "1m")} for q in queries]
    groups = [{"name": str(i), "rules": [rule]} for i, rule in enumerate(rules)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": groups}))
    promtool("check", "rules", tmp_path / "rules.yml", ALERTS)


@pytest.mark.parametrize("path", [ALERTS, DASHBOARD, SOURCE / "docs/operating.md"])
def test_only_real_metrics_are_named(served, path):
    page = served.get("/metrics")[1]
    named = set(re.findall(r"\b(?:vivd|process)_\w+", path.read_text()))
    assert named
    assert named <= set(re.findall(r"^(?:# TYPE )?(\w+)", page, re.M))
    for label in re.findall(
        r'(?:cause|verdict|transport)="\w+"', path.read_text().replace("\\", "")
    ):
        assert label in page


def test_status_shows_the_operator_all_and_a_tenant_nothing_of_others(served, tmp_path):
    status = viv_json("--state", served.state, "status")
    assert (status["state"], status["calls_served"]) == ("ready", 3)
    assert status["verdicts"] == {"inconclusive": 0, "accept": 2, "reject": 1}
    assert 0 < status["headroom"] == status["capacity"] <= status["channel_limit"]
    assert re.search(
        r"^verdicts +accept 2, reject 1$", viv("--state", served.state, "status").stdout, re.M
    )

    (tmp_path / "token").write_text(served.bank_token)
    as_bank = ("--server", served.address, "--token-file", tmp_path / "token")
    assert not {"calls_served", "verdicts", "headroom"} & set(viv_json(*as_bank, "status"))
    assert "monitor token" in viv(*as_bank, "top", code=77).stderr
    seen = served.client(served.bank_token).GetCapacity()
    assert (seen.calls_served, seen.cpu_seconds, seen.resident_bytes) == (0, 0, 0)
    for path in ("/", "/metrics", "/status.json"):
        assert not re.search(f"{SPEAKER}|{TENANT}", served.get(path)[1])


def test_top_draws_on_a_terminal_and_puts_it_back(served):
    frames = viv("--state", served.state, "top", "--count", 2, "--interval", 0.1).stdout
    assert frames.count("accept 2   reject 1") == 2
    assert "\033" not in frames
    assert max(map(len, frames.splitlines())) <= 80

    ours, theirs = pty.openpty()
    usual, screen = termios.tcgetattr(theirs), b""
    with subprocess.Popen(
        [BUILD / "viv", "--state", served.state, "top"], stdin=theirs, stdout=theirs
    ) as top:
        while b"Failures" not in screen:
            screen += os.read(ours, 4096)
        assert termios.tcgetattr(theirs) != usual
        os.write(ours, b"q")
    assert (top.returncode, termios.tcgetattr(theirs)) == (0, usual)
    os.close(ours)
    os.close(theirs)


def test_the_log_joins_the_audit_trail_by_call_id(served):
    events = [json.loads(line) for line in served.log.read_text().splitlines()]
    calls = [event for event in events if event["message"] == "call ended"]
    assert [call["verdict"] for call in calls] == ["accept", "reject", "error", "accept"]
    audited = served.query(
        "SELECT call_id, transport FROM audit WHERE action = 'verify' ORDER BY id"
    )
    assert [(call["call_id"], call["transport"]) for call in calls] == audited
    assert SPEAKER not in served.log.read_text()


def test_the_status_page_draws_itself_in_a_browser(served, tmp_path):
    wait_for(lambda: len(json.loads(served.get("/status.json")[1])["history"]) >= 2)
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}"]
    command += ["--disable-background-networking", "--no-proxy-server", "--disable-gpu"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    command += ["--virtual-time-budget=500", "--dump-dom", f"http://{served.web}/"]
    page = subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT, check=True
    ).stdout
    drawn = page[: page.index("<script>")]
    assert "<title>vivd: ready</title>" in drawn
    assert "<span>accept</span><span>2</span>" in drawn
    assert drawn.count("<path") >= 5
    assert not re.search("NaN|undefined|https?:", drawn)


def test_the_web_port_is_read_only_and_outlasts_idle_clients(served):
    assert served.get("/nothing")[0] == 404
    assert served.get("/metrics", "POST")[0] in (405, 501)
    assert served.get("/readyz", "HEAD") == (200, "")
    with ExitStack() as stack:
        address = endpoint(served.web)
        idle = [stack.enter_context(socket.create_connection(address, TIMEOUT)) for _ in range(300)]
        assert served.get("/livez") == (200, "ready\n")
        idle[0].setblocking(False)
        assert idle[0].recv(1) == b""
        with suppress(ConnectionError):
            idle[-1].sendall(b"GET / HTTP/1.1\r\nLong: " + b"x" * 20000 + b"\r\n\r\n")
            assert b" 200 " not in idle[-1].recv(100)


def test_only_listed_peers_may_watch(tmp_path):
    with Watched(tmp_path, monitor_peers="127.0.0.1") as daemon:
        assert daemon.get("/metrics")[0] == 200
        assert daemon.get("/metrics", source="127.0.0.2")[0] == 403
        assert (daemon.ask_agent(), daemon.ask_agent("127.0.0.2")) == ("up ready 100%\n", "")
