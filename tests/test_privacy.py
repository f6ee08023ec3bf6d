"""Consent, opting out, expiry, export and erasure, through viv and the API."""

import json
import resource
import signal
import sqlite3
import time
import wave
from contextlib import closing

import pytest
from harness import TIMEOUT, Daemon, fails, pb, wait_for
from test_cli import viv, viv_json

QUESTIONS = [pb.Question(prompt="zip?", answer="15213"), pb.Question(prompt="town?", answer="Erie")]
DAY_MS = 24 * 3600 * 1000


@pytest.fixture(scope="module")
def files(tmp_path_factory, voices):
    folder = tmp_path_factory.mktemp("takes")
    for number, take in enumerate(voices.takes[:3]):
        (folder / f"{number}.ulaw").write_bytes(take)
    return sorted(folder.iterdir())


def connect(daemon):
    return closing(sqlite3.connect(daemon.state / "vivd.db", TIMEOUT, isolation_level=None))


def on_disk(daemon):
    return b"".join(path.read_bytes() for path in daemon.state.glob("vivd.db*"))


def test_enrolment_records_who_asserted_consent_and_when(daemon, files, voices):
    began = int(time.time())
    clerk = daemon.client(daemon.admin.CreateToken(role=pb.ENROL).token)
    clerk.add_take("bea", voices.takes[0])
    consent = clerk.GetSpeaker(speaker="bea").consent
    assert began <= consent.given_at <= time.time()
    assert consent.reference == ""
    assert consent.actor == daemon.admin.SearchAudit(speaker="bea").rows[0].actor
    assert consent.actor != daemon.admin.GetSpeaker(speaker="ada").consent.actor

    viv("--state", daemon.state, "enroll", "bea", *files, "--consent", "form 77-B")
    clerk.enrol("bea", voices.takes[:3], replace=True)
    shown = viv_json("--state", daemon.state, "speakers", "show", "bea")
    assert shown["consent"]["reference"] == "form 77-B"
    assert b"form 77-B" not in on_disk(daemon)
    with fails("INVALID_ARGUMENT", "consent"):
        clerk.add_take("bea", voices.takes[0], consent="x" * 129)


def test_a_site_can_require_a_reference(tmp_path, files, voices):
    with Daemon(tmp_path, require_consent=True) as daemon:
        admin = daemon.admin
        assert "consent" in viv("--state", daemon.state, "enroll", "bea", *files, code=65).stderr
        with fails("FAILED_PRECONDITION", "consent"):
            admin.add_take("bea", voices.takes[0])
        with fails("FAILED_PRECONDITION", "consent"):
            admin.SetQuestions(speaker="bea", questions=QUESTIONS, enrol_automatically=True)
        assert not admin.ListSpeakers().speakers

        admin.SetQuestions(speaker="cy", questions=QUESTIONS)
        admin.add_take("bea", voices.takes[0], consent="call 9")
        for take in voices.takes[1:3]:
            admin.add_take("bea", take)
        assert admin.FinishEnrolment(speaker="bea").speaker.takes == 3
        assert admin.GetSpeaker(speaker="bea").consent.reference == "call 9"


def test_one_who_opts_out_is_erased_and_stays_out(daemon, files, voices):
    admin, state = daemon.admin, ("--state", daemon.state)
    admin.enrol("dee", voices.takes[:3])
    for _ in range(2):
        assert viv_json(*state, "speakers", "opt-out", "dee") == {"opted_out": "dee"}
    assert "opted out" in viv(*state, "speakers", "show", "dee", code=66).stderr
    assert "opted out" in viv(*state, "enroll", "dee", *files, "--replace", code=65).stderr
    with fails("NOT_FOUND"):
        admin.verify("dee", voices.genuine)
    with fails("NOT_FOUND"):
        admin.DeleteSpeaker(speaker="dee")
    with fails("FAILED_PRECONDITION", "opted out"):
        admin.add_take("dee", voices.takes[0])
    with fails("FAILED_PRECONDITION", "opted out"):
        admin.SetQuestions(speaker="dee", questions=QUESTIONS)
    assert {record.table for record in admin.ExportSpeaker(speaker="dee")} == {"opt_outs", "audit"}

    other = daemon.client(admin.CreateToken(tenant="other", role=pb.ENROL).token)
    assert other.add_take("dee", voices.takes[0]).takes == 1
    viv(*state, "speakers", "opt-in", "dee")
    viv(*state, "speakers", "opt-in", "dee", code=66)
    viv(*state, "enroll", "dee", *files)


def test_idle_speakers_and_old_audit_rows_expire(tmp_path, voices):
    with Daemon(tmp_path) as daemon:
        idle = [f"idle {number}" for number in range(20)]
        for name in [*idle, "recent"]:
            daemon.admin.SetQuestions(speaker=name, questions=QUESTIONS)
        for name in ("caller", "target"):
            daemon.admin.enrol(name, voices.takes[:3], text=voices.text)
        daemon.admin.SetGroup(group="fraud", watch=pb.REPORT)
        daemon.admin.enrol("watched", [b"".join(voices.takes * 2)], mode=pb.FREE)
        daemon.admin.AddMembers(group="fraud", speakers=["watched"])
        daemon.change("UPDATE speakers SET used_ms = used_ms - ?", 31 * DAY_MS)
        daemon.change("UPDATE speakers SET used_ms = used_ms + ? WHERE name = 'recent'", DAY_MS)
        daemon.change("UPDATE audit SET time_ms = time_ms - ?", 9 * DAY_MS)
        daemon.change(
            "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 600)"
            " INSERT INTO audit (time_ms, tenant, action, speech_ms)"
            " SELECT n, 'default', 'old', 0 FROM up"
        )
        assert daemon.admin.verify("caller", voices.genuine).verdict == pb.ACCEPT
        assert daemon.admin.verify("target", voices.impostor).verdict != pb.ACCEPT
        daemon.stop()

        daemon.start(idle_days=30, audit_days=10)
        wait_for(lambda: not daemon.admin.SearchAudit(action="old").rows)
        left = [speaker.id for speaker in daemon.admin.ListSpeakers().speakers]
        assert left == ["caller", "recent", "watched"]
        rows = daemon.admin.SearchAudit(actor="vivd").rows
        assert {row.speaker for row in rows if row.action == "expire"} == {*idle, "target"}
        assert sum(int(row.detail.split()[0]) for row in rows if row.detail) == 600
        held = {record.table for record in daemon.admin.ExportSpeaker(speaker="watched")}
        assert "members" in held
        assert len(daemon.admin.SearchAudit(action="set_questions").rows) == 21


def test_an_export_holds_everything_but_the_answers(tmp_path, voices):
    with Daemon(tmp_path, remember_attempts=True) as daemon:
        admin, folder = daemon.admin, tmp_path / "export"
        admin.enrol("eve", voices.takes[:3], text=voices.text, consent="form 1")
        admin.enrol("another", voices.takes[:3])
        admin.add_take("eve", voices.takes[3], replace=True)
        admin.SetQuestions(speaker="eve", questions=QUESTIONS)
        assert admin.verify("eve", voices.genuine).verdict == pb.ACCEPT
        viv("--state", daemon.state, "export", "eve", folder)
        assert daemon.audit("eve")[-1][0] == "export"
        viv("--state", daemon.state, "export", "eve", folder, code=65)
        viv("--state", daemon.state, "export", "nobody", tmp_path / "empty", code=66)
        assert not (tmp_path / "empty").exists()

    text = (folder / "records.json").read_text()
    held = json.loads(text)
    assert held["consents"][0]["reference"] == "form 1"
    assert [row["action"] for row in held["audit"]] == ["enrol", "take", "set_questions", "verify"]
    assert (folder / held["fingerprints"][0]["file"]).stat().st_size > 0
    assert {"takes", "draft takes", "voiceprint"} <= {row["kind"] for row in held["secrets"]}
    assert voices.text in text and "town?" in text and "another" not in text
    everything = b"".join(path.read_bytes() for path in folder.iterdir())
    assert b"Erie" not in everything
    assert len(list(folder.glob("*.wav"))) == 4
    for path in folder.glob("*.wav"):
        with wave.open(str(path)) as sound:
            assert sound.getframerate() == 8000 and 4000 < sound.getnframes() < 40000
    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder, *folder.iterdir()])


def test_erasure_waits_for_an_older_read_and_calls_do_not(daemon, voices):
    admin = daemon.admin
    admin.enrol("fay", voices.takes[:3], text=voices.text)
    [(key,)] = daemon.query(
        "SELECT sealed FROM speaker_keys JOIN speakers USING (id) WHERE name = 'fay'"
    )
    step = admin.Begin(speaker="fay")
    assert key in on_disk(daemon)
    with connect(daemon) as db:
        db.execute("BEGIN")
        db.execute("SELECT * FROM speakers").fetchall()
        delete = admin.channel.unary_unary("/viv.v1.Speakers/DeleteSpeaker")
        request = pb.SpeakerRef(speaker="fay").SerializeToString()
        deletion = delete.future(request, TIMEOUT, admin.metadata)
        wait_for(lambda: admin.SearchAudit(speaker="fay", action="delete").rows)
        assert admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
        assert not deletion.done()
    deletion.result()
    assert key not in on_disk(daemon)
    with fails("NOT_FOUND", "step"):
        admin.reply(step, voices.genuine)


def test_erasure_ends_a_waiting_ticket(tmp_path, voices):
    with Daemon(tmp_path, audiosocket_listen="127.0.0.1:0") as daemon:
        daemon.admin.enrol("gil", voices.takes[:3], text=voices.text)
        ticket = daemon.admin.CreateTicket(verify=pb.Order.Claim(speaker="gil")).ticket
        daemon.admin.DeleteSpeaker(speaker="gil")
        with fails("NOT_FOUND", "erased"):
            list(daemon.admin.WatchTicket(ticket=ticket))


def test_no_secret_reaches_the_log_or_a_core_dump(tmp_path, voices):
    with Daemon(tmp_path, log_level="debug") as daemon:
        admin = daemon.admin
        token = admin.CreateToken(role=pb.VERIFY).token
        admin.enrol("hal", voices.takes[:3], text=voices.text, consent="form 5")
        admin.SetQuestions(speaker="hal", questions=QUESTIONS)
        step = admin.Begin(speaker="hal", mode=pb.ANSWER)
        admin.reply(step, voices.wrong)
        daemon.client(token).verify("hal", voices.genuine)
        with fails("UNAUTHENTICATED"):
            daemon.client(token[:-1]).verify("hal", voices.genuine)
        with fails("INVALID_ARGUMENT"):
            admin.SetQuestions(speaker="hal", questions=QUESTIONS[1:] * 2)
        assert resource.prlimit(daemon.process.pid, resource.RLIMIT_CORE) == (0, 0)
        daemon.stop(signal.SIGKILL)
    log = daemon.log.read_text()
    assert "debug call" in log
    for secret in (token[4:-1], daemon.token, voices.text, "Erie", "form 5", step.id):
        assert secret not in log
    assert (daemon.state / "key").read_text().strip() not in log


def test_erasing_a_tenant_leaves_nothing_of_it(daemon):
    shop = daemon.client(daemon.admin.CreateToken(tenant="shop", role=pb.ENROL).token)
    for number in range(20):
        shop.SetQuestions(speaker=f"shopper {number}", questions=QUESTIONS)
    keys = daemon.query(
        "SELECT sealed FROM speaker_keys JOIN speakers USING (id) WHERE tenant = 'shop'"
    )
    daemon.admin.DeleteTenant(tenant="shop")
    files = on_disk(daemon)
    assert len(keys) == 20 and not any(key in files for (key,) in keys)
    assert not daemon.query("SELECT * FROM audit WHERE tenant = 'shop'")
    assert daemon.admin.SearchAudit(action="delete_tenant").rows[0].detail == "shop"
