"""Enrolment, speakers, tokens and tenants over gRPC."""

import pytest
from harness import ULAW, Daemon, Feed, chunks, fails, pb, wait_for


def test_take_by_take(daemon, voices):
    admin = daemon.admin
    first = admin.add_take("bea", voices.takes[0], text=voices.text)
    assert (first.takes, first.takes_needed, first.takes_allowed) == (1, 2, 4)
    assert first.outcome.verdict == pb.ACCEPT
    with fails("FAILED_PRECONDITION", "1 of the 3"):
        admin.FinishEnrolment(speaker="bea")
    with fails("NOT_FOUND"):
        admin.verify("bea", voices.genuine)

    silent = admin.add_take("bea", b"\xff" * 8000, text=voices.text)
    assert (silent.takes, silent.outcome.reason, silent.outcome.take) == (1, pb.NO_INPUT, 2)
    copy = admin.add_take("bea", voices.takes[0], text=voices.text)
    assert (copy.takes, copy.outcome.reason) == (1, pb.TAKE_COPY)
    assert (copy.outcome.take, copy.outcome.other_take) == (2, 1)

    profile = pb.Profile(speaker="bea", text=voices.text)
    for take in voices.takes[1:3]:
        stream = [pb.TakeRequest(audio=[chunk]) for chunk in chunks(take, 160)]
        (event,) = admin.StreamTake([pb.TakeRequest(profile=profile, format=ULAW), *stream])
    assert (event.enrolment.takes, event.enrolment.takes_needed) == (3, 0)
    assert not event.enrolment.HasField("speaker")

    speaker = admin.FinishEnrolment(speaker="bea").speaker
    assert (speaker.id, speaker.text, speaker.takes) == ("bea", voices.text, 3)
    assert admin.verify("bea", voices.genuine) == admin.verify("ada", voices.genuine)


def test_a_take_can_finish_an_enrolment_with_no_text(daemon, voices):
    replies = [daemon.admin.add_take("cat", take, finish=True) for take in voices.takes[:3]]
    assert [reply.HasField("speaker") for reply in replies] == [False, False, True]
    assert daemon.admin.verify("cat", voices.genuine).verdict == pb.ACCEPT
    assert daemon.admin.verify("cat", voices.impostor).verdict == pb.REJECT


def test_the_take_that_disagrees_is_named(daemon, voices):
    refused = daemon.admin.enrol("dee", [*voices.takes[:2], voices.wrong])
    assert (refused.outcome.reason, refused.outcome.take) == (pb.TAKE_DISAGREES, 3)
    assert not refused.HasField("speaker")
    with fails("NOT_FOUND"):
        daemon.admin.GetSpeaker(speaker="dee")


def test_an_unfinished_enrolment_can_be_cancelled_or_begun_afresh(daemon, voices):
    admin = daemon.admin
    for take in voices.takes:
        admin.add_take("eve", take, text=voices.text)
    with fails("FAILED_PRECONDITION", "all 5 takes"):
        admin.add_take("eve", voices.genuine, text=voices.text)
    assert admin.add_take("eve", voices.genuine).takes == 1
    assert admin.GetSpeaker(speaker="eve").unfinished_takes == 1
    admin.CancelEnrolment(speaker="eve")
    with fails("NOT_FOUND"):
        admin.GetSpeaker(speaker="eve")


def test_replacing_must_be_asked_for(daemon, voices):
    admin = daemon.admin
    admin.enrol("fay", voices.takes[:3])
    with fails("ALREADY_EXISTS", "replace"):
        admin.enrol("fay", voices.takes[:4])
    with fails("ALREADY_EXISTS", "replace"):
        admin.add_take("fay", voices.takes[0])
    for take in voices.takes[:4]:
        admin.add_take("fay", take, replace=True)
    with fails("ALREADY_EXISTS"):
        admin.FinishEnrolment(speaker="fay")
    assert admin.GetSpeaker(speaker="fay").takes == 3
    assert admin.FinishEnrolment(speaker="fay", replace=True).speaker.takes == 4


def test_a_word_outside_the_dictionary_needs_a_pronunciation(daemon, voices):
    text = " ".join(["zzyq", *voices.text.split()[1:]])
    with fails("INVALID_ARGUMENT", "zzyq"):
        daemon.admin.enrol("gus", voices.takes[:3], text=text)
    own = [pb.Pronunciation(word="zzyq", phones=voices.first_word_phones)]
    assert daemon.admin.enrol("gus", voices.takes[:3], text=text, pronunciations=own).takes == 3


@pytest.mark.parametrize("count", [0, 2, 6])
def test_an_enrolment_has_three_to_five_takes(daemon, voices, count):
    with fails("FAILED_PRECONDITION", "3 to 5 takes"):
        daemon.admin.enrol("hal", (voices.takes * 2)[:count])


def test_tenants_see_only_their_own_speakers(daemon, voices):
    other = daemon.client(daemon.admin.CreateToken(tenant="bank", role=pb.ADMIN).token)
    for method in (other.GetSpeaker, other.DeleteSpeaker, other.ResetAdaptation):
        with fails("NOT_FOUND"):
            method(speaker="ada")
    with fails("NOT_FOUND"):
        other.verify("ada", voices.genuine)
    with fails("PERMISSION_DENIED"):
        other.CreateToken(tenant="default", role=pb.VERIFY)
    assert other.CreateToken(role=pb.VERIFY).tenant == "bank"

    for name in ("zoë", "a", "b"):
        other.enrol(name, voices.takes[:3])
    page = other.ListSpeakers(page_size=2)
    last = other.ListSpeakers(page_size=2, page_token=page.next_page_token)
    assert [speaker.id for speaker in [*page.speakers, *last.speakers]] == ["a", "b", "zoë"]
    assert not last.next_page_token
    other.DeleteSpeaker(speaker="zoë")
    with fails("NOT_FOUND", "zoë"):
        other.verify("zoë", voices.genuine)


def scratch_tenants(daemon):
    return daemon.query("SELECT name FROM tenants WHERE scratch")


def test_a_scratch_tenant_refuses_no_take_and_keeps_no_history(tmp_path, voices):
    with Daemon(tmp_path) as daemon:
        gaussians = {}
        for decoder in ("", "viterbi"):
            with daemon.scratch(decoder=decoder) as scratch:
                assert scratch.enrol("twin", voices.takes[:1] * 2).speaker.takes == 2
                scratch.enrol("ada", voices.takes[:3], text=voices.text)
                outcome = scratch.verify("ada", voices.genuine)
                assert outcome.evidence != 0
                assert not outcome.adapted
                assert scratch.verify("ada", voices.genuine) == outcome
                gaussians[decoder] = outcome.gaussians
            assert not scratch_tenants(daemon)
            with fails("UNAUTHENTICATED"):
                scratch.GetCapacity()
        assert gaussians["viterbi"] > gaussians[""] > 0
        with fails("INVALID_ARGUMENT", "fastest"):
            list(daemon.admin.OpenScratchTenant(decoder="fastest"))


def test_a_scratch_tenant_goes_with_its_client(daemon):
    client, feed = daemon.client(daemon.token), Feed(pb.ScratchTenantRequest())
    call = client.OpenScratchTenant(feed)
    tenant = next(call).tenant
    assert scratch_tenants(daemon) == [(tenant,)]
    client.channel.close()
    wait_for(lambda: not scratch_tenants(daemon))
    feed.close()
