"""viv import, against a real daemon."""

import csv
import signal
import subprocess

import pytest
from harness import BUILD, TIMEOUT, Daemon
from speech import sox
from test_cli import viv, viv_json
from test_groups import STORY, spoken


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("import")) as running:
        yield running


@pytest.fixture(scope="module")
def calls(tmp_path_factory, voices):
    """A folder of recordings. The caller is on the right in the stereo one."""
    folder = tmp_path_factory.mktemp("calls")
    sounds = {f"take{i}": take for i, take in enumerate(voices.takes)}
    for name, audio in {**sounds, "story": spoken(STORY), "quiet": b"\xff" * 80000}.items():
        (folder / f"{name}.ulaw").write_bytes(audio)
    raw = ["-t", "ul", "-r", "8000", "-c", "1"]
    sox([*raw, folder / "story.ulaw", folder / "two sides.wav", "remix", "0", "1"])
    return folder


def enrolled(daemon, prefix):
    sql = "SELECT speaker FROM audit WHERE action = 'enrol' AND verdict IS NULL AND speaker LIKE ?"
    return sorted(name for (name,) in daemon.query(sql, f"{prefix}%"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spreadsheets_list_gives_a_report_that_is_safe_to_open(daemon, calls, encoding):
    zoe, evil = f"Zoë {encoding}", f"=cmd|{encoding}"
    lines = [
        "Audio;Speaker;Side;Consent;Notes",
        f"gone.wav;{zoe};;;",
        f"quiet.ulaw;{zoe};;form 7;",
        "",
        f'two sides.wav;{zoe};Right;;"one; two"',
        f"two sides.wav;{evil};left;;",
        "story.ulaw;;;;",
    ]
    listing, report = calls / f"{encoding}.csv", calls / f"{encoding}-refused.csv"
    listing.write_bytes("\r\n".join(lines).encode(encoding))
    command = ("--state", daemon.state, "import", listing, "--report", report, "--group", encoding)
    summary = viv_json(*command, code=1)
    assert (summary["enrolled"], summary["refused"], summary["left"]) == (1, 2, 0)
    with report.open(encoding="utf-8-sig", newline="") as file:
        assert [row[:4] for row in csv.reader(file)] == [
            ["speaker", "enrolled", "audio", "reason"],
            ["", "no", "story.ulaw", "no_speaker"],
            [f"'{evil}", "no", "two sides.wav", "no_input"],
            [zoe, "yes", "gone.wav", "unreadable"],
            [zoe, "yes", "quiet.ulaw", "no_input"],
        ]
    speaker = daemon.admin.GetSpeaker(speaker=zoe)
    assert (speaker.free_takes, speaker.consent.reference) == (1, "form 7")
    assert daemon.admin.ListMembers(group=encoding).speakers == [zoe]
    assert viv_json(*command, code=1)["already_enrolled"] == 1


@pytest.mark.parametrize("seconds", [70, 250])
def test_a_caller_who_speaks_only_after_a_long_hold_is_heard(daemon, calls, tmp_path, seconds):
    hold, name, state = b"\xff" * 8000 * seconds, f"held {seconds}", ("--state", daemon.state)
    (tmp_path / "held.ulaw").write_bytes(hold + (calls / "story.ulaw").read_bytes())
    (tmp_path / "list.csv").write_text(f"speaker,audio,group\n{name},held.ulaw,{name}")
    assert viv_json(*state, "import", tmp_path / "list.csv")["enrolled"] == 1
    assert viv_json(*state, "identify", name, tmp_path / "held.ulaw")["speaker"] == name


@pytest.mark.parametrize(
    ("how", "options"), [(signal.SIGINT, []), (signal.SIGKILL, ["--replace"])], ids=["int", "kill"]
)
def test_a_second_run_goes_on_where_the_first_stopped(daemon, calls, tmp_path, how, options):
    names = [f"{how.name} {number}" for number in range(4)]
    gate = tmp_path / "gate.ulaw"  # a pipe: the run can't get past it until the signal is sent
    subprocess.run(["mkfifo", gate], check=True)
    rows = [f"{name}\t{calls}/take{take}.ulaw" for name in names for take in range(3)]
    rows.insert(3, f"{names[1]}\t{gate}")
    listing = tmp_path / "list.tsv"
    listing.write_text("\n".join(["speaker\taudio", *rows]))
    command = [
        "--state",
        daemon.state,
        "import",
        listing,
        "--mode",
        "phrase",
        "--jobs",
        1,
        *options,
    ]
    with subprocess.Popen([BUILD / "viv", *map(str, command)], stderr=subprocess.PIPE) as first:
        with gate.open("wb"):
            first.send_signal(how)
            gate.unlink()
        assert first.wait(TIMEOUT) == (75 if how == signal.SIGINT else -how)
        assert how == signal.SIGKILL or b"run the same command" in first.stderr.read()
    assert 1 <= len(enrolled(daemon, how.name)) < 4
    viv(*command)
    assert enrolled(daemon, how.name) == names  # each once
    assert not list(tmp_path.glob("*.journal"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,audio\na,b.wav", "no column named speaker"),
        ("speaker,audio\n", "no recordings"),
        ("speaker,audio,side\na,b.wav,1", "line 2: the side is left or right"),
        ("speaker,audio\n1,a.wav\n1.23457E+11,b.wav", "line 3: a spreadsheet has rounded the id"),
        ("speaker;audio\n4,1E+15;b.wav", "line 2: a spreadsheet has rounded the id"),
        ("PK\3\4\0\0", "is a workbook"),
    ],
)
def test_a_bad_list_is_refused_before_any_work(daemon, tmp_path, text, words):
    (tmp_path / "list.csv").write_text(text)
    assert words in viv("--state", daemon.state, "import", tmp_path / "list.csv", code=65).stderr
