"""The second opinion, with tiny graphs on the real runtime.

$VIVD_PRETRAINED names a folder from models/install-pretrained. The tests are skipped without it.
"""

import os
import pathlib
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import onnx
import onnx.parser
import pytest
from harness import BUILD, SOURCE, ULAW, Daemon, pb, wait_for
from speech import enrol_digits, say
from test_cli import rows, viv, viv_json, write_list
from test_rebuild import stale

INSTALLED = pathlib.Path(os.environ.get("VIVD_PRETRAINED", SOURCE / "pretrained")).resolve()
pytestmark = needs_runtime = pytest.mark.skipif(
    not (INSTALLED / "libonnxruntime.so.1").exists(), reason=f"no ONNX Runtime in {INSTALLED}"
)

# The shape of the mean spectrum, which is enough to tell synthetic voices apart.
SPECTRUM = """
    root = Sqrt(features)
    fourth_root = Sqrt(root)
    mean = ReduceMean<axes = [0]>(fourth_root)
    enrolled = LpNormalization(mean)
    tested = Identity(enrolled)
"""
TALK = [
    "I am calling about the parcel that should have arrived on Monday morning at the old office",
    "nobody was there to sign for it because we moved across the river during the winter",
    "please send it again to the new address and let the driver know about the side entrance",
    "there is a yellow door beside the bakery and somebody will be waiting until five",
]


def write_model(folder, body=SPECTRUM, front_end="mel-power-40"):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 13]> voice (float[frames, 40] features)'
        f" => (float[1, n] enrolled, float[1, m] tested) {{ {body} }}"
    )
    if front_end:
        onnx.helper.set_model_props(model, {"front_end": front_end})
    (folder / "libonnxruntime.so.1").symlink_to(INSTALLED / "libonnxruntime.so.1")
    onnx.save(model, str(folder / "tiny.onnx"))
    return folder / "tiny.onnx"


def calibrate(model, threshold):
    """The likeness of these voices is between 0.5 and 1, and it all but decides."""
    for mode in ("phrase", "digits", "free"):
        model.with_name(f"{model.name}.{mode}").write_text(
            "scale = 0.01\noffset = 0\nweight = 1000\n"
            f"tail_origin = {1000 * threshold}\ntail_slope = 0.001\n"
        )
    return model


def doubting(folder):
    """Settings under which no voice is hopeless, whatever its verdict."""
    settings = {"early_verdicts": False, "adapt": False}
    for setting, name in [("", ""), ("digit_", "-digits"), ("free_", "-free")]:
        lines = (SOURCE / f"models/default/calibration{name}").read_text().splitlines()
        tail = [line for line in lines if line.startswith("tail")]
        if setting == "digit_":
            tail = ["tail_origin = -26", "tail_slope = 10"]  # a request's rate moves it far
        path = settings[f"{setting}calibration"] = folder / f"calibration{name}"
        path.write_text("\n".join(["scale = 0.001", "offset = 0", *tail]))
    return settings


@pytest.fixture(scope="module")
def credulous(tmp_path_factory, voices):
    """Its second opinion accepts every call that reaches it."""
    folder = tmp_path_factory.mktemp("credulous")
    model = calibrate(write_model(folder), threshold=0.1)
    with Daemon(folder, embedding_model=model, remember_attempts=True, **doubting(folder)) as d:
        d.admin.enrol("ada", voices.takes[:3], text=voices.text)
        yield d


def test_an_appeal_can_accept_a_voice_but_not_wrong_words_or_a_replay(credulous, voices):
    verify = credulous.admin.verify
    assert verify("ada", voices.wrong).reason == pb.WRONG_PHRASE
    assert verify("ada", voices.takes[0]).reason == pb.REPLAY
    appealed = verify("ada", voices.impostor)
    assert appealed.verdict == pb.ACCEPT and appealed.consulted
    assert credulous.audit("ada")[-1] == ("verify", "accept", "match")
    assert verify("ada", voices.impostor).verdict == pb.REJECT
    clear = verify("ada", voices.genuine)
    assert clear.verdict == pb.ACCEPT and not clear.consulted


def test_an_appeal_never_excuses_a_wrong_digit(credulous):
    spoken = say("40719")
    with credulous.scratch() as client:
        enrol_digits(client, "ada")

        def verify(prompt, rate):
            trial = pb.Trial(mode=pb.DIGITS, text=prompt)
            return client.verify("ada", spoken, trial=trial, false_accept_rate=f"{rate:.9f}")

        # Ever stricter, until the first tier leaves her own voice in doubt.
        rates = (0.004 / 1.5**step for step in range(20))
        rate = next(rate for rate in rates if verify("40719", rate).consulted)
        assert verify("40719", rate).verdict == pb.ACCEPT
        assert verify("40219", rate).verdict == pb.REJECT


def test_free_speech_appeals_unless_it_is_a_replay_or_followed(credulous):
    client = credulous.admin
    client.enrol("talker", [b"".join(say(text) for text in TALK)], mode=pb.FREE)
    other = say(TALK[0], voice="slt")
    assert client.verify("talker", other, mode=pb.FREE).verdict == pb.ACCEPT
    assert client.verify("talker", other, mode=pb.FREE).verdict == pb.REJECT
    first = pb.VerifyRequest(speaker="talker", mode=pb.FREE, follow=True, format=ULAW)
    *_, last = client.StreamVerify([first, pb.VerifyRequest(audio=[say(TALK[1], voice="slt")])])
    assert last.outcome.scored and last.outcome.verdict != pb.ACCEPT


def test_speakers_gain_a_second_opinion_whose_queue_is_bounded(tmp_path, voices):
    model = calibrate(write_model(tmp_path), threshold=0.1)
    with Daemon(tmp_path, **doubting(tmp_path)) as daemon:
        for take in voices.takes[:3]:
            daemon.admin.add_take("ada", take, finish=True, text=voices.text)
        assert daemon.admin.verify("ada", voices.impostor).verdict == pb.REJECT
        daemon.stop()

        daemon.start(embedding_model=model, embedding_queue=0, **doubting(tmp_path))
        wait_for(lambda: not stale(daemon))
        full = daemon.admin.verify("ada", voices.impostor)
        assert (full.verdict, full.reason) == (pb.INCONCLUSIVE, pb.BUSY)
        assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT
        daemon.stop()

        daemon.start(embedding_model=model, embedding_queue=1, **doubting(tmp_path))
        for take in voices.takes[:3]:
            daemon.admin.add_take("new", take, finish=True, text=voices.text)
        with ThreadPoolExecutor(4) as pool:
            crowd = pool.map(lambda _: daemon.admin.verify("ada", voices.impostor), range(8))
        assert {outcome.reason for outcome in crowd} - {pb.BUSY} == {pb.MATCH}
        assert daemon.admin.verify("new", voices.impostor).verdict == pb.ACCEPT  # room again


def test_the_command_in_the_refusal_makes_a_calibration_that_works(tmp_path, voice_folder):
    model = write_model(tmp_path)
    corpus = shutil.copytree(voice_folder, tmp_path / "corpus")
    trials = [trial for trial in rows(corpus / "trials.tsv") if trial["kind"] != "wrong-text"]
    write_list(corpus / "trials.tsv", trials[0].keys(), *[t.values() for t in trials * 9])
    refusal = refuse(corpus, model)
    assert "has no calibration" in refusal
    viv(*refusal.split("with viv ")[1].replace("CORPUS", str(corpus)).split())

    results = tmp_path / "results.tsv"
    options = [voice_folder, "--embedding-model", model, "--out", results, "--timed"]
    assert viv_json("eval", *options, "--network-alone")["figures"]["eer.impostor"]["value"] == 0
    assert {(r["consulted"], r["verdict"]) for r in rows(results)} == {("1", "inconclusive")}
    assert all(bool(r["cpu_us"]) == (r["kind"] == "target") for r in rows(results))
    viv("eval", *options)
    assert all((r["verdict"] == "accept") == (r["kind"] == "target") for r in rows(results))


def refuse(corpus, model):
    command = [BUILD / "viv", "eval", corpus, "--embedding-model", model]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode >= 64, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"front_end": "fbank-80"}, 'front_end as "fbank-80"'),
        ({"front_end": None}, 'front_end as ""'),
        ({"body": "enrolled = Identity(features) tested = Identity(features)"}, "1 to 1024 floats"),
        ({"body": SPECTRUM.replace("Identity(enrolled)", "ReduceMax(mean)")}, "1 numbers, not 40"),
        ({"body": SPECTRUM.replace("= Sqrt(features)", "= Neg(features)")}, "not finite"),
    ],
)
def test_a_graph_of_another_form_is_refused(tmp_path, voice_folder, fault, words):
    assert words in refuse(voice_folder, calibrate(write_model(tmp_path, **fault), 1))


def test_a_missing_or_damaged_file_is_named(tmp_path, voice_folder):
    assert "absent.onnx: " in refuse(voice_folder, tmp_path / "absent.onnx").lower()
    model = calibrate(write_model(tmp_path), 1)
    model.write_bytes(model.read_bytes()[:99])
    assert "tiny.onnx: ONNX Runtime" in refuse(voice_folder, model)
    (tmp_path / "libonnxruntime.so.1").unlink()
    (tmp_path / "libonnxruntime.so.1").write_text("no library")
    assert "cannot load ONNX Runtime" in refuse(voice_folder, model)


def test_the_installed_model_tells_voices_apart(voice_folder):
    options = [voice_folder, "--embedding-model", INSTALLED / "resemblyzer.onnx"]
    assert viv_json("eval", *options, "--network-alone")["figures"]["eer.impostor"]["value"] == 0
    assert viv_json("eval", *options)["figures"]["accepted.target"]["value"] == 100
