"""Groups, identification and watch lists."""

import shutil
from functools import cache, partial

import pytest
from harness import SOURCE, ULAW, Daemon, Feed, chunks, fails, pb, wait_for
from speech import enrol_digits, say
from switchboard import (
    LISTENERS,
    RtpCall,
    agi,
    pcm,
    rtp_packets,
    send_audiosocket,
    send_websocket,
)
from test_cli import viv, viv_json

spoken = cache(say)
STORY = (
    "I am calling about a payment that left my account on the third of the month, which I do not "
    "remember making. The amount was larger than usual, and the shop is in a town that I have "
    "never visited. Could you please look into it, and tell me whether my card should be replaced? "
    "I would also like to change the address that you hold for me, since we moved house in June."
)
CHAT = "Good morning, I would like to know when my new card will arrive, as I travel on Friday."
QUESTIONS = [pb.Question(prompt="p", answer=text) for text in ("15213", "412-268-3000")]


def her(voices, take):
    return spoken(voices.text, take, "slt")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("groups"), adapt=False, **LISTENERS) as running:
        yield running


@pytest.fixture
def site(daemon, voices, request):
    """A tenant of the test's own, where the group "staff" has "ada" and "eve"."""
    token = daemon.admin.CreateToken(tenant=request.node.name, role=pb.ADMIN).token
    client = daemon.client(token)
    client.token = token
    client.enrol("ada", voices.takes[:3], text=voices.text)
    client.enrol("eve", [her(voices, take) for take in range(3)], text=voices.text)
    client.SetGroup(group="staff")
    client.AddMembers(group="staff", speakers=["ada", "eve"])
    return client


def identify(client, audio, group="staff"):
    return client.Identify(group=group, format=ULAW, audio=[audio])


def ranked(outcome):
    return [(each.speaker, each.matches) for each in outcome.identification.candidates]


def hits(outcome):
    return [(each.group, each.speaker) for each in outcome.watch.hits]


def watch(client, speaker, action=pb.HOLD):
    client.SetGroup(group="fraud", watch=action)
    client.AddMembers(group="fraud", speakers=[speaker])


def audit(daemon, request, *actions):
    sql = "SELECT action, speaker, detail, reason FROM audit WHERE tenant = ? ORDER BY id"
    return [row for row in daemon.query(sql, request.node.name) if row[0] in actions]


def test_a_member_is_named_but_never_accepted(site, daemon, voices, request):
    outcome = identify(site, voices.genuine)
    assert (outcome.verdict, outcome.reason) == (pb.INCONCLUSIVE, pb.IDENTIFIED)
    assert outcome.identification.speaker == "ada"
    assert ranked(outcome) == [("ada", True), ("eve", False)]
    assert audit(daemon, request, "identify", "identified") == [
        ("identified", "ada", "staff", None),
        ("identify", "", "staff", "identified"),
    ]
    assert identify(site, her(voices, 4)).identification.speaker == "eve"
    assert identify(site, b"\xff" * 16000).reason == pb.NO_INPUT
    with fails("NOT_FOUND", "unknown group"):
        identify(site, voices.genuine, "nobody's")
    with fails("NOT_FOUND", "unknown group"):
        identify(daemon.admin, voices.genuine)


def test_a_search_follows_every_change(site, voices):
    site.RemoveMembers(group="staff", speakers=["ada"])
    outcome = identify(site, voices.genuine)
    assert (outcome.reason, ranked(outcome)) == (pb.NOBODY, [("eve", False)])
    site.enrol("eve", voices.takes[:3], text=voices.text, replace=True)
    assert ranked(identify(site, voices.genuine)) == [("eve", True)]
    site.DeleteSpeaker(speaker="eve")
    assert ranked(identify(site, voices.genuine)) == []
    assert site.AddMembers(group="staff", speakers=["ada", "ada"]).members == 1
    assert ranked(identify(site, voices.genuine)) == [("ada", True)]
    site.DeleteGroup(group="staff")
    site.SetGroup(group="staff")
    assert identify(site, voices.genuine).reason == pb.NOBODY


def test_members_join_all_or_none(site):
    site.SetGroup(group="new")
    site.SetQuestions(speaker="mute", questions=QUESTIONS)
    for name, words in (("ghost", "unknown speaker"), ("mute", "no voiceprint")):
        with fails("NOT_FOUND", words):
            site.AddMembers(group="new", speakers=["ada", name])
    assert [(each.name, each.members) for each in site.ListGroups().groups] == [
        ("new", 0),
        ("staff", 2),
    ]
    first = site.ListMembers(group="staff", page_size=1)
    second = site.ListMembers(group="staff", page_size=1, page_token=first.next_page_token)
    assert (first.speakers, second.speakers, second.next_page_token) == (["ada"], ["eve"], "")
    with fails("INVALID_ARGUMENT", "100 speakers"):
        site.AddMembers(group="new", speakers=["ada"] * 101)
    with fails("FAILED_PRECONDITION", "8 of them watch lists"):
        for number in range(9):
            site.SetGroup(group=f"list {number}", watch=pb.REPORT)


def test_every_transport_identifies(site, daemon, voices):
    audio = voices.genuine + b"\xff" * 16000
    first = pb.IdentifyRequest(group="staff", format=ULAW)
    feed = Feed(first, *(pb.IdentifyRequest(audio=[cut]) for cut in chunks(audio, 800)))
    (event,) = site.StreamIdentify(feed)  # the pause ends it, though the stream stays open
    feed.close()
    assert event.outcome.identification.speaker == "ada"
    assert event.outcome.audio_ms < len(audio) / 8

    order = pb.Order(identify=pb.Order.Search(group="staff"))
    call = RtpCall(site, order)
    call.send(*rtp_packets(audio))
    assert call.finish()[-1].outcome.identification.speaker == "ada"

    ports = daemon.admin.GetCapacity()
    ticket = agi(ports.fastagi_address, site.token, "identify?group=staff")["VIV_TICKET"]
    send_audiosocket(ports.audiosocket_address, ticket, pcm(audio))
    result = agi(ports.fastagi_address, site.token, f"result?ticket={ticket}")
    assert (result["VIV_REASON"], result["VIV_MATCH"]) == ("identified", "ada")


def test_a_hit_holds_an_accept_unless_the_list_only_reports(site, daemon, voices, request):
    assert not site.verify("ada", voices.genuine).HasField("watch")
    site.enrol("crook", voices.takes[2:], text=voices.text)
    watch(site, "crook")
    outcome = site.verify("ada", voices.genuine)
    assert (outcome.verdict, outcome.reason) == (pb.INCONCLUSIVE, pb.UNSURE)
    assert (hits(outcome), outcome.watch.held) == ([("fraud", "crook")], True)
    assert not outcome.HasField("next")
    assert audit(daemon, request, "watch_hit") == [("watch_hit", "crook", "fraud", None)]
    innocent = site.verify("eve", her(voices, 4))
    assert (innocent.verdict, innocent.HasField("watch")) == (pb.ACCEPT, False)
    posing = site.verify("eve", voices.genuine)
    assert (posing.verdict, posing.early, hits(posing)) == (pb.REJECT, False, [("fraud", "crook")])

    daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
    assert daemon.admin.verify("ada", voices.genuine).verdict == pb.ACCEPT  # another tenant
    site.SetGroup(group="fraud", watch=pb.REPORT)
    outcome = site.verify("ada", voices.genuine)
    assert (outcome.verdict, hits(outcome)) == (pb.ACCEPT, [("fraud", "crook")])
    site.DeleteSpeaker(speaker="crook")
    assert not site.verify("ada", voices.genuine).HasField("watch")


def test_a_hit_in_one_step_holds_the_later_ones(site, voices):
    answers = ["one five two one three", "four one two two six eight three zero zero zero"]
    site.enrol("crook", [spoken(answers[0], take) for take in (1, 2, 3)])
    watch(site, "crook")
    site.SetQuestions(speaker="bob", questions=QUESTIONS, enrol_automatically=True)
    first = site.reply(site.Begin(speaker="bob"), spoken(answers[0]))
    assert (first.reason, hits(first)) == (pb.MORE_NEEDED, [("fraud", "crook")])
    last = site.reply(first.next, spoken(answers[1], 0, "slt"))
    assert (last.verdict, hits(last), last.watch.held) == (pb.INCONCLUSIVE, [], True)
    assert not last.HasField("next")


def test_free_speech_and_digits_are_watched(site):
    assert site.enrol("crook", [spoken(STORY)], mode=pb.FREE).HasField("speaker")
    enrol_digits(site, "teller")
    watch(site, "crook")
    outcome = site.verify("crook", spoken(CHAT), mode=pb.FREE)
    assert outcome.verdict != pb.ACCEPT and hits(outcome) == [("fraud", "crook")]
    assert identify(site, spoken(CHAT), "fraud").identification.speaker == "crook"
    watch(site, "teller")
    step = site.Begin(speaker="teller")
    outcome = site.reply(step, say(step.prompt))
    assert outcome.verdict != pb.ACCEPT and outcome.watch.hits


def test_a_hit_reaches_the_dialplan_but_not_a_websocket(site, daemon, voices):
    watch(site, "ada")
    ports = daemon.admin.GetCapacity()
    ticket = site.CreateTicket(verify=pb.Order.Claim(speaker="ada")).ticket
    url = f"ws://{ports.websocket_address}/freeswitch?rate=8000&ticket={ticket}"
    (reply,) = send_websocket(url, chunks(pcm(voices.genuine), 320))
    assert "unsure" in reply and "fraud" not in reply and "ada" not in reply
    result = agi(ports.fastagi_address, site.token, f"result?ticket={ticket}")
    assert (result["VIV_WATCH"], result["VIV_MATCH"]) == ("fraud", "ada")


def test_lesser_roles_get_no_scores_and_no_watch_lists(site, daemon, voices):
    ivr, clerk = (daemon.client(site.CreateToken(role=r).token) for r in (pb.VERIFY, pb.ENROL))
    best = identify(ivr, voices.genuine).identification.candidates[0]
    assert (best.speaker, best.scored, best.score) == ("ada", False, 0)
    assert identify(clerk, voices.genuine).identification.candidates[0].score > 0
    watch(site, "ada")
    assert [each.name for each in clerk.ListGroups().groups] == ["staff"]
    for attempt in (
        lambda: clerk.RemoveMembers(group="fraud", speakers=["ada"]),
        lambda: clerk.ListMembers(group="fraud"),
        lambda: clerk.DeleteGroup(group="fraud"),
        lambda: clerk.SetGroup(group="fraud", watch=pb.OFF),
        lambda: clerk.SetGroup(group="staff", watch=pb.HOLD),
        lambda: identify(clerk, voices.genuine, "fraud"),
    ):
        with fails("PERMISSION_DENIED", "watch list"):
            attempt()


def test_groups_outlast_a_change_of_models_and_a_full_cache(tmp_path, voices):
    old = shutil.copytree(SOURCE / "models/default", tmp_path / "models")
    (old / "target").write_text("adapted")
    with Daemon(tmp_path, model_set=old) as daemon:
        daemon.admin.enrol("ada", voices.takes[:3], text=voices.text)
        for group in ("staff", "more"):
            daemon.admin.SetGroup(group=group)
            daemon.admin.AddMembers(group=group, speakers=["ada"])
        watch(daemon.admin, "ada")
        daemon.stop()
        daemon.start(group_cache_mb=0)
        for group in ("staff", "more", "staff"):
            search = partial(identify, daemon.admin, voices.genuine, group)
            wait_for(lambda search=search: search().reason != pb.UNSURE)
            assert search().reason == pb.IDENTIFIED
        for _ in range(2):  # the first finds the list in its commit, and the second on a worker
            assert daemon.admin.verify("ada", voices.genuine).watch.held


def test_viv(site, daemon, voice_folder, tmp_path):
    (tmp_path / "token").write_text(site.token)
    here = ("--server", daemon.address, "--token-file", tmp_path / "token")
    call = voice_folder / "rms-pass-6.wav"
    assert viv(*here, "identify", "staff", call).stdout.startswith("identified: ada")
    viv(*here, "groups", "remove", "staff", "ada")
    assert viv(*here, "groups", "members", "staff").stdout == "eve\n"
    assert viv_json(*here, "identify", "staff", call, code=1)["speaker"] is None
    viv(*here, "groups", "set", "fraud", "--watch", "hold", "--false-match", "2%")
    viv(*here, "groups", "add", "fraud", "ada")
    fraud = {"group": "fraud", "members": 1, "watch": "hold", "false_match_rate": 0.02}
    assert viv_json(*here, "groups")["groups"][0] == fraud
    assert "watch list fraud: ada" in viv(*here, "verify", "ada", call, code=2).stdout
    viv(*here, "groups", "add", "fraud", code=64)


def test_eval_groups(voice_folder):
    rows = viv_json("eval-groups", voice_folder)["groups"]
    assert [row["members"] for row in rows] == [1, 4, 10, 100, 1000, 10000]
    assert rows[1]["rank_1"] == 1 and rows[2]["rank_1"] is None
    assert rows[0]["hits"] >= rows[-1]["hits"]
