import numpy as np
import pytest
from django.urls import reverse

from annotations.cases.passages import rename
from annotations.errors import Refusal
from ecgreview.erasure import erase_case
from evaluations.encoders.embeddings.importing import import_embeddings, import_texts
from evaluations.encoders.embeddings.sets import remove_set
from evaluations.encoders.embeddings.stored import load, load_texts
from evaluations.encoders.models import Embedding, LabelText
from tests import factories

ABC = "case_id,e0,e1\nc,5,6\na,1,2\nb,3,4\n"


@pytest.fixture
def cases(study):
    return {key: factories.case(study, key) for key in "abc"}


@pytest.fixture
def table(tmp_path):
    def written(content):
        (tmp_path / "table.csv").write_text(content)
        return tmp_path / "table.csv"

    return written


@pytest.fixture
def bring(study, cases, table):
    def imported(content=ABC, name="theirs", condition="clean", **options):
        return import_embeddings(study, table(content), name, condition, None, **options)

    return imported


@pytest.fixture
def findings(study):
    return study.tasks.get(slug="read").fields.get(slug="findings")


def test_rows_follow_their_ids_and_load_in_the_order_asked(bring, cases):
    embeddings = bring().embeddings
    assert load(embeddings).case_ids.tolist() == [cases[key].pk for key in "abc"]
    assert load(embeddings).values.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert load(embeddings, [cases["c"].pk, cases["a"].pk]).values.tolist() == [[5, 6], [1, 2]]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"content": ABC + "a,7,8\n"}, "more than one embedding: “a”"),
        ({"content": ABC + "z,7,8\n"}, "no case for 1 of the file's 4 ids: “z”"),
        ({"content": "case_id,e0,e1\n1,1,2\n", "skip_unknown": True}, "Its own ids are “a”, “b”, “c”"),
        ({"content": "case_id,e0,e1\na,1,2\nb,1,2\n"}, "very same embedding"),
        ({"name": "random-encoder"}, "built-in"),
        ({"condition": "fog"}, "no condition 'fog'"),
    ],
)
def test_a_refused_file_leaves_nothing(study, bring, given, cause):
    with pytest.raises(Refusal, match=cause):
        bring(**given)
    assert not study.embedding_sets.exists()


def test_unknown_ids_can_be_skipped_and_missing_ones_are_named_now_and_when_needed(bring, cases):
    imported = bring("case_id,e0,e1\nz,7,8\nb,3,4\n", skip_unknown=True)
    assert "“z”. They were skipped" in imported.warnings[0]
    assert "no embedding for 2 of the study's 3 cases: “a”, “c”" in imported.warnings[1]
    assert load(imported.embeddings).values.tolist() == [[3, 4]]
    with pytest.raises(Refusal, match="1 of the 2 cases needed: “c”"):
        load(imported.embeddings, [cases["b"].pk, cases["c"].pk])


def test_a_set_is_replaced_only_on_request_and_then_whole(bring):
    bring()
    with pytest.raises(Refusal, match="already embeddings of theirs"):
        bring()
    assert load(bring("case_id,e0,e1,e2\na,7,8,9\n", replace=True).embeddings).values.tolist() == [[7, 8, 9]]
    with pytest.raises(Refusal, match="2 values each, but those of theirs have 3"):
        bring(condition="photo")


def test_an_erased_case_loses_its_embedding_for_good_and_a_renamed_one_is_still_found(bring, cases):
    bring()
    erase_case(cases["a"], None)
    assert Embedding.objects.count() == 2
    rename(cases["b"], "b-2", None)
    again = bring(replace=True)
    assert load(again.embeddings).values.tolist() == [[3, 4], [5, 6]]
    assert again.warnings == ["Left out, because their cases were erased: 1."]


def test_label_embeddings_serve_every_condition_and_go_with_the_last_set(bring, table, findings):
    clean, photo = bring().embeddings, bring(condition="photo").embeddings
    count, warnings = import_texts(clean, table("label,description,e0,e1\nlbbb,Wide,0,1\nAF,,1,0\n"), "", None)
    assert (count, warnings) == (2, ["These labels of read are not in the file: “RBBB”."])
    remove_set(clean, None)
    assert [(label, list(vector)) for label, vector in load_texts(photo, findings).items()] == [
        ("AF", [1, 0]),
        ("LBBB", [0, 1]),
    ]
    remove_set(photo, None)
    assert not LabelText.objects.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("label,e0,e1,e2\nAF,1,2,3\n", "3 values each, and those of theirs 2"),
        ("label,e0,e1\nVT,1,2\n", "no label “VT”"),
        ("label,e0,e1\nAF,1,2\naf,2,1\n", "twice"),
        ("label,e0,e1\nAF,0,0\n", "all zeros"),
        ("label,task,e0,e1\nAF,report,1,2\n", "not among those with labels"),
        ("label,description\nAF,Irregular\n", "needs numbered columns"),
    ],
)
def test_bad_label_embeddings_are_refused(bring, table, content, cause):
    with pytest.raises(Refusal, match=cause):
        import_texts(bring().embeddings, table(content), "", None)


def test_a_label_of_several_tasks_needs_its_task(db, table):
    study = factories.study("many", "ecg-encoders")
    factories.case(study, "a")
    embeddings = import_embeddings(study, table("case_id,e0,e1\na,1,2\n"), "theirs", "clean", None).embeddings
    with pytest.raises(Refusal, match=r"“NORM” is a label of ptbxl-super \(superclass\) and ptbxl-sub"):
        import_texts(embeddings, table("label,e0,e1\nNORM,1,0\n"), "", None)
    import_texts(embeddings, table("label,e0,e1\nNORM,1,0\n"), "cpsc", None)
    assert embeddings.texts.get().field.task.slug == "cpsc"


def test_the_page_imports_a_file_or_says_why_not(study, cast, cases, table, client_of):
    def upload(content):
        with table(content).open("rb") as file:
            posted = {"import": "", "import-file": file, "import-name": "theirs", "import-condition": "clean"}
            return client_of(cast.lead).post(reverse("embeddings:index", args=[study.slug]), posted, follow=True).text

    assert "Row 2, column e1" in upload("case_id,e0,e1\na,1,\n")
    assert "Not in the file. 2 cases: “b”, “c”." in upload("case_id,e0,e1\na,1,2\n")
    assert study.audit_entries.get(action="embeddings.imported").actor == cast.lead.user


def test_the_commands_import_and_list(cli):
    (cli.folder / "cases.csv").write_text("case_id,context\n1,One\n2,Two\n")
    np.savez(cli.folder / "theirs.npz", case_id=[2, 1], embeddings=np.eye(2, 5))
    cli.run("study", "create", "s", "--template", "ecg-encoders")
    cli.run("import", "cases", "s", cli.folder / "cases.csv")
    cli.run("embeddings", "import", "s", cli.folder / "theirs.npz", "--encoder", "theirs")
    assert "theirs,clean,file,done,5,2,0," in cli.run("embeddings", "list", "s").stdout
