"""viv as its users run it, against a real daemon."""

import csv
import fcntl
import json
import random
import shutil
import signal
import socket
import subprocess
import threading
import wave

import pytest
from harness import BUILD, TIMEOUT, Daemon, pb, wait_for


def viv(*arguments, code=0):
    command = [BUILD / "viv", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Sanitizer" not in done.stderr  # whose exit code is that of a rejection
    return done


def viv_json(*arguments, code=0):
    return json.loads(viv(*arguments, "--json", code=code).stdout)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def write_list(path, *lines):
    path.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))


@pytest.fixture(scope="module")
def audio(tmp_path_factory, voices):
    folder = tmp_path_factory.mktemp("audio")
    calls = {"genuine": voices.genuine, "impostor": voices.impostor, "wrong": voices.wrong}
    calls |= {f"take{i}": take for i, take in enumerate(voices.takes)}
    for name, data in {**calls, "silence": b"\xff" * 16000}.items():
        (folder / f"{name}.ulaw").write_bytes(data)
    return folder


@pytest.fixture
def takes(audio):
    return [audio / f"take{i}.ulaw" for i in range(3)]


@pytest.fixture
def corpus(tmp_path, audio, takes, voices):
    """Two voiceprints of one voice, with and without the text."""
    folder = tmp_path / "<calls>"
    folder.mkdir()
    names = {"=ada": voices.text, "no text": ""}
    enrolments = [(name, take, text) for take in takes for name, text in names.items()]
    write_list(folder / "enroll.tsv", ("voiceprint", "audio", "text"), *enrolments)
    kinds = {"genuine": "target", "impostor": "impostor", "wrong": "wrong-text"}
    kinds["silence"] = "nonspeech"
    trials = [(name, audio / f"{f}.ulaw", kind) for name in names for f, kind in kinds.items()]
    write_list(folder / "trials.tsv", ("voiceprint", "audio", "kind"), *trials)
    return folder


def test_every_command_has_help():
    listing = viv("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert {"enroll", "verify", "speakers", "status", "eval", "calibrate"} <= set(commands)
    for command in commands:
        assert viv(command, "--help").stdout.startswith(f"Usage: viv {command}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "command is missing"),
        ("enrolll", "unknown command"),
        ("status", "--state"),
        ("status --server 127.0.0.1:1", "--token-file"),
        ("eval", "too few"),
        ("eval a b", 'unexpected argument "b"'),
        ("eval a --out", "needs a value"),
        ("eval a --colour", "unknown option --colour"),
        ("eval a --mode song", "--mode is phrase"),
        ("eval a --false-accept 5", "false-accept rate"),
        ("eval a --bitrate 12", "--codec opus"),
        ("eval a --loss 3 --state s", "without a daemon"),
        ("calibrate a", "--out"),
        ("--state s enroll ada a.wav", "3 to 5 recordings"),
        ("--state s speakers delete", "one speaker"),
    ],
)
def test_wrong_usage(line, cause):
    assert cause in viv(*line.split(), code=64).stderr


def test_exit_code_is_the_verdict(daemon, audio):
    for name, code, verdict in [
        ("genuine", 0, "accept"),
        ("impostor", 1, "reject"),
        ("silence", 2, "inconclusive"),
    ]:
        call = ("--state", daemon.state, "verify", "ada", audio / f"{name}.ulaw")
        assert viv(*call, code=code).stdout.startswith(verdict)
        outcome = viv_json(*call, code=code)
        assert outcome["verdict"] == verdict
        assert (outcome["score"] is None) == (name == "silence")


def test_errors_never_look_like_verdicts(daemon, audio, tmp_path):
    verify = ("--state", daemon.state, "verify")
    genuine = audio / "genuine.ulaw"
    assert "nobody" in viv_json(*verify, "nobody", genuine, code=66)["error"]
    assert "stricter" in viv(*verify, "ada", genuine, "--false-accept", "10%", code=65).stderr
    assert "absent.wav" in viv(*verify, "ada", tmp_path / "absent.wav", code=66).stderr
    for content in (b"", b"RIFF and no more"):
        (tmp_path / "bad.wav").write_bytes(content)
        assert "bad.wav" in viv(*verify, "ada", tmp_path / "bad.wav", code=65).stderr


def test_stereo_needs_a_side(daemon, voices, tmp_path):
    def linear(code):
        size = (((~code & 15) << 3) + 132 << (~code >> 4 & 7)) - 132
        return (size if code & 128 else -size).to_bytes(2, "little", signed=True)

    with wave.open(str(tmp_path / "call.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(b"".join(b"\0\0" + linear(code) for code in voices.genuine))
    call = ("--state", daemon.state, "verify", "ada", tmp_path / "call.wav")
    assert "side" in viv(*call, code=65).stderr
    viv(*call, "--side", "right")
    viv(*call, "--side", "left", code=2)


def test_a_speaker_from_enrolment_to_deletion(daemon, audio, takes, voices):
    state = ("--state", daemon.state)
    enroll = (*state, "enroll", "Zoë", *takes, "--text", voices.text)
    assert viv_json(*enroll)["speaker"]["takes"] == 3
    assert "--replace" in viv(*enroll, code=73).stderr
    viv(*enroll, audio / "take3.ulaw", "--replace")
    shown = viv_json(*state, "speakers", "show", "Zoë")
    assert (shown["text"], shown["takes"]) == (voices.text, 4)
    assert viv_json(*state, "speakers", "undo-adaptation", "Zoë") == shown
    del shown["consent"]  # which lists leave out
    assert shown in viv_json(*state, "speakers")["speakers"]
    assert "Zoë" in viv(*state, "speakers", "list").stdout
    viv(*state, "speakers", "delete", "Zoë")
    viv(*state, "speakers", "show", "Zoë", code=66)


def test_a_refused_take_is_named(daemon, audio, takes):
    enroll = ("--state", daemon.state, "enroll", "bea", *takes[:2])
    refusal = viv_json(*enroll, takes[0], code=1)
    assert (refusal["reason"], refusal["take"]) == ("take_copy", 3)
    assert refusal["copy_of"] == str(takes[0])
    assert "silence.ulaw" in viv(*enroll, audio / "silence.ulaw", code=2).stdout
    viv("--state", daemon.state, "speakers", "show", "bea", code=66)


def test_a_word_that_the_dictionary_lacks(daemon, takes, voices):
    text = "xyzzyq " + voices.text.split(maxsplit=1)[1]
    enroll = ("--state", daemon.state, "enroll", "cy", *takes, "--text", text)
    assert '"xyzzyq"' in viv(*enroll, code=65).stderr
    viv(*enroll, "--pronounce", f"xyzzyq={voices.first_word_phones}")


def test_server_and_token_file(daemon, corpus, tmp_path):
    token = tmp_path / "token"
    remote = ("--server", daemon.address, "--token-file", token)
    token.write_text("\ufeff" + daemon.admin.CreateToken(role=pb.ENROL).token + "\r\n")
    assert viv_json(*remote, "status")["workers"] == 2
    assert "scratch tenant" in viv(*remote, "eval", corpus, code=77).stderr
    token.write_text("wrong\n")
    viv(*remote, "status", code=77)
    token.write_text("two\nlines\n")
    viv(*remote, "status", code=65)


def test_a_dead_daemons_port_is_not_sent_the_token(tmp_path):
    with Daemon(tmp_path) as daemon:
        daemon.stop(signal.SIGKILL)
    assert (daemon.state / "address").exists()
    assert "no daemon is running" in viv("--state", daemon.state, "status", code=69).stderr


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_a_server_that_is_not_the_daemon(tmp_path, answer):
    def serve(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(answer)

    (tmp_path / "admin.token").write_text("token\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        with (tmp_path / "address").open("w") as address:
            fcntl.flock(address, fcntl.LOCK_EX)
            print(f"127.0.0.1:{listener.getsockname()[1]}", file=address, flush=True)
            assert "no answer" in viv("--state", tmp_path, "status", code=69).stderr


def test_eval_writes_results_figures_and_a_report(corpus, tmp_path):
    results, report = tmp_path / "results.tsv", tmp_path / "report.html"
    summary = viv_json("eval", corpus, "--mode", "phrase", "--out", results, "--report", report)
    figures = {name: figure["value"] for name, figure in summary["figures"].items()}
    assert (figures["eer.impostor"], figures["accepted.target"]) == (0, 100)
    written = rows(results)
    assert [row["audio"] for row in written] == [r["audio"] for r in rows(corpus / "trials.tsv")]
    assert [row["verdict"] == "accept" for row in written] == [True, False, False, False] * 2
    assert (written[3]["verdict"], written[3]["score"]) == ("inconclusive", "")
    assert written[0]["voiceprint"] == "'=ada"
    page = report.read_text()
    assert "DET curves" in page
    assert "<calls>" not in page


def test_labels_and_threads_change_no_result(corpus, tmp_path):
    viv("eval", corpus, "--out", tmp_path / "a", "--jobs", 3)
    trials = [(row["audio"], row["voiceprint"]) for row in rows(corpus / "trials.tsv")]
    write_list(corpus / "trials.tsv", ("Audio", "Voiceprint"), *trials)
    viv("eval", corpus, "--out", tmp_path / "b", "--jobs", 1)
    assert [row | {"kind": ""} for row in rows(tmp_path / "a")] == rows(tmp_path / "b")


@pytest.mark.parametrize(
    "options", ["", "--decoder viterbi --codec alaw", "--codec opus --code-takes"]
)
def test_eval_through_the_daemon_is_the_same(daemon, corpus, tmp_path, options):
    before = daemon.query("SELECT count(*) FROM speakers")
    viv("eval", corpus, "--out", tmp_path / "here", *options.split())
    viv("--state", daemon.state, "eval", corpus, "--out", tmp_path / "there", *options.split())
    assert rows(tmp_path / "there") == rows(tmp_path / "here")
    assert daemon.query("SELECT count(*) FROM speakers") == before


def test_losses_follow_the_seed(corpus, tmp_path):
    def scores(seed):
        lossy = ("--codec", "opus", "--bitrate", 12, "--loss", "5%", "--seed", seed)
        viv("eval", corpus, "--out", tmp_path / "results", *lossy)
        return [row["score"] for row in rows(tmp_path / "results")]

    assert scores(1) == scores(1) != scores(2)


@pytest.mark.parametrize(
    ("name", "line", "code", "cause"),
    [
        ("trials.tsv", "bob\tbad.wav", 65, 'line 10: voiceprint "bob"'),
        ("trials.tsv", "=ada\tabsent.wav", 66, "line 10"),
        ("trials.tsv", "=ada\tbad.wav", 65, "line 10"),
        ("enroll.tsv", "=ada\tbad.wav\tother words", 65, "line 8: the takes"),
    ],
)
def test_a_bad_corpus_spares_earlier_results(daemon, corpus, name, line, code, cause):
    (corpus / "bad.wav").write_text("not audio")
    with (corpus / name).open("a") as file:
        print(line, file=file)
    results = corpus / "results.tsv"
    results.write_text("earlier")
    before = daemon.query("SELECT count(*) FROM speakers")
    for where in ([], ["--state", daemon.state]):
        assert cause in viv(*where, "eval", corpus, "--out", results, code=code).stderr
    assert [path.read_text() for path in corpus.glob("results*")] == ["earlier"]
    wait_for(lambda: daemon.query("SELECT count(*) FROM speakers") == before)


def test_the_daemon_refuses_a_calibration_of_another_network(voice_folder, tmp_path):
    corpus = shutil.copytree(voice_folder, tmp_path / "corpus")
    trials = [trial for trial in rows(corpus / "trials.tsv") if trial["kind"] != "wrong-text"]
    write_list(corpus / "trials.tsv", trials[0].keys(), *[t.values() for t in trials * 9])
    site, config = tmp_path / "site", tmp_path / "vivd.conf"
    viv("calibrate", corpus, "--out", site)
    config.write_text(f"calibration = {site}\n")
    rest, network = site.read_text().split("network = ")
    for named, code in ((network, 0), (int(network) - 1, 2)):
        site.write_text(f"{rest}network = {named}")
        command = [BUILD / "vivd", "--check-config", config]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, "another voice network" in done.stderr) == (code, code != 0)


def test_a_calibration_is_fitted_and_used(corpus, tmp_path):
    calibration = tmp_path / "calibration"
    assert "at least 20" in viv("calibrate", corpus, "--out", calibration, code=65).stderr
    # A site whose impostors outscore every real voice.
    draw = random.Random(1).gauss
    targets = [("target", draw(1005, 1)) for _ in range(100)]
    impostors = [("impostor", draw(1000, 1)) for _ in range(2000)]
    write_list(tmp_path / "a.tsv", ("kind", "evidence"), *targets, ("target", ""))
    write_list(tmp_path / "b.tsv", ("kind", "evidence"), *impostors, ("replay", 1))
    fit = viv_json("calibrate", tmp_path / "a.tsv", tmp_path / "b.tsv", "--out", calibration)
    assert (fit["targets"], fit["impostors"]) == (100, 2000)
    for level in fit["levels"]:
        assert level["impostors_above_percent"] <= 100 * level["false_accept_rate"]
    summary = viv_json("eval", corpus, "--calibration", calibration)
    assert summary["figures"]["accepted.target"]["value"] == 0
