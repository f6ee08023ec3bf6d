"""viv train, explain and paper, which need no daemon, and the daemon under the paper's settings."""

import re
import shutil

import pytest
from harness import SOURCE, Daemon, pb
from test_cli import rows, viv, viv_json, write_list

TEXT = "my voice is my password"


@pytest.mark.parametrize(("front_end", "like"), [("mfcc", "default"), ("lpc", "paper")])
def test_a_tiny_list_trains_a_set_that_works(tmp_path, voice_folder, front_end, like):
    takes = [
        (t["voiceprint"], voice_folder / t["audio"], t["text"])
        for t in rows(voice_folder / "enroll.tsv")
    ]
    write_list(tmp_path / "list.tsv", ("speaker", "audio", "text"), *takes)
    viv("train", tmp_path / "list.tsv", "--front-end", front_end, "--out", tmp_path / "phones")
    for name in ("calibration", "target"):
        if (SOURCE / "models" / like / name).exists():
            shutil.copy(SOURCE / "models" / like / name, tmp_path)
    figures = viv_json("eval", voice_folder, "--models", tmp_path)["figures"]
    assert figures["eer.individual"]["value"] < 20


def test_training_needs_words(tmp_path, voice_folder):
    row = ("rms", voice_folder / "rms-pass-1.wav", "")
    write_list(tmp_path / "list.tsv", ("speaker", "audio", "text"), row)
    failed = viv("train", tmp_path / "list.tsv", "--out", tmp_path / "phones", code=65)
    assert "text" in failed.stderr
    assert not (tmp_path / "phones").exists()


@pytest.mark.parametrize("models", ["default", "paper"])
def test_explain_draws_the_call_that_eval_judges(tmp_path, voice_folder, models):
    viv("eval", voice_folder, "--models", models, "--out", tmp_path / "results.tsv")
    takes = sorted(voice_folder.glob("rms-pass-[123].wav"))
    trials = [row for row in rows(tmp_path / "results.tsv") if row["voiceprint"] == "rms"]
    assert {"accept", "reject"} <= {trial["verdict"] for trial in trials}
    for trial in trials[:5]:
        call = shutil.copy(voice_folder / trial["audio"], tmp_path / "<script>.wav")
        options = ("--text", TEXT, "--models", models, "--out", tmp_path / "call.html")
        outcome = viv_json("explain", call, *takes, *options)
        assert outcome["score"] == pytest.approx(float(trial["score"]), abs=0.01)
        page = (tmp_path / "call.html").read_text()
        assert f"<h2>{trial['verdict']}: {trial['reason']}</h2>" in page
        assert f"<td>{float(trial['evidence']):.2f}\n" in page
        assert page.count("<svg role") == (3 if trial["early"] == "1" else 4)
        assert not re.search(r"<script|src=|href=|[ ML'-](nan|inf)\b", page)


def test_explain_draws_a_call_without_speech(tmp_path, voice_folder):
    (tmp_path / "silence.ulaw").write_bytes(b"\xff" * 16000)
    takes = sorted(voice_folder.glob("rms-pass-[123].wav"))
    page = tmp_path / "call.html"
    viv("explain", tmp_path / "silence.ulaw", *takes[:2], "--out", page, code=64)
    viv("explain", tmp_path / "absent.wav", *takes, "--out", page, code=66)
    assert not page.exists()
    viv("explain", tmp_path / "silence.ulaw", *takes, "--out", page)
    assert "inconclusive: no_input" in page.read_text()


def test_paper_measures_its_three_tables(voice_folder):
    tables = viv_json("paper", voice_folder)
    assert len(tables["table_1"]) == 8
    assert tables["table_1"][0] | {"ll": 0} == {
        "decoder": "viterbi",
        "used_for": "target",
        "ll": 0,
        "llr": 0,
    }
    for row in tables["table_2"]:
        assert row["same"] + row["one_frame"] + row["further"] == pytest.approx(100)
    estimated = [row for row in tables["speedups"] if row["decoder"] == "paper"]
    assert len(estimated) == 3
    for row in estimated:
        assert row["grid_points"] == pytest.approx(row["equation_5"], rel=0.4)
    assert "whole-phrase" in viv("paper", voice_folder, "--models", "default", code=65).stderr


def test_the_daemon_runs_the_papers_system(tmp_path, voices):
    lines = (SOURCE / "etc/paper.conf").read_text().splitlines()
    settings = dict(line.split(" = ") for line in lines if line and not line.startswith("#"))
    with Daemon(tmp_path, **settings) as daemon:
        assert daemon.admin.enrol("ada", voices.takes[:3], text=voices.text).HasField("speaker")
        assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
        assert daemon.admin.verify("ada", voices.impostor).verdict != pb.ACCEPT
