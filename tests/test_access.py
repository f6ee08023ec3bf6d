"""Every RPC with every role and from another tenant, and the life of tokens and tenants."""

import itertools
import socket

import grpc
import pytest
from harness import METHODS, TIMEOUT, ULAW, Daemon, Feed, fails, pb, verify_stream, wait_for
from switchboard import LISTENERS, RtpCall, agi, endpoint, send_audiosocket
from test_cli import viv, viv_json

# The least that each RPC needs. A new RPC fails these tests until it is listed.
ROLES = {
    "nothing": "Check Watch",
    "any": "GetCapacity ServerReflectionInfo",
    "verify": """Begin Verify StreamVerify OpenRtpCall CreateTicket WatchTicket GetSpeaker
        Identify StreamIdentify AddTranscript""",
    "enrol": """Enroll AddTake StreamTake FinishEnrolment CancelEnrolment ListSpeakers
        SetQuestions DeleteSpeaker OptOut OptIn ResetAdaptation
        SetGroup ListGroups DeleteGroup AddMembers RemoveMembers ListMembers""",
    "admin": """CreateToken ListTokens RevokeToken OpenScratchTenant Unlock SearchAudit
        ExportSpeaker""",
    "observer": "GetStatus",
    "operator": "CreateTenant ListTenants DeleteTenant NoteBackup",
}
NEEDS = {name: need for need, names in ROLES.items() for name in names.split()}
GIVES = {
    pb.MONITOR: {"any"},
    pb.VERIFY: {"any", "verify"},
    pb.ENROL: {"any", "verify", "enrol"},
    pb.ADMIN: {"any", "verify", "enrol", "admin"},
}
GIVES_THE_OPERATOR = {pb.MONITOR: {"observer"}, pb.ADMIN: {"observer", "operator"}}
ENDLESS = {"Watch", "OpenRtpCall"}
SECRET = "hidden"  # is in every name that the victim's tenant holds


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, voices):
    with Daemon(tmp_path_factory.mktemp("access"), adapt=False, **LISTENERS) as running:
        running.admin.enrol("ada", voices.takes[:3], text=voices.text)
        yield running


def attempt(client, name, request=None):
    """The status, and all that was said, up to the first reply of a stream that would go on."""
    method = METHODS[name]
    try:
        reply = getattr(client, name)([request] if request and method.client_streaming else request)
        if method.server_streaming:
            call, reply = reply, list(itertools.islice(reply, 1 if name in ENDLESS else None))
            call.cancel()
    except grpc.RpcError as error:
        return error.code().name, error.details()
    return "OK", str(reply)


def refused(client, code):
    return {name for name in METHODS if attempt(client, name)[0] == code}


def test_every_rpc_is_listed():
    assert set(NEEDS) == set(METHODS)


def test_every_rpc_but_health_needs_a_good_token(daemon):
    revoked = daemon.admin.CreateToken(role=pb.ADMIN)
    daemon.client(revoked.token).GetCapacity()
    daemon.admin.RevokeToken(id=revoked.id)
    guarded = {name for name, need in NEEDS.items() if need != "nothing"}
    for token in (None, "wrong", daemon.token[:-1], daemon.token + "0", revoked.token):
        assert refused(daemon.client(token), "UNAUTHENTICATED") == guarded


@pytest.mark.parametrize("tenant", ["default", "bank"])
@pytest.mark.parametrize("role", GIVES, ids=pb.Role.Name)
def test_every_rpc_with_every_role(daemon, tenant, role):
    client = daemon.client(daemon.admin.CreateToken(tenant=tenant, role=role).token)
    client.GetCapacity()  # so that the token is remembered, as in real use
    has = GIVES[role] | (GIVES_THE_OPERATOR.get(role, set()) if tenant == "default" else set())
    expected = {name for name, need in NEEDS.items() if need not in has | {"nothing"}}
    assert refused(client, "PERMISSION_DENIED") == expected


def filled(descriptor, values, depth=0):
    """A request with each text field that `values` knows by name, at any depth."""
    fields = {}
    for field in descriptor.fields:
        if field.name in values:
            value = values[field.name]
        elif field.message_type and field.name in ("profile", "order", "verify") and depth < 3:
            value = filled(field.message_type, values, depth + 1)
        else:
            continue
        if isinstance(value, str) == (field.type == field.TYPE_STRING):
            fields[field.name] = [value] if field.label == field.LABEL_REPEATED else value
    return descriptor._concrete_class(**fields)


def test_no_rpc_shows_or_touches_another_tenant(daemon, voices):
    made = daemon.admin.CreateTenant(tenant=f"{SECRET}-bank")
    victim, speaker = daemon.client(made.token), f"{SECRET}-speaker"
    victim.enrol(speaker, voices.takes[:3], text=voices.text)
    victim.verify(speaker, voices.impostor)
    group = victim.SetGroup(group=f"{SECRET}-group").name
    victim.AddMembers(group=group, speakers=[speaker])
    order = pb.Order(verify=pb.Order.Claim(speaker=speaker))
    ticket, step = victim.CreateTicket(order).ticket, victim.Begin(speaker=speaker)
    intruder = daemon.client(daemon.admin.CreateTenant(tenant="intruder").token)

    def holdings():
        records = [r for r in victim.ExportSpeaker(speaker=speaker) if r.table != "audit"]
        trail = "SELECT * FROM audit WHERE tenant = ? AND action != 'export'"
        return records, victim.ListTokens(), victim.ListGroups(), daemon.query(trail, made.tenant)

    def answers(**names):
        values = {"format": ULAW, "audio": voices.genuine, "role": pb.ADMIN, "sender": "127.0.0.1"}
        requests = {name: filled(m.input_type, values | names) for name, m in METHODS.items()}
        return {name: attempt(intruder, name, request) for name, request in requests.items()}

    before, unknown = holdings(), "00000000-0000-4000-8000-000000000000"
    for name, (_, said) in answers().items():
        assert SECRET not in said and made.id not in said, name
    for real, invented in [
        ({"speaker": speaker, "id": made.id}, {"speaker": "nobody", "id": "0" * 12}),
        ({"group": group, "speakers": speaker}, {"group": "none", "speakers": "nobody"}),
        ({"tenant": made.tenant, "id": made.id}, {"tenant": "nowhere", "id": "0" * 12}),
        ({"ticket": ticket, "step": step.id}, {"ticket": unknown, "step": unknown}),
    ]:
        got, expected = answers(**real), answers(**invented)
        for name, (code, said) in got.items():
            assert code == expected[name][0] and voices.text not in said, name
    assert holdings() == before
    assert victim.reply(step, voices.genuine).verdict == pb.ACCEPT


def test_only_the_operator_sees_or_loads_the_whole_box(daemon, voices):
    daemon.admin.verify("ada", voices.genuine)
    tenant = daemon.client(daemon.admin.CreateToken(tenant="bank", role=pb.ADMIN).token)
    seen = tenant.GetCapacity()
    assert not (seen.calls_served or seen.cpu_seconds or seen.resident_bytes)
    assert daemon.admin.GetCapacity().calls_served
    with fails("PERMISSION_DENIED", "operator"):
        list(tenant.OpenScratchTenant(load=True))
    with fails("PERMISSION_DENIED", "operator"):
        tenant.CreateToken(tenant="default", role=pb.ADMIN)


@pytest.mark.parametrize("how", ["revoke", "delete"])
def test_a_token_takes_its_calls_and_tickets_with_it(tmp_path, voices, how):
    with Daemon(tmp_path, stall_ms=60000, **LISTENERS) as daemon:
        made, ports = daemon.admin.CreateTenant(tenant="bank"), daemon.admin.GetCapacity()
        bank, order = daemon.client(made.token), pb.Order(verify=pb.Order.Claim(speaker="ada"))
        for client in (bank, daemon.admin):
            client.enrol("ada", voices.takes[:3], text=voices.text)
        feed, innocent_feed = (Feed(*verify_stream("ada", b"")) for _ in range(2))
        stream, innocent = bank.StreamVerify(feed), daemon.admin.StreamVerify(innocent_feed)
        rtp = RtpCall(bank, order)
        waiting, joined = bank.CreateTicket(order).ticket, bank.CreateTicket(order).ticket
        with socket.create_connection(endpoint(ports.audiosocket_address), TIMEOUT) as switch:
            switch.sendall(b"\1\0\x10" + bytes.fromhex(joined.replace("-", "")))
            daemon.wait_for_channels(4)
            bank.verify("ada", voices.genuine)  # by its end, the others have found their speaker
            if how == "revoke":
                daemon.admin.RevokeToken(tenant="bank", id=made.id)
            else:
                daemon.admin.DeleteTenant(tenant="bank")
            with fails("UNAUTHENTICATED"):
                bank.verify("ada", voices.genuine)
            for call in (lambda: list(stream), rtp.finish):
                with fails("UNAUTHENTICATED", "revoked"):
                    call()
            switch.makefile("rb").read()
        daemon.wait_for_channels(1)
        send_audiosocket(ports.audiosocket_address, waiting, b"")
        assert "ticket is unknown" in daemon.log.read_text()
        assert agi(ports.fastagi_address, made.token, "verify?speaker=ada")["VIV_ERROR"]
        innocent_feed.close()
        assert next(innocent).outcome.reason == pb.NO_INPUT
        feed.close()


def test_a_token_revoked_through_another_daemon_gets_no_verdict(tmp_path, voices):
    with Daemon(tmp_path) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        made = daemon.admin.CreateToken(role=pb.VERIFY)
        client = daemon.client(made.token)
        assert client.verify("ada", voices.genuine).verdict == pb.ACCEPT
        daemon.change("DELETE FROM tokens WHERE id = ?", made.id)
        with fails("UNAUTHENTICATED", "revoked"):
            client.verify("ada", voices.genuine)


def test_a_request_that_was_let_in_changes_nothing_once_its_token_is_revoked(tmp_path):
    with Daemon(tmp_path) as daemon:
        made, feed = daemon.admin.CreateToken(role=pb.ADMIN), Feed()
        thief = daemon.client(made.token)

        def late():
            yield from feed
            yield pb.CreateTokenRequest(role=pb.ADMIN).SerializeToString()

        stub = thief.channel.stream_unary("/viv.v1.Operations/CreateToken")
        call = stub.future(late(), TIMEOUT, thief.metadata)
        for _ in range(3):  # by then its headers have been checked
            thief.GetCapacity()
        daemon.change("DELETE FROM tokens WHERE id = ?", made.id)
        feed.close()
        with fails("UNAUTHENTICATED"):
            call.result()
        assert len(daemon.admin.ListTokens().tokens) == 1


def test_each_token_has_its_own_rate(tmp_path):
    with Daemon(tmp_path, token_rate=2) as daemon:
        eager = daemon.client(daemon.admin.CreateToken(role=pb.VERIFY).token)
        for name in ("GetCapacity", "Verify"):
            said = wait_for(lambda name=name: (a := attempt(eager, name))[0][0] == "R" and a[1])
            assert "2 requests a second; retry in" in said
        daemon.admin.GetCapacity()
        wait_for(lambda: attempt(eager, "GetCapacity")[0] == "OK")


def test_tokens_and_tenants_from_the_shell(daemon, tmp_path):
    operator, file = ["--state", daemon.state], tmp_path / "token"
    file.write_text(viv(*operator, "tenants", "create", "Spar\u00e9").stdout)
    viv(*operator, "tenants", "create", "Spar\u00e9", code=73)
    assert "Spar\u00e9" in viv(*operator, "tenants").stdout
    admin = ["--server", daemon.address, "--token-file", file]
    viv(*admin, "tenants", code=77)
    viv(*admin, "tokens", "--tenant", "default", code=77)
    viv(*admin, "tokens", "create", "boss", code=64)
    viv(*admin, "tokens", "create", "verify", "--label", "a\nb", code=65)

    made = viv_json(*admin, "tokens", "create", "VERIFY", "--label", "the IVR")
    listing = viv(*admin, "tokens", "list").stdout
    assert f"{made['id']}  verify" in listing and "the IVR" in listing
    assert made["token"] not in listing
    assert made["token"] not in viv(*admin, "tokens", "revoke", made["token"], code=66).stderr
    viv(*operator, "tokens", "revoke", made["id"], code=66)
    viv(*admin, "tokens", "revoke", made["id"].upper())
    assert [token["role"] for token in viv_json(*admin, "tokens")["tokens"]] == ["admin"]
    for path in daemon.state.glob("vivd.db*"):
        assert made["token"].encode() not in path.read_bytes()
    acts = daemon.query("SELECT action FROM audit WHERE tenant = ? ORDER BY id", "Spar\u00e9")
    assert acts == [("create_token",), ("create_token",), ("revoke_token",)]

    viv(*operator, "tenants", "delete", "Spar\u00e9", code=64)
    viv(*operator, "tenants", "delete", "default", "--yes", code=65)
    viv(*operator, "tenants", "delete", "Spar\u00e9", "--yes")
    viv(*admin, "tokens", code=77)


def test_tenants_come_in_pages_and_have_a_limit_of_tokens(tmp_path):
    with Daemon(tmp_path) as daemon:
        rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < ?) INSERT INTO"
        daemon.change(f"{rows} tenants SELECT 't' || i, 0, 1000 FROM n", 250)
        listed = viv_json("--state", daemon.state, "tenants")["tenants"]
        assert len({tenant["name"] for tenant in listed}) == len(listed) == 251
        daemon.change(f"{rows} tokens SELECT i, i, 't1', 'verify', '', 0, 1000 FROM n", 999)
        daemon.admin.CreateToken(tenant="t1", role=pb.VERIFY)
        with fails("FAILED_PRECONDITION", "1000 tokens"):
            daemon.admin.CreateToken(tenant="t1", role=pb.VERIFY)
        assert len(daemon.admin.ListTokens(tenant="t1").tokens) == 1000
