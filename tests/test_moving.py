"""From SQLite to PostgreSQL, and an operator's commands once the store is there."""

import subprocess

import pytest
from harness import BUILD, TIMEOUT, Daemon, ask_postgres, fails, pb
from test_cli import viv, viv_json


def refusal(folder, line):
    """What a daemon with this setting says, as it fails to start."""
    (folder / "refused.conf").write_text(line)
    command = [BUILD / "vivd", "--state", folder / "state", "--config", folder / "refused.conf"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert done.returncode in (1, 2), done.stderr
    return done.stdout + done.stderr


def test_a_store_moves_whole_and_is_then_cared_for(postgres, tmp_path, voices):
    def everything():
        admin = daemon.admin
        exported = list(admin.ExportSpeaker(speaker="bob"))
        return (
            exported[0],
            admin.ListSpeakers(),
            admin.ListMembers(group="staff"),
            admin.ListTokens(),
        )

    with Daemon(tmp_path, database=None, remember_attempts=True) as daemon:
        for name in ("zoë", "Zed", "bob", "gone"):
            daemon.admin.enrol(name, voices.takes[:3], text=voices.text)
        daemon.admin.SetGroup(group="staff")
        daemon.admin.AddMembers(group="staff", speakers=["zoë", "bob", "gone"])
        daemon.admin.DeleteSpeaker(speaker="gone")
        assert daemon.admin.verify("zoë", voices.genuine).verdict == pb.ACCEPT
        database = postgres.new_database("moved")
        there = ["--state", daemon.state, "--database", database]
        assert "another vivd" in viv("move", *there, code=65).stderr
        before = everything()
    [(rows,)] = daemon.query("SELECT count(*) FROM audit")

    # A server that changes a row on its way in is caught.
    ask_postgres(
        database.replace("user=vivd", ""),
        "CREATE FUNCTION round_off() RETURNS trigger LANGUAGE plpgsql AS"
        " $$BEGIN new.score = round(new.score); RETURN new; END$$;"
        "CREATE FUNCTION spoil() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN"
        " IF to_regclass('audit') IS NOT NULL THEN CREATE OR REPLACE TRIGGER spoilt BEFORE INSERT"
        " ON audit FOR EACH ROW EXECUTE FUNCTION round_off(); END IF; END$$;"
        "CREATE EVENT TRIGGER spoil ON ddl_command_end WHEN TAG IN ('CREATE INDEX')"
        " EXECUTE FUNCTION spoil()",
    )
    assert "table audit: the copy differs" in viv("move", *there, code=65).stderr
    ask_postgres(database.replace("user=vivd", ""), "DROP FUNCTION spoil, round_off CASCADE")

    moved = viv_json("move", *there)
    assert (moved["speakers"], moved["audit_rows"]) == (3, rows) and moved["rows_compared"] > rows
    assert "store is in PostgreSQL" in refusal(tmp_path, "")
    assert "pg_dump" in viv("--state", daemon.state, "backup", tmp_path / "copy", code=65).stderr
    (daemon.state / "postgresql").unlink()
    assert "never written over" in viv("move", *there, code=73).stderr

    daemon.start(database=database, remember_attempts=True)
    with daemon:
        assert everything() == before
        assert daemon.admin.verify("zoë", voices.genuine).reason == pb.REPLAY
        daemon.admin.enrol("new", voices.takes[:3], text=voices.text)
        assert viv_json("check", *there)["speakers"] == 4
        assert (
            "stop them all"
            in viv("rotate-key", "--state", tmp_path, "--database", database, code=65).stderr
        )
    retired = viv_json("rotate-key", *there)["retired_key"]
    assert "is not the key" in refusal(tmp_path, f"database = '{database}'\nkey_file = '{retired}'")

    postgres.run("pg_dump", "--format=custom", "--file=dump", database)
    restored = postgres.new_database("restored")
    postgres.run("pg_restore", "--single-transaction", f"--dbname={restored}", "dump")
    daemon.start(database=restored)
    with daemon:
        assert daemon.admin.verify("bob", voices.genuine).verdict == pb.ACCEPT
        daemon.admin.DeleteSpeaker(speaker="zoë")
        with fails("NOT_FOUND"):
            daemon.admin.GetSpeaker(speaker="zoë")
    ask_postgres(database, "UPDATE secrets SET sealed = sealed || 'x' WHERE kind = 'voiceprint'")
    assert "4 faults" in viv("check", *there, code=65).stderr
    ask_postgres(database, "UPDATE schema_version SET version = 99")
    assert "newer vivd" in refusal(tmp_path, f"database = '{database}'")


@pytest.mark.parametrize(
    "value",
    [
        "'{server} password=hush dbname=absent'",
        "'host={folder} password=hush'",
        "'{server} password=two hush'",
        "'postgresql://vivd:hush%zz@/vivd?host={folder}'",
        "'postgresql://vivd:a@hush@/vivd?host={folder}'",
        "'postgresql://:hush/a@/vivd?host={folder}'",
        "'postgress://vivd:hush@/vivd?host={folder}'",
        '"host={folder} password="hush""',
    ],
)
def test_no_password_is_ever_shown(postgres, tmp_path, value):
    value = value.format(server=postgres.address, folder=tmp_path)
    said = refusal(tmp_path, f"database = {value}")
    assert "database" in said and "hush" not in said
