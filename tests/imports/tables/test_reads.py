import pytest

from annotations.reads.assignment import assign
from annotations.reads.models import Read, Reference
from ecgreview.imports.entries import MissingOption
from tests import factories
from tests.results.exports.exporting import exported


def test_an_unknown_reader_becomes_one_member_who_cannot_sign_in(bring, study):
    bring("reads", "case_id,reader,rhythm\n007,Dr Ng,regular\nb,dr  ng,regular\n")
    (member,) = study.members.all()
    assert (member.name, member.roles, member.reads.count()) == ("Dr Ng", ["reader"], 2)
    assert (member.user.email, member.user.is_active, member.user.has_usable_password()) == (None, False, False)


def test_a_member_who_can_sign_in_gains_no_role(bring, cast):
    bring("reads", "case_id,rhythm\n007,regular\n", reader="the grader")
    cast.grader.refresh_from_db()
    assert (cast.grader.roles, cast.grader.reads.count()) == (["grader"], 1)


def test_the_reader_must_be_named(bring):
    with pytest.raises(MissingOption, match="--reader"):
        bring("reads", "case_id,rhythm\n007,regular\n")


def test_items_settle_once_all_reads_are_in_and_a_reference_is_never_replaced(bring, study):
    factories.reference(factories.item(study.cases.get(key="c"), "read"), heart_rate=50.0)
    bring("reads", "case_id,reader,heart_rate\n007,A,70\n007,B,74\nb,A,70\nb,B,70\nb,C,99\nc,A,90\nc,B,90\n")
    assert sorted(Reference.objects.values_list("item__case__key", "source", "values")) == [
        ("007", "consensus", {"heart_rate": 72}),
        ("c", "imported", {"heart_rate": 50}),
    ]


def test_a_changed_read_withdraws_the_imported_one_with_a_reason(bring):
    table = "case_id,heart_rate,rhythm,blind\n007,70,regular,no\n"
    bring("reads", table, reader="A")
    assert bring("reads", table, reader="A").statuses == ["present"]
    bring("reads", "case_id,heart_rate\n007,75\n", reader="A")
    assert list(Read.objects.order_by("pk").values_list("state", "values", "blind", "withdrawal")) == [
        ("withdrawn", {"heart_rate": 70, "rhythm": "regular"}, False, "Replaced by a later import."),
        ("submitted", {"heart_rate": 75, "rhythm": "regular"}, False, ""),
    ]


def test_work_done_in_the_browser_is_never_replaced(bring, study, cast):
    factories.read(cast.reader, study.cases.get(key="b"), "Rate\xa070", report="One.\r\nTwo.")
    assign(cast.reader, study.cases.get(key="c").pk)
    assert bring("reads", exported(study, "reads")).statuses == ["present", "present"]
    batch = bring("reads", "case_id,heart_rate\nb,99\nc,99\n", reader="First Reader")
    assert "read this case in the browser" in batch.reasons[0]
    assert "has this case open" in batch.reasons[1]
    assert not Read.objects.filter(state="withdrawn").exists()


def test_a_read_cannot_leave_a_label_unknown(bring, study):
    batch = bring("reads", "case_id,reader,AF,LBBB,RBBB\n007,A,1,,0\n")
    assert batch.reasons[0].startswith("Row 2, column LBBB: it is blank")
    assert not study.members.exists()


def test_certainty_comment_instructions_and_time_come_back_as_exported(bring, study):
    bring(
        "reads",
        "case_id,reader,findings,label_certainty,unknown_labels,reader_comment,instructions_version,active_seconds\n"
        '007,A,AF;LBBB,"{""findings"": {""af"": ""possible""}}","{""findings"": [""RBBB""]}",导联接反？,2,41\n',
    )
    read = Read.objects.get()
    assert (read.certainty, read.unknown) == ({"findings": {"AF": "possible"}}, {"findings": ["RBBB"]})
    assert (read.comment, read.instructions_version, read.active_seconds) == ("导联接反？", 2, 41)
    table = exported(study, "reads")
    assert bring("reads", table).statuses == ["present"]
    Read.objects.all().delete()
    bring("reads", table)
    assert exported(study, "reads") == table
    assert Read.objects.get().answer == read.answer
    assert table.rstrip().endswith("导联接反？,2,41,true")


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("label_certainty", "probable"),
        ("label_certainty", '"{""findings"": {""AF"": ""sure""}}"'),
        ("label_certainty", '"{""findings"": {""LBBB"": ""possible""}}"'),
        ("active_seconds", "-1"),
    ],
)
def test_a_certainty_or_time_that_makes_no_sense_is_rejected(bring, column, cell):
    assert bring("reads", f"case_id,reader,findings,{column}\n007,A,AF,{cell}\n").statuses == ["rejected"]
