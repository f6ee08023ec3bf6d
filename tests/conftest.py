"""Fixtures for the whole-daemon tests. $VIVD_BUILD names the build folder, if it is another."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from cluster import Postgres
from harness import BUILD, SOURCE, Daemon


def pytest_sessionstart(session):
    """Makes the synthetic voices once, before any worker starts. The C tests have the same."""
    if not hasattr(session.config, "workerinput"):
        subprocess.run(["make", "-s", "-C", BUILD, "tests/callers/made"], check=True)


@pytest.fixture(scope="session")
def voice_folder(tmp_path_factory):
    return shutil.copytree(BUILD / "tests/callers", tmp_path_factory.mktemp("voices") / "callers")


@pytest.fixture(scope="session")
def voices(voice_folder):
    """Raw µ-law of one synthetic speaker's takes and calls, and of an impostor."""

    def read(name):
        return subprocess.check_output(["sox", voice_folder / f"{name}.wav", "-t", "ul", "-"])

    return SimpleNamespace(
        text="my voice is my password",
        first_word_phones="M AY1",
        takes=[read(f"rms-pass-{number}") for number in range(1, 6)],
        genuine=read("rms-pass-6"),
        impostor=read("awb-pass-6"),
        wrong=read("rms-other-1"),
    )


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, voices):
    """One daemon for a file's tests, with "ada" enrolled. Her voiceprint never adapts."""
    with Daemon(tmp_path_factory.mktemp("daemon"), adapt=False) as running:
        assert running.admin.enrol("ada", voices.takes[:3], text=voices.text).HasField("speaker")
        yield running


@pytest.fixture(scope="session")
def old_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old") / "models"
    shutil.copytree(SOURCE / "models/default", folder)
    (folder / "target").write_text("adapted")  # the default, but part of the set's identity
    return folder


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """NAME.pem and NAME.key. The authority "ca" signed all but "rogue"."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("ca", "rogue", "server", "renewed", "client"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        command += f" -subj /CN={name} -keyout {name}.key -out {name}.pem"
        if name not in ("ca", "rogue"):
            command += " -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def postgres():
    with Postgres("wal_recycle=off") as server:
        yield server
