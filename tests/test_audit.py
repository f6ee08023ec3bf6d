"""The audit trail: who did what, and searching and exporting it."""

import csv
import io
import json

from harness import fails, pb
from test_cli import viv, viv_json
from test_privacy import QUESTIONS


def test_every_act_names_its_actor(daemon, voices):
    admin = daemon.client(daemon.admin.CreateToken(tenant="bank", role=pb.ADMIN).token)
    caller = daemon.client(admin.CreateToken(role=pb.VERIFY).token)
    admin.add_take("ada", voices.takes[0])
    admin.CancelEnrolment(speaker="ada")
    admin.enrol("ada", voices.takes[:3], text=voices.text)
    admin.SetQuestions(speaker="ada", questions=QUESTIONS)
    outcome = caller.verify("ada", voices.genuine)
    admin.ResetAdaptation(speaker="ada")
    list(admin.ExportSpeaker(speaker="ada"))
    admin.DeleteSpeaker(speaker="ada")
    admin.OptOut(speaker="ada")
    admin.OptIn(speaker="ada")
    rows = admin.SearchAudit().rows[::-1]
    assert " ".join(row.action for row in rows) == (
        "create_token create_token take cancel_enrolment enrol set_questions verify"
        " reset_adaptation export delete opt_out opt_in"
    )
    assert all(row.actor.startswith("token:") for row in rows)
    assert len({row.actor for row in rows}) == 3
    [row] = admin.SearchAudit(verdict="accept", actor=rows[6].actor).rows
    assert (row.score, row.speech_ms, row.reason) == (outcome.score, outcome.speech_ms, "match")
    assert list(admin.SearchAudit(call_id=row.call_id).rows) == [row]
    with fails("PERMISSION_DENIED"):
        caller.SearchAudit()
    with fails("INVALID_ARGUMENT", "page token"):
        admin.SearchAudit(page_token="next")


def test_a_search_finds_each_row_once_however_far_apart(daemon):
    daemon.change(
        "WITH RECURSIVE up(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < 22000)"
        " INSERT INTO audit (tenant, time_ms, speaker, action, speech_ms)"
        " SELECT 'default', 1000 + n / 7, 's' || (n % 3),"
        " CASE n % 11000 WHEN 0 THEN 'rare' ELSE 'usual' END, n FROM up"
    )

    def found(*options):
        found = viv_json("--state", daemon.state, "audit", *options)["rows"]
        return [row["speech_ms"] for row in found]

    assert found("--action", "rare") == [22000, 11000, 0]
    assert found("--speaker", "s1") == list(range(22000, 0, -3))
    assert found("--before", "1971-01-01", "--limit", 1001) == list(range(22000, 20999, -1))
    span = ("--since", "1970-01-01 00:00:02", "--before", "1970-01-01T00:00:02.002Z")
    assert found(*span) == list(range(7013, 6999, -1))
    assert found("--speaker", "nobody") == []
    for time in ("yesterday", "2027-02-30", "2027-01-01T10:00+02:00"):
        assert time in viv("--state", daemon.state, "audit", "--since", time, code=64).stderr


def test_exported_names_stay_text(daemon):
    names = ['=HYPERLINK("x","y")', "+1 412", "-2", "@SUM(A1)", "a;=1+1", 'Zoë, "Z"']
    for name in names:
        daemon.admin.OptOut(speaker=name)
    search = ("--state", daemon.state, "audit", "--action", "opt_out")
    exported = viv(*search, "--csv").stdout.removeprefix("\ufeff")
    cells = [row["speaker"] for row in csv.DictReader(io.StringIO(exported))][::-1]
    assert cells == [*("'" + name for name in names[:4]), "a;'=1+1", names[5]]
    rows = json.loads(viv(*search, "--json").stdout)["rows"]
    assert [row["speaker"] for row in rows][::-1] == names
    assert len(viv(*search).stdout.splitlines()) == 1 + len(names)
