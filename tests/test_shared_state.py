"""Every thread and cache of the daemon, used and changed at once, for ThreadSanitizer to watch."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import Daemon, fails, pb, wait_for
from idiolects import talk
from switchboard import RtpCall, agi, pcm, rtp_packets, send_audiosocket
from test_cascade import calibrate, doubting, needs_runtime, write_model
from test_cli import viv
from test_groups import identify, watch
from test_operating import ADA, reload
from test_rebuild import stale
from test_tls import s_client, serving
from test_words import OWN, PAIRS, enrol
from watching import Watched


def together(*chores, rounds=4):
    """Repeats each chore on a thread of its own, until the slowest has done its rounds."""
    done, failed = [0] * len(chores), threading.Event()

    def repeat(index):
        try:
            while min(done) < rounds and not failed.is_set():
                chores[index](done[index])
                done[index] += 1
                failed.wait(0.005)  # or the quick chores would starve the slow
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(len(chores)) as pool:
        list(pool.map(repeat, range(len(chores))))


def watching(daemon):
    def chore(_):
        assert daemon.metrics()["vivd_config_reload_failed"] == 0
        assert "history" in json.loads(daemon.get("/status.json")[1])
        assert daemon.ask_agent().startswith("up")
        daemon.admin.GetStatus()

    return chore


def test_groups_change_and_are_rebuilt_while_they_are_searched(tmp_path, voices, old_models):
    names = ["ada", *(f"twin {number}" for number in range(5))]
    with Daemon(tmp_path, model_set=old_models) as daemon:
        for name in names:
            daemon.admin.enrol(name, voices.takes[:3], text=voices.text)
        daemon.admin.SetGroup(group="staff")
        daemon.admin.AddMembers(group="staff", speakers=names)
        watch(daemon.admin, names[-1], pb.REPORT)

    with Watched(tmp_path, workers=3) as daemon:
        admin = daemon.admin

        def search(_):
            assert identify(admin, voices.genuine).verdict == pb.INCONCLUSIVE

        def verify(_):
            assert admin.verify("ada", voices.genuine).verdict == pb.ACCEPT

        def come_and_go(turn):
            admin.enrol("temp", voices.takes[2:], text=voices.text)
            for group in ("staff", "fraud"):
                admin.AddMembers(group=group, speakers=["temp"])
            admin.DeleteSpeaker(speaker="temp")

        together(search, search, verify, verify, come_and_go, watching(daemon))
        wait_for(lambda: not stale(daemon))
        assert [hit.speaker for hit in admin.verify("ada", voices.genuine).watch.hits] == names[-1:]


def test_the_background_of_words_changes_while_calls_are_weighed(tmp_path, voices):
    speech, call = b"".join(voices.takes * 2), voices.genuine + voices.wrong
    with Daemon(tmp_path, workers=3, early_verdicts=False) as daemon:
        admin = daemon.admin
        for name in ("ada", "bea", "cy", "dee", "ed", "flo"):
            enrol(admin, name, speech)

        def weigh(_):
            outcome = admin.verify("ada", call, mode=pb.FREE, transcript=OWN)
            assert outcome.bigrams == PAIRS
            return outcome.score

        def come_and_go(turn):
            enrol(admin, "temp", speech, talk("temp", 2000, seed=turn))
            admin.DeleteSpeaker(speaker="temp")

        before = weigh(0)
        together(weigh, weigh, weigh, come_and_go)
        assert weigh(0) == before


@needs_runtime
def test_appeals_share_a_queue_that_a_reload_resizes(tmp_path, voices):
    model = calibrate(write_model(tmp_path), threshold=0.1)
    with Watched(tmp_path, embedding_model=model, embedding_threads=2, **doubting(tmp_path)) as d:
        d.admin.enrol("ada", voices.takes[:3], text=voices.text)

        def appeal(_):
            assert d.admin.verify("ada", voices.impostor).reason in (pb.MATCH, pb.BUSY)

        def resize(turn):
            reload(d, embedding_queue=1 + turn % 3)

        together(appeal, appeal, appeal, appeal, resize, watching(d))
        assert d.admin.verify("ada", voices.impostor).reason == pb.MATCH


def test_settings_certificates_and_tokens_change_under_calls(tmp_path, voices, keys):
    with Watched(tmp_path, grpc_tls=False, log_calls=True, **serving(keys)) as daemon:
        admin, ports = daemon.admin, daemon.admin.GetCapacity()
        admin.enrol("ada", voices.takes[:3], text=voices.text)

        def change(turn):
            name = ("server", "renewed")[turn % 2]
            pair = {"tls_certificate": keys / f"{name}.pem", "tls_key": keys / f"{name}.key"}
            reload(daemon, false_accept_rate=f"0.{1 + turn % 5}%", log_json=turn % 2 == 1, **pair)

        def shake_hands(_):
            assert "Verification: OK" in s_client(
                ports.websocket_address, "-CAfile", keys / "ca.pem"
            )

        def by_a_passing_token(_):
            made = admin.CreateToken(role=pb.VERIFY)
            client = daemon.client(made.token)
            assert client.verify("ada", voices.genuine).verdict == pb.ACCEPT
            admin.RevokeToken(id=made.id)
            with fails("UNAUTHENTICATED"):
                client.verify("ada", voices.genuine)

        def by_rtp(_):
            call = RtpCall(admin, ADA)
            call.send(*rtp_packets(voices.genuine))
            assert call.finish()[-1].outcome.verdict == pb.ACCEPT

        def by_dialplan(_):
            ticket = agi(ports.fastagi_address, daemon.token, "verify?speaker=ada")["VIV_TICKET"]
            send_audiosocket(ports.audiosocket_address, ticket, pcm(voices.genuine))
            result = agi(ports.fastagi_address, daemon.token, f"result?ticket={ticket}")
            assert result["VIV_VERDICT"] == "accept"

        together(change, shake_hands, by_a_passing_token, by_rtp, by_dialplan, watching(daemon))


def test_every_call_is_admitted_or_refused_as_the_limits_move(tmp_path, voices):
    with Watched(tmp_path, max_channels=2) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        clients, ends = [daemon.client(daemon.token) for _ in range(3)], []

        def call(turn):
            try:
                ends.append(clients[turn % 3].verify("ada", voices.genuine).verdict)
            except grpc.RpcError as error:
                ends.append(error.code())

        def move(turn):
            reload(daemon, max_channels=2 + turn % 2, max_load_percent=turn % 2)

        with daemon.holding_a_call():
            together(*[call] * 6, move, watching(daemon), rounds=8)
        daemon.wait_for_channels(0)
        seen, metrics = Counter(ends), daemon.metrics()
        assert set(seen) == {pb.ACCEPT, grpc.StatusCode.RESOURCE_EXHAUSTED}
        refused = sum(value for name, value in metrics.items() if "refusals_total" in name)
        assert refused == seen[grpc.StatusCode.RESOURCE_EXHAUSTED]


@pytest.mark.parametrize("through", ["engine", "daemon"])
def test_the_jobs_of_an_evaluation_change_no_result(tmp_path, voice_folder, daemon, through):
    way = ["--state", daemon.state] if through == "daemon" else []
    for jobs in (1, 3):
        viv("eval", voice_folder, *way, "--jobs", jobs, "--out", tmp_path / f"{jobs}.tsv")
    assert (tmp_path / "1.tsv").read_text() == (tmp_path / "3.tsv").read_text()
