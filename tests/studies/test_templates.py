import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotations.errors import Refusal
from annotations.studies.models import Study
from annotations.studies.templates import built_in_names, load_template, parse_template
from annotations.studies.templatetags.markup import markdown
from tests import factories

CRITERION = "{slug: c, name: C, maximum: 5}"


def with_fields(fields, task=""):
    return f"name: S\ntasks:\n  - {{slug: t, prompt: P, {task} fields: [{fields}]}}\n".encode()


@pytest.mark.parametrize("name", built_in_names())
def test_each_built_in_template_makes_a_study(db, name):
    assert factories.study("s", name).tasks.exists()


@pytest.mark.parametrize(
    ("fields", "metric"),
    [
        ("{slug: a, kind: number}", "within_tolerance"),
        ("{slug: a, kind: number}, {slug: b, kind: labels, options: [x]}", "f1"),
        ("{slug: a, kind: choice, options: [x, y]}, {slug: b, kind: labels, options: [x]}", "accuracy"),
        ("{slug: a, kind: choice, options: [x, y]}, {slug: b, kind: text}", "composite"),
    ],
)
def test_the_primary_metric_follows_from_the_fields(fields, metric):
    assert parse_template(with_fields(fields), "t.yaml").tasks[0].metric == metric


def test_options_stay_the_text_they_were_written_as():
    template = parse_template(with_fields("{slug: a, kind: choice, options: [yes, no, 007, 1.50, 2:1]}"), "t.yaml")
    assert [option.value for option in template.tasks[0].fields[0].options] == ["yes", "no", "007", "1.50", "2:1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name: [unclosed\n", "line 2, is not valid YAML"),
        (b"just words", "not a study template"),
        (b"name: \xe9\xff", "not a text file in UTF-8"),
        (b"tasks: []", "name: Field required"),
        (b"name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (with_fields("{slug: a, kind: essay}"), "tasks > no. 1 > fields > no. 1 > kind"),
        (with_fields("{slug: a, kind: number, tolerence: 5}"), "tolerence: unknown setting"),
        (with_fields("{slug: a, kind: choice, options: [AF, af]}"), "the option 'af' is listed twice"),
        (with_fields("{slug: model, kind: text}"), "name of a table column"),
        (with_fields("{slug: a, kind: text}", "primary_metric: f1,"), "primary_metric must be one of composite"),
        (with_fields("{slug: a, kind: text}", f"rubric: {{metric: score, criteria: [{CRITERION}]}},"), "its own use"),
        (with_fields("{slug: a, kind: text}", "rubric: nice,"), "the built-in rubrics are holistic"),
    ],
)
def test_a_faulty_template_is_refused_with_the_place_and_the_cause(content, cause):
    with pytest.raises(Refusal, match=cause):
        parse_template(content, "t.yaml")


def test_an_unknown_template_name_lists_the_known_ones():
    with pytest.raises(Refusal, match="ecg-report"):
        load_template("ecg-reprot")


def test_a_lead_creates_a_study_from_their_own_template(client_of, cast):
    upload = SimpleUploadedFile("own.yaml", with_fields("{slug: a, kind: text}"))
    form = {"name": "Chest pain clinic", "template": "ecg-report", "own_template": upload}
    client_of(cast.lead).post(reverse("studies:create"), form)
    study = Study.objects.get(slug="chest-pain-clinic")
    assert [task.slug for task in study.tasks.all()] == ["t"]
    assert study.members.get().user == cast.lead.user


def test_markdown_keeps_its_formatting_and_nothing_that_acts():
    html = markdown("**AF** <script>x()</script> <img src=x onerror=y> ![](http://a.example/b) [c](javascript:d)")
    assert "<strong>AF</strong>" in html
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script", "<img", "<a"))
