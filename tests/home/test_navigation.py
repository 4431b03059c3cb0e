import re

import pytest
from django.urls import reverse

from evaluations.grading.judge.models import Judge
from tests import factories
from tests.results.reading import links
from tests.results.studies import answers, items


@pytest.fixture
def page(study, cast, client_of):
    lead = client_of(cast.lead)
    return lambda route: lead.get(reverse(route, args=[study.slug])).content.decode()


def nav(markup, label):
    return re.search(rf'<nav[^>]* aria-label="{label}">(.*?)</nav>', markup, re.DOTALL)[1]


def names(markup):
    return [name for _, name in links(markup)]


def subpages(markup):
    """Those in sight, and those under “More”."""
    shown, _, more = nav(markup, "Pages of this section").partition("<details>")
    return names(shown), names(more)


def test_a_lead_has_seven_entries_in_the_order_of_the_work(page, study):
    expected = [study.name, "Setup", "Cases", "Reading", "Runs", "Grading", "Results"]
    assert names(nav(page("home:overview"), "Study")) == expected


def test_results_has_six_entries(page):
    expected = ["Leaderboard", "Tasks", "Models", "Safety", "Agreement", "Report"]
    assert names(nav(page("results:dashboard"), "Results")) == expected


def test_other_roles_keep_only_their_own_links(study, cast, client_of):
    address = reverse("home:overview", args=[study.slug])
    assert names(nav(client_of(cast.grader).get(address).content.decode(), "Study")) == [study.name]
    assert "References" in names(nav(client_of(cast.senior).get(address).content.decode(), "Study"))


@pytest.mark.parametrize(
    ("route", "shown", "more"),
    [
        ("home:work", ["Work", "References"], ["Practice and repeats", "Drafting key points"]),
        ("runs:list", ["Models’ runs", "Unparsed replies"], ["Conditions", "Clinicians", "Encoders"]),
        ("grading_plan:page", ["By people"], ["Judge"]),
        ("results:tasks", ["Scores"], ["Key points"]),
        ("results:model", ["Each model"], ["Clinicians", "Conditions", "Subgroups", "Cost", "Preferences"]),
        ("raters:agreement", ["Between people"], ["Graders", "Judge"]),
    ],
)
def test_what_a_study_does_not_use_waits_under_more(page, route, shown, more):
    assert subpages(page(route)) == (shown, more)


def test_an_unused_page_is_in_sight_while_it_is_open(page):
    assert "Encoders" in subpages(page("embeddings:index"))[0]


def test_a_page_comes_into_sight_once_the_study_uses_it(page, study, cast):
    asked = items(study, [{"rhythm": "regular"}])
    for condition in ("clean", "no-image"):
        answers("alpha", asked, [{"rhythm": "regular"}], condition=condition)
    factories.group(study)
    Judge.objects.create(study=study, name="imported", member=cast.grader)
    study.ask_preference = True
    study.save()
    assert subpages(page("runs:list"))[1] == ["Encoders"]
    assert subpages(page("grading_plan:page"))[1] == []
    assert subpages(page("results:model"))[0] == ["Each model", "Conditions", "Preferences"]


def test_the_section_of_the_open_page_is_marked(page):
    assert re.findall(r'aria-current="\w+">(\w+)', page("editor:settings")) == ["Setup", "Settings"]
