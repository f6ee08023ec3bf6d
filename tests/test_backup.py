"""viv backup, check, restore and rotate-key."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import Daemon, pb
from test_cli import viv, viv_json


@pytest.fixture(scope="module")
def backup(daemon, tmp_path_factory):
    path = tmp_path_factory.mktemp("backup") / "file:vivd.db"
    assert viv_json("--state", daemon.state, "backup", path) == {"backup": str(path)}
    return path


@pytest.fixture
def state(daemon, backup, tmp_path):
    """A stopped daemon's folder, restored from the backup."""
    (tmp_path / "state").mkdir()
    shutil.copy(daemon.state / "key", tmp_path / "state")
    assert viv_json("--state", tmp_path / "state", "restore", backup)["speakers"] == 1
    return tmp_path / "state"


def actions(daemon):
    return [(row.action, row.actor.split(":")[0]) for row in daemon.admin.SearchAudit().rows]


def test_a_restored_backup_verifies(daemon, backup, state, voices):
    assert backup.stat().st_mode & 0o077 == 0
    assert list(backup.parent.iterdir()) == [backup]
    assert actions(daemon)[0] == ("backup", "token")
    viv("--state", state, "backup", state.parent / "second.db")
    with Daemon(state.parent) as restored:
        assert actions(restored) == [("backup", "user"), ("restore", "user"), ("enrol", "token")]
        assert restored.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
        assert viv_json("--state", state, "check")["sound"]


def test_nothing_is_written_over(daemon, backup, state, tmp_path):
    before = (state / "vivd.db").read_bytes()
    viv("--state", daemon.state, "backup", state / "vivd.db", code=73)
    viv("--state", state, "restore", backup, code=73)
    assert (state / "vivd.db").read_bytes() == before
    for command in (["restore", backup], ["rotate-key"]):
        assert "another vivd" in viv("--state", daemon.state, *command, code=65).stderr
    viv("--state", daemon.state, "backup", tmp_path / "no/such/folder", code=66)
    viv("--state", tmp_path, "backup", tmp_path / "copy", code=66)
    assert list(tmp_path.iterdir()) == [state]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("UPDATE secrets SET sealed = zeroblob(99) WHERE kind = 'takes'", '"ada"'),
        ("DELETE FROM secrets WHERE kind = 'voiceprint'", "voiceprint is missing"),
        ("DELETE FROM speaker_keys", "key is missing"),
        ("DELETE FROM tenants", "lost its row in tenants"),
        ("DROP TRIGGER erase_key; DELETE FROM speakers", "erased speaker"),
        ("UPDATE key_check SET sealed = zeroblob(28)", "is not the key"),
        ("PRAGMA user_version = 2", "newer vivd"),
        (lambda data: data[: len(data) // 2], "malformed"),
        (lambda data: data[:4096] + bytes(4096) + data[8192:], "malformed"),
        (lambda data: b"", "not a database"),
        (lambda data: b"text" * 999, "not a database"),
    ],
)
def test_damage_is_found_and_never_restored(daemon, backup, tmp_path, damage, words):
    copy, key = tmp_path / "copy", daemon.state / "key"
    copy.write_bytes(damage(backup.read_bytes()) if callable(damage) else backup.read_bytes())
    with closing(sqlite3.connect(copy)) as db:
        db.executescript("" if callable(damage) else damage)
    assert words in viv("--state", daemon.state, "check", copy, code=65).stderr
    viv("--state", tmp_path / "new", "restore", copy, "--key-file", key, code=65)
    assert not list((tmp_path / "new").iterdir())


def test_rotation_leaves_the_old_key_only_its_backups(backup, state, voices):
    key = shutil.move(state / "key", state.parent / "key")
    with closing(sqlite3.connect(state / "vivd.db")) as db:
        [(wrapped,)] = db.execute("SELECT sealed FROM speaker_keys")
    assert "missing" in viv("--state", state, "rotate-key", code=65).stderr
    retired = viv_json("--state", state, "rotate-key", "--key-file", key)["retired_key"]
    assert not any(wrapped in path.read_bytes() for path in state.iterdir())
    viv("--state", state, "check", "--key-file", retired, code=65)
    viv("--state", state, "check", "--key-file", retired, backup)

    third = state.parent / "third"
    viv("--state", state, "rotate-key", "--key-file", key, "--new-key-file", key, code=65)
    viv("--state", state, "rotate-key", "--key-file", key, "--new-key-file", third)
    with Daemon(state.parent, key_file=third) as daemon:
        assert actions(daemon)[:2] == [("rotate_key", "user")] * 2
        assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
    assert not (state / "key").exists()
