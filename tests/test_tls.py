"""TLS and mutual TLS with stock clients, and who may speak in plain text."""

import shutil
import socket
import ssl
import subprocess

import grpc
import pytest
from harness import BUILD, TIMEOUT, Client, Daemon, fails, pb, verify_stream, wait_for
from switchboard import LISTENERS, endpoint, rtp_packets, send_websocket, twilio_messages
from test_cli import viv

ADA = pb.Order(verify=pb.Order.Claim(speaker="ada"))


def serving(keys, **settings):
    return {"tls_certificate": keys / "server.pem", "tls_key": keys / "server.key", **settings}


def secure(daemon, keys, name=None):
    own = [(keys / f"{name}.{kind}").read_bytes() for kind in ("key", "pem")] if name else []
    credentials = grpc.ssl_channel_credentials((keys / "ca.pem").read_bytes(), *own)
    daemon.clients.append(Client(daemon.address, daemon.token, credentials))
    return daemon.clients[-1]


def s_client(address, *options):
    command = ["openssl", "s_client", "-connect", address, *map(str, options)]
    done = subprocess.run(command, input=b"", capture_output=True, timeout=TIMEOUT, check=False)
    return (done.stdout + done.stderr).decode(errors="replace")


def test_grpc_over_tls(tmp_path, keys, voices):
    with Daemon(tmp_path, **serving(keys)) as daemon:
        client = secure(daemon, keys)
        client.enrol("ada", voices.takes[:3], text=voices.text)
        (event,) = client.StreamVerify(verify_stream("ada", voices.genuine))
        assert event.outcome.verdict == pb.ACCEPT
        with fails("UNAVAILABLE"):
            daemon.admin.GetCapacity()
        for version in ("-tls1_2", "-tls1_3"):
            said = s_client(daemon.address, version, "-alpn", "h2", "-CAfile", keys / "ca.pem")
            assert "ALPN protocol: h2" in said and "Verification: OK" in said
        assert "alert protocol version" in s_client(
            daemon.address, "-tls1_1", "-cipher", "ALL:@SECLEVEL=0"
        )

        viv("--state", daemon.state, "speakers", "show", "ada")
        remote = ["--token-file", daemon.state / "admin.token", "speakers", "--server"]
        trust, port = ["--tls-ca", keys / "ca.pem"], endpoint(daemon.address)[1]
        assert "ada" in viv(*remote, daemon.address, *trust).stdout
        assert "--tls?" in viv(*remote, daemon.address, code=69).stderr
        assert "certificate is refused" in viv(*remote, daemon.address, "--tls", code=69).stderr
        assert "mismatch" in viv(*remote, f"localhost:{port}", *trust, code=69).stderr
        shutil.copy(keys / "renewed.pem", daemon.state / "certificate")
        assert "certificate is refused" in viv("--state", daemon.state, "speakers", code=69).stderr


def test_mutual_tls(tmp_path, keys, voices):
    authorities = {"tls_client_ca": keys / "ca.pem", "websocket_client_ca": keys / "ca.pem"}
    with Daemon(tmp_path, **serving(keys, **authorities, **LISTENERS)) as daemon:
        client = secure(daemon, keys, "client")
        client.enrol("ada", voices.takes[:3], text=voices.text)
        for name in (None, "rogue"):
            with fails("UNAVAILABLE"):
                secure(daemon, keys, name).GetCapacity()

        def showing(name):
            return ["--tls-certificate", keys / f"{name}.pem", "--tls-key", keys / f"{name}.key"]

        local = ["--state", daemon.state, "speakers"]
        viv(*local, *showing("client"))
        assert "certificate required" in viv(*local, code=69).stderr
        assert "unknown ca" in viv(*local, *showing("rogue"), code=69).stderr

        address = client.GetCapacity().websocket_address
        assert "handshake failure" in s_client(address, "-tls1_2")
        context = ssl.create_default_context(cafile=keys / "ca.pem")
        context.load_cert_chain(keys / "client.pem", keys / "client.key")
        ticket = client.CreateTicket(ADA).ticket
        send_websocket(
            f"wss://{address}/twilio", twilio_messages(ticket, voices.genuine), ssl=context
        )
        assert next(client.WatchTicket(ticket=ticket)).outcome.verdict == pb.ACCEPT


def test_certificates_follow_their_files(tmp_path, keys):
    for kind in ("pem", "key"):
        shutil.copy(keys / f"server.{kind}", tmp_path)
    with Daemon(tmp_path, **serving(tmp_path, **LISTENERS)) as daemon:
        client = secure(daemon, keys)
        addresses = daemon.address, client.GetCapacity().websocket_address
        watch = client.Watch()
        next(watch)
        shutil.copy(keys / "renewed.pem", tmp_path / "server.pem")
        wait_for(lambda: "the old certificates stay in use" in daemon.log.read_text())
        assert all("CN = server" in s_client(address) for address in addresses)
        shutil.copy(keys / "renewed.key", tmp_path / "server.key")
        wait_for(lambda: "reloaded the certificates" in daemon.log.read_text())
        assert all("CN = renewed" in s_client(address) for address in addresses)
        viv("--state", daemon.state, "speakers")
        assert watch.is_active()
        daemon.stop()
        daemon.start()
        viv("--state", daemon.state, "speakers")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("listen = 0.0.0.0:0", "gRPC on 0.0.0.0:0 would be plain text off loopback"),
        ("listen = 0.0.0.0:0\nallowed_peers = 10.0.0.0/8", "set tls_certificate"),
        ("audiosocket_listen = 0.0.0.0:0", "set allowed_peers"),
        ("fastagi_listen = 0.0.0.0:0", "set allowed_peers"),
        ("websocket_listen = 0.0.0.0:0", "or allowed_peers"),
        ("rtp_listen = 192.0.2.1:0", "set allowed_peers"),
        ("allowed_peers = 10.0.0.0/33", '"10.0.0.0/33" is not an IP address'),
        ("allowed_peers = pbx.example", '"pbx.example" is not an IP address'),
        ("tls_client_ca = ca.pem", "tls_client_ca needs tls_certificate"),
        ("tls_certificate = server.pem", "set both"),
        ("tls_certificate = server.pem\ntls_key = client.key", "client.key"),
        ("tls_certificate = server.key\ntls_key = server.key", "as a PEM certificate"),
    ],
)
def test_an_unsafe_or_broken_setting_stops_the_start(tmp_path, keys, settings, words):
    config = tmp_path / "vivd.conf"
    config.write_text(
        settings if settings.startswith("listen") else f"listen = 127.0.0.1:0\n{settings}"
    )
    command = [BUILD / "vivd", "--state", tmp_path / "state", "--config", config]
    done = subprocess.run(
        command, cwd=keys, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode and words in done.stderr


def test_only_listed_peers_may_use_the_switch_ports(tmp_path, voices):
    with Daemon(tmp_path, allowed_peers="fd00::/8, 127.0.0.4/31", **LISTENERS) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        ports = daemon.admin.GetCapacity()

        def answer(address, source, request):
            with socket.create_connection(endpoint(address), TIMEOUT, (source, 0)) as peer:
                try:
                    peer.sendall(request)
                    return peer.recv(100)
                except ConnectionError:
                    return b""

        for address, request in [
            (ports.audiosocket_address, b"\1\0\x10" + bytes(16)),
            (ports.fastagi_address, b"agi_network_script: verify?speaker=ada\n\n"),
            (ports.websocket_address, b"GET / HTTP/1.1\r\n\r\n"),
        ]:
            heard = [
                last for last in (1, 3, 4, 5, 6) if answer(address, f"127.0.0.{last}", request)
            ]
            assert heard == [4, 5]
        assert "not on the list: 127.0.0.1" in daemon.log.read_text()
        events = daemon.admin.OpenRtpCall(order=ADA, sender="127.0.0.5")
        address = endpoint(next(events).rtp_address)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind(("127.0.0.5", 0))
            for packet in rtp_packets(voices.genuine):
                sender.sendto(packet, address)
        assert next(events).outcome.verdict == pb.ACCEPT
        with fails("PERMISSION_DENIED", "allowed_peers"):
            next(daemon.admin.OpenRtpCall(order=ADA, sender="127.0.0.6"))
