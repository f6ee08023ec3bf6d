"""Transcripts beside free speech: enrolling them, weighing them, and keeping them private."""

import json
import random
import unicodedata
from collections import Counter

import pytest
from harness import ULAW, Daemon, chunks, fails, pb
from idiolects import talk
from speech import say
from switchboard import LISTENERS, RtpCall, pcm, rtp_packets, send_audiosocket
from test_cli import rows, viv, viv_json, write_list

OTHERS = ["bea", "cy", "dee", "ed", "flo"]
OWN, FOREIGN = talk("ada", 400, seed=1), talk("stranger", 400)
PAIRS = 450  # of OWN: nine to each line of eight words


def enrol(client, speaker, audio, text=None, **profile):
    text = talk(speaker, 2000) if text is None else text
    return client.Enroll(
        profile=pb.Profile(speaker=speaker, mode=pb.FREE, **profile),
        takes=[pb.Recording(format=ULAW, audio=[audio], transcript=text)],
    )


@pytest.fixture(scope="module")
def speech(voices):
    return b"".join(voices.takes * 2)


@pytest.fixture(scope="module")
def call(voices):
    return voices.genuine + voices.wrong


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, speech):
    """Everyone has Ada's voice, and their own words."""
    folder = tmp_path_factory.mktemp("daemon")
    with Daemon(folder, talk_silence_ms=3000, early_verdicts=False, **LISTENERS) as running:
        for name in ["ada", *OTHERS]:
            assert enrol(running.admin, name, speech).outcome.bigrams == 2250
        yield running


@pytest.fixture(scope="module")
def weigh(daemon, call):
    def outcome(text, client=daemon.admin, speaker="ada"):
        result = client.verify(speaker, call, mode=pb.FREE, transcript=text)
        assert result.scored
        return result.score, result.bigrams

    return outcome


def test_words_move_the_score_and_too_few_leave_it_alone(weigh):
    voice = weigh("")
    assert weigh(FOREIGN)[0] < voice[0] < weigh(OWN)[0] - 1
    assert (voice[1], weigh(OWN)[1]) == (0, PAIRS)
    assert weigh("sí, soy yo\n") == weigh("¿?") == voice


def test_the_right_words_let_no_other_voice_in(daemon, voices):
    for audio in say(voices.text, voice="slt") * 2, b"\xff" * 40000:
        outcome = daemon.admin.verify("ada", audio, mode=pb.FREE, transcript=talk("ada", 2000))
        assert outcome.verdict != pb.ACCEPT


def test_a_streamed_transcript_may_be_cut_anywhere(daemon, call, weigh):
    messages = [pb.VerifyRequest(speaker="ada", format=ULAW, mode=pb.FREE)]
    messages += [pb.VerifyRequest(audio=[chunk]) for chunk in chunks(call, 400)]
    for message, piece in zip(messages, chunks(OWN, 47)):
        message.transcript = piece
    outcome = list(daemon.admin.StreamVerify(messages))[-1].outcome
    assert (outcome.score, outcome.bigrams) == weigh(OWN)


def test_a_switch_call_takes_its_transcript_by_ticket(daemon, call):
    admin = daemon.admin
    order = pb.Order(verify=pb.Order.Claim(speaker="ada", mode=pb.FREE))
    audio = call + b"\xff" * 64000
    ticket = admin.CreateTicket(order).ticket
    outsider = daemon.client(admin.CreateToken(tenant="outside", role=pb.ADMIN).token)
    with fails("NOT_FOUND"):
        outsider.AddTranscript(ticket=ticket, transcript=FOREIGN)
    for piece in chunks(OWN, 1000):
        admin.AddTranscript(ticket=ticket, transcript=piece)
    with fails("INVALID_ARGUMENT", "over 1048576 bytes"):
        admin.AddTranscript(ticket=ticket, transcript="a" * 2**20)
    send_audiosocket(admin.GetCapacity().audiosocket_address, ticket, pcm(audio))
    assert list(admin.WatchTicket(ticket=ticket))[-1].outcome.bigrams == PAIRS
    with fails("NOT_FOUND", "over"):
        admin.AddTranscript(ticket=ticket, transcript=OWN)

    rtp = RtpCall(admin, order)
    packets = rtp_packets(audio)
    rtp.send(*packets[:50])
    admin.AddTranscript(ticket=rtp.ticket, transcript=OWN)
    rtp.send(*packets[50:])
    assert rtp.finish()[-1].outcome.bigrams == PAIRS


def test_bad_transcripts_are_refused(daemon, call, voices, speech):
    admin = daemon.admin
    with fails("INVALID_ARGUMENT", "over 1048576 bytes"):
        admin.verify("ada", call, mode=pb.FREE, transcript="a " * 2**19 + "a")
    request = pb.VerifyRequest(
        speaker="ada", format=ULAW, audio=[call], mode=pb.FREE, transcript="se?or"
    )
    with fails("INVALID_ARGUMENT", "not UTF-8"):
        admin.Verify(request.SerializeToString().replace(b"se?or", b"se\xf1or"))
    with fails("INVALID_ARGUMENT", "only with free speech"):
        admin.AddTake(
            profile=pb.Profile(speaker="x"), format=ULAW, audio=[voices.genuine], transcript=OWN
        )
    with fails("INVALID_ARGUMENT", "a code such as"):
        enrol(admin, "x", speech, language="español")


def test_the_background_is_the_tenants_own_and_forgets_the_erased(daemon, speech, weigh):
    admin, before = daemon.admin, weigh(OWN)
    other = daemon.client(admin.CreateToken(tenant="other", role=pb.ADMIN).token)
    enrol(other, "ada", speech)
    assert weigh(OWN, other) == weigh("", other)
    enrol(other, "echo", speech, OWN)
    enrol(admin, "eco", speech, OWN, language="es-MX")
    assert admin.GetSpeaker(speaker="eco").language == "es"
    assert weigh(OWN) == before

    enrol(admin, "echo", speech, OWN, language="EN")
    assert weigh(OWN)[0] < before[0]
    admin.DeleteSpeaker(speaker="echo")
    assert weigh(OWN) == before

    enrol(admin, "echo", speech, OWN)
    assert weigh(OWN) != before
    daemon.change("DELETE FROM idiolects WHERE bigrams = ? AND tenant = 'default'", PAIRS)
    assert weigh(OWN) == before  # as if another daemon had erased them


def exported_counts(client, speaker):
    records = [{f.name: f.value for f in r.fields} for r in client.ExportSpeaker(speaker=speaker)]
    texts = [r["text"] if r.get("kind") == "bigram text" else r.get("bigrams") for r in records]
    lines = [line.split("\t") for text in texts if text for line in text.splitlines()]
    return Counter({line[0]: int(line[1]) for line in lines if len(line) == 2})


def test_takes_add_up_and_are_sealed_exported_and_replaced(daemon, speech):
    admin = daemon.admin
    take = {"format": ULAW, "profile": pb.Profile(speaker="gil", mode=pb.FREE, language="fr")}
    admin.AddTake(**take, audio=[speech[:60000]], transcript="Zanzibar quokka, 4111\n")
    assert exported_counts(admin, "gil")["zanzibar quokka"] == 1
    assert admin.AddTake(**take, audio=[b"\xff" * 8000], transcript="refused\n").takes == 1
    messages = [pb.TakeRequest(**take, transcript="zanzi")]
    messages += [pb.TakeRequest(audio=[speech[60000:]], transcript="bar quokka")]
    assert list(admin.StreamTake(messages))[-1].enrolment.takes == 2
    admin.FinishEnrolment(speaker="gil", mode=pb.FREE)
    expected = {"| zanzibar": 2, "zanzibar quokka": 2, "quokka #": 1, "# |": 1, "quokka |": 1}
    assert exported_counts(admin, "gil") == expected
    speaker = admin.GetSpeaker(speaker="gil")
    assert (speaker.bigrams, speaker.language) == (7, "fr")
    for path in [*daemon.state.glob("vivd.db*"), daemon.log]:
        assert b"quokka" not in path.read_bytes()
    enrol(admin, "gil", speech, "", replace=True)
    assert not exported_counts(admin, "gil")


def test_files_as_people_save_them(daemon, call, speech, weigh, tmp_path):
    (tmp_path / "call.ulaw").write_bytes(call)
    (tmp_path / "take.ulaw").write_bytes(speech)
    path = tmp_path / "call.txt"
    free = ["--state", daemon.state, "--mode", "free", "--transcript", path]
    command = ["verify", "ada", tmp_path / "call.ulaw", *free]
    plain = daemon.admin.verify("ada", call, mode=pb.FREE, transcript=OWN)
    code = {pb.ACCEPT: 0, pb.REJECT: 1, pb.INCONCLUSIVE: 2}[plain.verdict]
    asked = "".join(f"¿{line.capitalize()}?\r\n\r\n" for line in OWN.splitlines())
    decomposed = unicodedata.normalize("NFD", OWN.upper())
    for data in asked.encode("utf-8-sig"), asked.encode("utf-16"), decomposed.encode():
        path.write_bytes(data)
        outcome = viv_json(*command, code=code)
        assert (outcome["score"], outcome["bigrams"]) == pytest.approx(weigh(OWN), abs=1e-4)
    enrolled = viv("enroll", "hal", tmp_path / "take.ulaw", *free, "--language", "pt")
    assert f"{PAIRS} word pairs" in enrolled.stdout
    path.write_bytes(asked.encode("cp1252"))
    assert "call.txt, line 1: not UTF-8" in viv(*command, code=65).stderr


def write_corpus(folder, names, calls, take=b"", call=b""):
    """Each call is tried against every voiceprint. Returns the trials."""
    (folder / "take.ulaw").write_bytes(take)
    trials = []
    for name in names:
        (folder / f"{name}.txt").write_text(talk(name, 1600))
        for n in range(calls):
            (folder / f"{name}{n}.ulaw").write_bytes(call)
            (folder / f"{name}{n}.txt").write_text(talk(name, 200, seed=1 + n))
            kinds = {claimed: "target" if claimed == name else "impostor" for claimed in names}
            trials += [(c, f"{name}{n}.ulaw", f"{name}{n}.txt", kinds[c]) for c in names]
    columns = ("voiceprint", "audio", "transcript")
    write_list(folder / "enroll.tsv", columns, *((n, "take.ulaw", f"{n}.txt") for n in names))
    write_list(folder / "trials.tsv", (*columns, "kind"), *trials)
    return trials


def test_eval_gives_the_same_scores_with_and_without_a_daemon(daemon, call, tmp_path):
    write_corpus(tmp_path, OTHERS, 1, call, call)
    results = []
    for way in ["--no-early"], ["--state", daemon.state], ["--no-early", "--no-words"]:
        viv("eval", tmp_path, "--mode", "free", "--out", tmp_path / "out.tsv", *way)
        results.append([(r["score"], r["bigrams"]) for r in rows(tmp_path / "out.tsv")])
    assert results[0] == results[1]
    assert [{bigrams for _, bigrams in result} for result in results] == [{"225"}, {"225"}, {"0"}]
    (tmp_path / "cy0.txt").unlink()
    assert "trials.tsv, line 7" in viv("eval", tmp_path, "--mode", "free", code=66).stderr


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A corpus, and the arguments that give its voices' scores."""
    folder, chance = tmp_path_factory.mktemp("labelled"), random.Random(1)
    kinds = [trial[-1] for trial in write_corpus(folder, ["<ada>", "gil", "hal", *OTHERS], 5)]
    scores = [(kind, chance.gauss(2 if kind == "target" else -2, 2)) for kind in kinds]
    write_list(folder / "voice.tsv", ("kind", "score"), *scores)
    return folder, "--voice", folder / "voice.tsv"


def test_a_trained_fusion_beats_each_system_and_the_daemon_uses_it(labelled, call, tmp_path):
    path = tmp_path / "site.fusion"
    figures = viv_json("fuse", *labelled, "--out", path, "--kernel", "rbf")
    assert figures["fused"]["cllr"] < min(figures["voice"]["cllr"], figures["words"]["cllr"])
    fusion = json.loads(path.read_text())
    scores = []
    for offset in 0, 10:
        path.write_text(json.dumps(fusion | {"offset": offset}))
        with Daemon(tmp_path, fusion=path) as daemon, daemon.scratch() as client:
            for name in ["ada", *OTHERS]:
                enrol(client, name, call)
            scores.append(client.verify("ada", call, mode=pb.FREE, transcript=OWN).score)
    assert scores[1] > scores[0] + 3
    assert "--width" in viv("fuse", *labelled, "--out", path, "--width", 1, code=64).stderr


def test_the_comparison_has_every_system_and_plot(labelled, tmp_path):
    results = viv_json("compare", *labelled, "--report", tmp_path / "page.html")["results"]
    eer = {(row["text"], row["system"]): row["eer"] for row in results}
    assert len(eer) == 40
    assert eer["10 min", "acoustic"] == eer["30 min", "acoustic"] > eer["30 min", "svm-rbf-0.5"]
    assert eer["10 min", "idiolect"] > eer["30 min", "idiolect"]
    page = (tmp_path / "page.html").read_text()
    assert (page.count("role='img'"), page.count(", smoothed"), page.count("<circle")) == (
        9,
        4,
        320,
    )
    assert "nan" not in page and "<ada>" not in page
