"""Voiceprints follow a change of models by themselves."""

import re
import signal
import sqlite3
from contextlib import closing

import grpc
from harness import Daemon, pb, wait_for
from speech import enrol_digits
from test_cli import viv_json
from test_groups import STORY, spoken


def stale(daemon):
    model_id = daemon.admin.GetCapacity().model_id
    sql = "SELECT name FROM prints JOIN speakers ON id = speaker WHERE model_id != ? ORDER BY id"
    return [name for (name,) in daemon.query(sql, model_id)]


def test_every_kind_and_tenant_is_rebuilt_with_no_call(tmp_path, voices, old_models):
    with Daemon(tmp_path, model_set=old_models) as daemon:
        token = daemon.admin.CreateToken(tenant="other", role=pb.ENROL).token
        for client in (daemon.admin, daemon.client(token)):
            client.enrol("ada", voices.takes[:3], text=voices.text)
        enrol_digits(daemon.admin, "ada")
        daemon.admin.enrol("ada", [spoken(STORY)], mode=pb.FREE)
        daemon.admin.add_take("unfinished", voices.takes[0])
        daemon.stop()
        daemon.start()
        daemon.stop(signal.SIGKILL)  # wherever it has got to
        daemon.start(adapt=False)
        wait_for(lambda: not stale(daemon))
        assert len(daemon.query("SELECT 1 FROM prints WHERE model_id IS NOT NULL")) == 4
        daemon.admin.enrol("fresh", voices.takes[:3], text=voices.text)
        expected = daemon.admin.verify("fresh", voices.genuine)
        assert expected.verdict == pb.ACCEPT
        assert daemon.client(token).verify("ada", voices.genuine) == expected


def test_a_damaged_voiceprint_holds_up_neither_the_rest_nor_a_stop(tmp_path, voices, old_models):
    with Daemon(tmp_path, model_set=old_models) as daemon:
        for name in ("damaged", "sound", "listed"):
            daemon.admin.enrol(name, voices.takes[:3], text=voices.text)
        daemon.admin.SetGroup(group="fraud", watch=pb.HOLD)
        daemon.admin.AddMembers(group="fraud", speakers=["listed"])
        daemon.stop()
        with closing(sqlite3.connect(daemon.state / "vivd.db")) as db, db:
            db.execute(
                "UPDATE secrets SET sealed = zeroblob(99) WHERE kind = 'takes'"
                " AND speaker IN (SELECT id FROM speakers WHERE name != 'sound')"
            )
        daemon.start()
        wait_for(lambda: "2 voiceprints are left" in daemon.log.read_text())
        assert stale(daemon) == ["damaged", "listed"]
        tried = re.findall(r'cannot rebuild a voiceprint of "(\w+)"', daemon.log.read_text())
        assert tried[:2] == ["listed", "damaged"]
        status = viv_json("--state", daemon.state, "status")
        assert (status["rebuild_left"], status["rebuild_failed"]) == (2, 2)
        assert daemon.admin.verify("sound", voices.genuine).watch.unchecked == 1


def test_a_listed_voice_is_not_accepted_while_it_awaits_its_rebuild(tmp_path, voices, old_models):
    with Daemon(tmp_path, model_set=old_models) as daemon:
        listed = [f"other {number}" for number in range(20)]
        for name in listed:
            daemon.admin.enrol(name, [spoken(voices.text, take, "slt") for take in range(3)])
        for name in ("ada", "crook"):
            daemon.admin.enrol(name, voices.takes[:3], text=voices.text)
        daemon.admin.SetGroup(group="fraud", watch=pb.HOLD)
        daemon.admin.AddMembers(group="fraud", speakers=[*listed, "crook"])
        daemon.stop()
        daemon.start()

        def outcome():
            try:
                return daemon.admin.verify("ada", voices.genuine)
            except grpc.RpcError as error:
                assert error.code().name == "UNAVAILABLE" and "watch list" in error.details()

        assert wait_for(outcome).watch.held
        assert daemon.admin.GetSpeaker(speaker="ada").failures == 1
