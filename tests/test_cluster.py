"""Two daemons on one PostgreSQL database are one service."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import grpc
import psycopg2
import pytest
from cluster import Load, Proxy
from harness import ULAW, Client, Feed, fails, health_pb, pb, verify_stream, wait_for
from speech import enrol_digits, say
from test_cli import viv
from test_load import corpus  # noqa: F401
from watching import Watched

TRIES, CALLERS = 5, 6


@contextmanager
def two_boxes(folder, database, box=Watched, **settings):
    """They start at the same moment, on an empty database."""
    settings = {"database": database, "key_file": folder / "key", **settings}
    for name in "ab":
        (folder / name).mkdir()
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        starts = [pool.submit(box, folder / name, **settings) for name in "ab"]
        boxes = [stack.enter_context(start.result()) for start in starts if not start.exception()]
        assert [start.exception() for start in starts] == [None, None]
        yield SimpleNamespace(a=boxes[0], b=boxes[1], both=boxes, settings=settings)


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres):
    settings = {"lockout_failures": TRIES, "remember_attempts": True}
    database = postgres.new_database("site")
    with two_boxes(tmp_path_factory.mktemp("site"), database, **settings) as boxes:
        yield boxes


def enrol(box, name, voices):
    assert box.admin.enrol(name, voices.takes[:3], text=voices.text).HasField("speaker")


def at_once(site, times, call):
    """Calls each box so many times, side by side. An error gives its code."""

    def attempt(box):
        try:
            return call(box.admin)
        except grpc.RpcError as error:
            return error.code().name

    with ThreadPoolExecutor(2 * times) as pool:
        return list(pool.map(attempt, site.both * times))


def test_an_enrolment_is_made_once_and_a_recording_accepted_once(site, voices):
    replies = at_once(site, 2, lambda c: c.enrol("ada", voices.takes[:3], text=voices.text))
    assert replies.count("ALREADY_EXISTS") == 3
    outcomes = at_once(site, 2, lambda client: client.verify("ada", voices.genuine))
    assert sorted(o.reason for o in outcomes) == sorted([pb.MATCH, *[pb.REPLAY] * 3])


def test_two_boxes_give_no_more_tries_than_one(site, voices):
    enrol(site.a, "bea", voices)
    outcomes = at_once(site, 12, lambda client: client.verify("bea", voices.impostor))
    assert sum(outcome.reason != pb.LOCKED for outcome in outcomes) == TRIES
    assert site.b.admin.verify("bea", voices.genuine).reason == pb.LOCKED
    site.a.admin.Unlock(speaker="bea")
    assert site.b.admin.verify("bea", voices.genuine).verdict == pb.ACCEPT


def test_a_step_is_answered_once_on_any_box(site):
    enrol_digits(site.a.admin, "cy")
    step = site.a.admin.Begin(speaker="cy")
    again = site.b.admin.reply(step, b"").next
    audio = say(again.prompt)
    replies = at_once(site, 4, lambda client: client.reply(again, audio))
    assert [reply.verdict for reply in replies if reply != "NOT_FOUND"] == [pb.ACCEPT]


def test_a_revoked_token_is_refused_by_a_box_that_remembers_it(site, voices):
    enrol(site.a, "dee", voices)
    made = site.a.admin.CreateToken(role=pb.VERIFY)
    client = site.b.client(made.token)
    feed = Feed(*verify_stream("dee", b""))
    call = client.StreamVerify(feed)
    site.b.wait_for_channels(1)
    site.a.admin.RevokeToken(id=made.id)
    with fails("UNAUTHENTICATED"):
        client.verify("dee", voices.genuine)
    with fails("UNAUTHENTICATED"):
        list(call)
    feed.close()


def test_a_group_in_one_box_s_memory_follows_the_other(site, voices):
    def candidates():
        reply = site.b.admin.Identify(group="staff", format=ULAW, audio=[voices.genuine])
        return sorted(candidate.speaker for candidate in reply.identification.candidates)

    for name in ("eve", "fay"):
        enrol(site.a, name, voices)
    site.a.admin.SetGroup(group="staff")
    site.a.admin.AddMembers(group="staff", speakers=["eve"])
    assert candidates() == ["eve"]
    site.a.admin.AddMembers(group="staff", speakers=["fay"])
    site.a.admin.DeleteSpeaker(speaker="eve")
    assert candidates() == ["fay"]


def test_a_ticket_names_its_box(site, voices):
    enrol(site.a, "gus", voices)
    ticket = site.b.admin.CreateTicket(verify=pb.Order.Claim(speaker="gus"))
    ports = site.b.admin.GetCapacity()
    assert ticket.grpc_address == site.b.address
    assert ticket.audiosocket_address == ports.audiosocket_address != ""
    assert ticket.websocket_address == ports.websocket_address != ""


def test_a_start_leaves_the_others_alone_and_a_dead_box_s_scratch_lapses(site, voices, tmp_path):
    scratch = "SELECT name FROM tenants WHERE scratch = 1"
    with site.a.scratch() as live:
        live.enrol("ada", voices.takes[:3], text=voices.text)
        kept = site.a.query(scratch)
        with Watched(tmp_path, **site.settings) as third:
            feed = Feed(pb.ScratchTenantRequest())
            call = third.admin.OpenScratchTenant(feed)
            dead = next(call).tenant
            third.stop(signal.SIGKILL)
            feed.close()
        site.a.change("UPDATE leases SET renewed_ms = renewed_ms - 120000")
        site.a.change("UPDATE leases SET renewed_ms = 0 WHERE tenant = ?", dead)
        wait_for(lambda: site.a.query(scratch) == kept)
        fresh = "SELECT 1 FROM leases JOIN tenants ON name = tenant WHERE renewed_ms > created_ms"
        wait_for(lambda: site.a.query(fresh))
        assert live.verify("ada", voices.genuine).verdict == pb.ACCEPT
    assert site.a.admin.ListSpeakers() == site.b.admin.ListSpeakers()  # both tokens still work


def test_an_erased_key_leaves_the_tables_and_then_the_log(site, postgres, voices):
    def wiped():
        site.a.change("UPDATE erasures SET wipe_after_ms = 0")
        return site.a.query("SELECT total = wiped FROM erasures") == [(True,)]

    enrol(site.a, "hal", voices)
    [(key,)] = site.a.query(
        "SELECT sealed FROM speaker_keys JOIN speakers USING (id) WHERE name = 'hal'"
    )
    site.a.change("ANALYZE speaker_keys")
    postgres.ask("CHECKPOINT")
    assert postgres.folders_with(key) == {"base", "pg_wal"}
    dump = psycopg2.connect(site.a.database)
    dump.set_session("REPEATABLE READ")
    dump.cursor().execute("SELECT 1")
    site.b.admin.DeleteSpeaker(speaker="hal")
    with fails("NOT_FOUND"):
        site.a.admin.verify("hal", voices.genuine)
    wait_for(lambda: not wiped() and any("not yet wiped" in x.log.read_text() for x in site.both))
    dump.close()
    wait_for(wiped)
    assert postgres.folders_with(key) == {"pg_wal"}
    postgres.ask("SELECT pg_switch_wal()")
    postgres.ask("CHECKPOINT")
    assert postgres.folders_with(key) == set()


@pytest.mark.parametrize("outage", ["crashed", "hung"])
def test_service_stops_with_the_database_and_returns_with_it(postgres, tmp_path, voices, outage):
    def serves(box, audio):
        try:
            return box.admin.verify("ada", audio).verdict == pb.ACCEPT
        except grpc.RpcError as error:
            assert error.code().name == "UNAVAILABLE"
            return False

    database = postgres.new_database(outage) + " password=hush-hush"
    with two_boxes(tmp_path, database, database_timeout_ms=2000) as site:
        for name in ("ada", "bea"):
            enrol(site.a, name, voices)
        made = site.a.admin.CreateToken(role=pb.VERIFY)
        client = site.b.client(made.token)
        assert client.verify("bea", voices.genuine).verdict == pb.ACCEPT
        step = site.a.admin.Begin(speaker="ada")
        with getattr(postgres, outage)():
            assert (
                at_once(site, 4, lambda c: c.verify("ada", voices.genuine)) == ["UNAVAILABLE"] * 8
            )
            for box in site.both:
                wait_for(lambda box=box: box.get("/readyz") == (503, "no_database\n"))
                assert box.get("/livez")[0] == 200 and box.ask_agent().startswith("down")
                assert box.admin.Check().status == health_pb.HealthCheckResponse.NOT_SERVING
            site.b.process.send_signal(signal.SIGSTOP)  # so that it misses what comes next
        try:
            wait_for(lambda: serves(site.a, voices.genuine))
            site.a.admin.RevokeToken(id=made.id)
            site.a.admin.DeleteSpeaker(speaker="bea")
        finally:
            site.b.process.send_signal(signal.SIGCONT)
        wait_for(lambda: site.b.get("/readyz")[0] == 200)
        with fails("UNAUTHENTICATED"):
            client.verify("ada", voices.genuine)
        with fails("NOT_FOUND"):
            site.b.admin.verify("bea", voices.genuine)
        assert site.b.admin.reply(step, voices.genuine).verdict == pb.ACCEPT
        assert all("hush" not in box.log.read_text() for box in site.both)


def test_a_box_that_hangs_in_a_commit_does_not_stop_the_other(postgres, tmp_path, voices):
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'audit'::regclass"
    database = postgres.new_database("frozen")
    with two_boxes(tmp_path, database, database_timeout_ms=2000) as site:
        enrol(site.a, "ada", voices)
        with ThreadPoolExecutor() as pool:
            with closing(psycopg2.connect(database)) as obstacle:
                obstacle.cursor().execute("LOCK audit IN SHARE MODE")
                call = pool.submit(site.b.admin.verify, "ada", voices.genuine)
                wait_for(lambda: site.a.query(waiting))
                site.b.process.send_signal(signal.SIGSTOP)
                os.waitpid(site.b.process.pid, os.WUNTRACED)  # until every thread has stopped
            try:
                site.a.admin.DeleteSpeaker(speaker="ada")
            finally:
                site.b.process.send_signal(signal.SIGCONT)
            with fails("UNAVAILABLE"):
                call.result()


def test_haproxy_loses_only_the_calls_of_a_box_that_dies(postgres, tmp_path, keys, voices, corpus):  # noqa: F811
    class Box(Watched):
        credentials = grpc.ssl_channel_credentials((keys / "ca.pem").read_bytes())

        def client(self, token):
            self.clients.append(Client(self.address, token, self.credentials))
            return self.clients[-1]

        def start_again(self):
            self.listen = self.address
            self.start(**site.settings, agent_listen=self.agent, adapt=False, stall_ms=60000)

        def served(self):
            return self.admin.GetCapacity().calls_served

    def live_call(speaker):
        """Its verdict comes while the client is still sending."""
        with closing(Feed(*verify_stream(speaker, voices.genuine + b"\xff" * 16000))) as feed:
            return list(proxy.client.StreamVerify(feed))[-1].outcome

    def call(caller):
        if caller % 2:
            return proxy.client.verify(f"c{caller}", voices.genuine)
        return live_call(f"c{caller}")

    settings = {"tls_certificate": keys / "server.pem", "tls_key": keys / "server.key"}
    settings |= {"drain_notice_ms": 600000, "max_channels": 40}
    with (
        two_boxes(tmp_path, postgres.new_database("proxied"), Box, **settings) as site,
        Proxy(tmp_path, keys, site.a, site.b) as proxy,
    ):
        try:
            for caller in range(CALLERS):
                enrol(site.a, f"c{caller}", voices)
            with ExitStack() as calls:
                for _ in range(30):
                    calls.enter_context(site.a.holding_a_call("c0"))
                wait_for(lambda: 0 < proxy.server("a")[1] <= 25 and proxy.server("b")[1] == 100)
                boxes = [proxy.client.GetCapacity().channels_in_use for _ in range(50)]
                assert 0 < boxes.count(30) < 15 and boxes.count(0) > 35

            with fails("NOT_FOUND", "nobody"):
                live_call("nobody")
            token = tmp_path / "token"
            token.write_text(site.a.admin.CreateToken(role=pb.VERIFY).token)
            there = ["--server", proxy.address, "--tls-ca", keys / "ca.pem", "--token-file", token]
            assert "role admin" in viv(*there, "load", corpus, code=77).stderr

            with Load(call, CALLERS) as load:
                for name, box in zip("ab", site.both, strict=True):
                    load.go_on()
                    box.process.terminate()
                    proxy.wait_until(name, "DRAIN")
                    box.stop()  # a second signal ends the notice
                    load.go_on()
                    box.start_again()
                    proxy.wait_until(name, "UP")
                    wait_for(box.served)
                assert load.lost == [[]] * CALLERS

                site.b.stop(signal.SIGKILL)
                proxy.wait_until("b", "DOWN")
                load.go_on()
            assert all(len(lost) <= 1 for lost in load.lost), load.lost
            [(audited,)] = site.a.query(
                "SELECT count(*) FROM audit WHERE verdict = 'accept' AND action = 'verify'"
            )
            assert 0 <= audited - sum(load.accepted) <= CALLERS
        finally:
            for box in site.both:
                if box.process.returncode is None:
                    box.stop(signal.SIGKILL)
