"""`make install` and the tarball's contents. .ci/install has the slow proofs, from clean builds."""

import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, SOURCE


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*arguments):
    run("make", "-s", "-C", BUILD, *arguments)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Not the prefix that the programs were built for."""
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"prefix={folder}", f"sysconfdir={folder}/etc")
    return folder


def test_the_installed_programs_enrol_and_verify(prefix, voice_folder, tmp_path):
    environment = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    run(SOURCE / "tests/try-installed", voice_folder, tmp_path / "state", env=environment)


def test_they_read_the_installed_models(prefix, tmp_path):
    (tmp_path / "vivd.conf").write_text("model_set = absent\n")
    command = [prefix / "bin/vivd", "--check-config", tmp_path / "vivd.conf"]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"no model set at {prefix}/share/vivd/models/absent" in refusal


def test_a_built_tree_that_has_moved_reads_its_own_models(tmp_path):
    shutil.copy(BUILD / "vivd", tmp_path)
    (tmp_path / "models").mkdir()
    (tmp_path / "vivd.conf").write_text("model_set = absent\n")
    command = [tmp_path / "vivd", "--check-config", tmp_path / "vivd.conf"]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"no model set at {tmp_path}/models/absent" in refusal


def test_data_is_installed_whole(prefix):
    shared = prefix / "share/vivd"
    for folder in ("etc", "models/default", "models/paper"):
        assert files_in(shared / folder) == files_in(SOURCE / folder)
    assert (shared / "proto/viv/v1/viv.proto").exists()
    assert (shared / "models/resemblyzer/graph").exists()
    assert "folder" in run(shared / "models/install-pretrained", "--help")


def test_the_unit_names_what_was_installed(prefix):
    unit = (prefix / "lib/systemd/system/vivd.service").read_text()
    assert f"ExecStart={prefix}/bin/vivd " in unit
    assert "good" in run(*re.search("ExecReload=(.*)", unit)[1].split())
    user = re.search("User=(.*)", unit)[1]
    assert (prefix / "lib/sysusers.d/vivd.conf").read_text().startswith(f"u {user} ")


def test_the_man_pages_have_every_command_option_and_setting(prefix):
    def page(name):
        return (prefix / f"share/man/man{name[-1]}" / name).read_text().replace("\\-", "-")

    def terms(name):
        return re.findall(r"^\.T[PQ]\n\\fB(.*)\\fR$", page(name), re.M)

    commands = re.findall(r'^    \{"([a-z-]+)",', (SOURCE / "cli/main.c").read_text(), re.M)
    assert re.findall(r"^\.SS viv (.*)", page("viv.1"), re.M) == commands
    assert {*commands, "--replace", "--pronounce WORD=PHONES", "opt-in SPEAKER"} <= {
        *terms("viv.1")
    }
    assert {"--listen HOST:PORT", "--check-config"} <= {*terms("vivd.8")}
    settings = re.findall(r"\{FIELD\((\w+)\)", (SOURCE / "daemon/config.c").read_text())
    assert {term.split()[0] for term in terms("vivd.conf.5")} == {*settings}


@pytest.mark.parametrize(
    "line, expected",
    [
        ("viv ev", "eval eval-groups"),
        ("viv --state check --json enr", "enroll"),
        ("viv --server = host : 7330 speakers opt", "opt-out opt-in"),
        ("viv speakers show opt", ""),
        ("viv enroll 1 --re", "--replace"),
        ("viv enroll 1 --side ", "left right"),
        ("viv verify --token", "--token-file"),
        ("vivd --ver", "--version"),
    ],
)
def test_completion(prefix, line, expected):
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _viv "$1" "${COMP_WORDS[-1]}"; echo "${COMPREPLY[*]}" """
    program, *words = line.split(" ")
    completion = prefix / "share/bash-completion/completions" / program
    assert (
        run("bash", "-c", script, completion, prefix / "bin" / program, *words).strip() == expected
    )


def test_an_edited_configuration_outlasts_install_and_uninstall(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/vivd.conf").write_text("workers = 3\n")
    for target in ("install", "uninstall"):
        make(target, f"DESTDIR={tmp_path}", "sysconfdir=/etc")
    assert files_in(tmp_path) == {"etc/vivd.conf"}
    assert (tmp_path / "etc/vivd.conf").read_text() == "workers = 3\n"


@pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="not a git clone")
def test_the_tarball_has_every_source_and_nothing_built(tmp_path):
    make("distdir", f"distdir={tmp_path}/vivd")
    packed = files_in(tmp_path / "vivd")
    tracked = run("git", "ls-files", cwd=SOURCE).splitlines()
    assert {name for name in tracked if not name.startswith(".")} <= packed
    ignored = run("git", "check-ignore", "--stdin", input="\n".join(packed), cwd=SOURCE).split()
    from_autotools = {"Makefile.in", "aclocal.m4", "build-aux", "config.h.in", "configure"}
    assert {name.split("/")[0] for name in ignored} == from_autotools


def test_the_debian_package_keeps_up_with_the_source():
    needed = re.search(r"build_packages=\((.*?)\)", (SOURCE / "bootstrap").read_text(), re.S)[1]
    with_debhelper = {"gcc", "libc6-dev", "make", "autoconf", "automake"}
    declared = re.findall(r"^ (\S+),$", (SOURCE / "debian/control").read_text(), re.M)
    assert {*needed.split()} - with_debhelper <= {*declared}
    version = run(BUILD / "vivd", "--version").split()[1]
    assert (SOURCE / "debian/changelog").read_text().startswith(f"vivd ({version})")
