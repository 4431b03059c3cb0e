import pytest

from evaluations.results.exports.replies import responses
from evaluations.runs.models import Response, Run
from evaluations.runs.replies import ReparseCount, reparse_batch
from tests import factories
from tests.results.exports.exporting import exported, exported_rows

pytestmark = pytest.mark.postgres


def stored(*columns):
    return list(Response.objects.order_by("pk").values_list(*columns, flat=len(columns) == 1))


def test_imports_extend_one_finished_run_per_model_and_condition(bring):
    bring("responses", "case_id,rhythm\n007,regular\n", model="net")
    bring("responses", "case_id,model,repeat,condition,report\n007,Net,3,Clean,Fine.\n007,net,1,photo,Fine.\n")
    runs = Run.objects.order_by("pk")
    assert [(run.model.name, run.condition, run.repeats, run.state, run.run_tasks.count()) for run in runs] == [
        ("net", "clean", 3, "finished", 2),
        ("net", "photo", 1, "finished", 1),
    ]
    assert runs[0].model.kind == "imported"


def test_blank_is_missing(bring):
    bring("responses", "case_id,heart_rate,rhythm\n007,70,\nb,,\n", model="net")
    assert stored("status", "missing") == [
        ("answered", ["rhythm", "findings"]),
        ("failed", ["heart_rate", "rhythm", "findings"]),
    ]


def test_raw_text_is_parsed_like_any_reply(bring):
    table = 'case_id,text\n007,"Heart rate: 88\nRhythm: irregular"\nb,"I cannot interpret medical images."\nc,Lovely.\n'
    bring("responses", table, model="net", tasks=["read"])
    assert stored("status", "values", "missing") == [
        ("answered", {"heart_rate": 88, "rhythm": "irregular"}, []),
        ("refused", {}, []),
        ("unparsed", {}, []),
    ]


def test_a_field_may_be_called_text(bring):
    study = factories.study("t", "name: T\ntasks:\n- {slug: t, prompt: Say., fields: [{slug: text, kind: text}]}\n")
    factories.case(study, "x")
    bring("responses", "case_id,text\nx,Sinus rhythm.\n", study, model="net")
    assert stored("values") == [{"text": "Sinus rhythm."}]


def test_probabilities_are_kept_and_cut_at_a_half(bring):
    bring("responses", "case_id,AF,LBBB,RBBB\n007,1,0,0\nb,0.5,0.499,1e-9\n", model="soft")
    bring("responses", "case_id,AF,LBBB,RBBB\n007,1,0,0\n", model="hard")
    assert stored("values") == [{"findings": ["AF"]}] * 3
    assert stored("probabilities") == [
        {"findings": {"AF": 1, "LBBB": 0, "RBBB": 0}},
        {"findings": {"AF": 0.5, "LBBB": 0.499, "RBBB": 1e-9}},
        {},
    ]


def test_a_label_that_was_not_predicted_imports_again(bring):
    bring(
        "responses",
        'case_id,findings,probabilities\nb,AF,"{""findings"": {""AF"": 0.9, ""LBBB"": null}}"\n',
        model="probe",
    )
    assert stored("probabilities") == [{"findings": {"AF": 0.9, "LBBB": None}}]


def test_a_response_may_be_completed_but_never_overwritten(bring):
    bring("responses", "case_id,heart_rate\n007,70\nb,\n", model="net")
    batch = bring("responses", "case_id,heart_rate,rhythm\n007,70,regular\nb,60,\n", model="net")
    assert batch.statuses == ["created", "created"]
    batch = bring("responses", "case_id,heart_rate\n007,70\nb,61\n", model="net")
    assert batch.statuses == ["present", "rejected"]
    assert "another value for heart_rate" in batch.reasons[0]
    assert stored("values") == [{"heart_rate": 70, "rhythm": "regular"}, {"heart_rate": 60}]


def test_an_import_counts_in_place_of_a_run_unless_it_is_that_runs_export(bring, study):
    made = factories.response(factories.item(study.cases.get(key="b"), "read"), "net", "Heart rate: 70\r\n")
    assert bring("responses", exported(study, "responses")).statuses == ["present"]
    assert list(Response.objects.counting(study)) == [made]
    batch = bring("responses", "case_id,heart_rate\nb,71\n", model="net")
    assert [response.values for response in Response.objects.counting(study)] == [{"heart_rate": 71}]
    assert "counts in place of" in batch.warnings[0]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("case_id,repeat,rhythm\nb,0,regular", "Row 2, column repeat: “0” is not a whole number from 1 to"),
        ("case_id,AF,LBBB,RBBB\nb,0.2,87,0", "Row 2, column LBBB: “87” is no probability"),
        ("case_id,AF,LBBB,RBBB\nb,0.2,,0", "Row 2, column LBBB: it is blank"),
        ("case_id,status,rhythm\nb,refused,regular", "Row 2, column status: it is refused, but the row has answers"),
        ("case_id,status,rhythm\nb,ok,regular", "Row 2, column status: “ok” is not one of answered"),
        ("case_id,rhythm,probabilities\nb,regular,0.3", "Row 2, column probabilities: write them as JSON"),
        ("case_id,rhythm\nb,regular\nb,irregular", "Rows 2, 3, column rhythm"),
    ],
)
def test_a_bad_row_leaves_no_run_behind(bring, table, reason):
    assert bring("responses", table + "\n", model="net").reasons[0].startswith(reason)
    assert not Run.objects.exists()


def test_parsing_again_never_overwrites_a_cell(study, bring):
    bring("responses", "case_id,text,heart_rate\n007,Heart rate: 88,60\nb,Heart rate: 88,\n", model="net")
    assert reparse_batch(study, None, ReparseCount()).read == 1
    assert stored("values") == [{"heart_rate": 60}, {"heart_rate": 88}]


def test_how_a_reply_ended_goes_in_and_out_again(bring, study):
    table = 'case_id,finish_reason,text\n007,length,"rhythm: regular\nheart_rate: 12"\nb,stop,rhythm: regular\n'
    bring("responses", table, model="net", tasks=["read"])
    reparse_batch(study, None, ReparseCount())
    assert stored("finish", "values") == [("cut_off", {"rhythm": "regular"}), ("complete", {"rhythm": "regular"})]
    assert exported_rows(study, "responses", "finish_reason") == [("cut_off",), ("complete",)]


def test_a_reply_that_its_provider_broke_off_is_missing(bring):
    bring("responses", "case_id,finish_reason,text\n007,aborted,heart_rate: 12\n", model="net", tasks=["read"])
    assert stored("status", "values") == [("failed", {})]


def test_the_mark_of_a_value_read_from_prose_is_exported_and_imports_again(study, bring):
    bring("responses", "case_id,text\n007,The rhythm is irregular.\n", model="net", tasks=["read"])
    assert [row["inferred_fields"] for row in responses(study)[1]] == ["rhythm"]
    bring(
        "responses", "case_id,status,rhythm,inferred_fields\n007,answered,regular,rhythm\n", model="b", tasks=["read"]
    )
    assert stored("inferred") == [["rhythm"], ["rhythm"]]


def test_a_fields_own_cell_is_not_marked_as_read_from_prose(bring):
    bring("responses", "case_id,rhythm,text\n007,regular,The rhythm is irregular.\n", model="net", tasks=["read"])
    assert stored("inferred") == [[]]
