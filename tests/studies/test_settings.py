import pytest
from django.urls import reverse

from annotations.studies.design import settings_of
from annotations.studies.models import Field, Study
from tests import factories
from tests.studies.editing import as_posted

pytestmark = pytest.mark.postgres


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


def save(lead, posted):
    return lead.post(reverse("editor:settings", args=["small"]), posted)


def opened(lead):
    return as_posted(lead.get(reverse("editor:settings", args=["small"])).context["form"])


def test_settings_that_are_not_posted_stay(lead):
    Study.objects.update(instructions="Look.", shown_metadata=["sex", "age"], temperature=0.7, workflow="review")
    before = settings_of(Study.objects.get())
    save(lead, {"name": "Pilot", "reads_per_case": 3, "recall_weight": 0.4, "min_support": 10})
    changed = {"name": "Pilot", "reads_per_case": 3, "recall_weight": 0.4}
    assert settings_of(Study.objects.get()) == before.model_copy(update=changed)
    assert Study.objects.get().audit_entries.get(action="study.changed").details["values"] == changed


def test_the_whole_form_can_clear_the_metadata_and_the_temperature(lead):
    Study.objects.update(shown_metadata=["age"])
    save(lead, opened(lead) | {"shown_metadata": [], "temperature": ""})
    assert Study.objects.values_list("shown_metadata", "temperature").get() == ([], None)


@pytest.mark.parametrize(
    "typed", [{"name": ""}, {"reads_per_case": ""}, {"multi_read_share": 20}, {"workflow": "x"}, {"min_support": 2**40}]
)
def test_a_faulty_setting_is_marked(lead, typed):
    assert list(save(lead, typed).context["form"].errors) == list(typed)


def test_each_version_of_the_instructions_can_be_looked_up(lead, cast, client_of):
    for text in ("Use **calipers**.\r\nAlways.", "Use **calipers**.\nAlways.\n", "Trust your eye."):
        save(lead, {"instructions": text})
    reader = client_of(cast.reader)
    pages = [reader.get(reverse("editor:instructions", args=["small", version])) for version in (1, 2, 3, 4)]
    assert "no text" in pages[0].text
    assert "<strong>calipers</strong>" in pages[1].text
    assert "Trust your eye." in pages[2].text
    assert pages[3].status_code == 404


def test_two_leads_do_not_undo_each_other(lead):
    posted = opened(lead)
    save(lead, posted | {"name": "First"})
    page = save(lead, posted | {"instructions": "A long text."})
    assert "Someone else changed" in page.text
    assert "A long text." in page.text
    assert Study.objects.values_list("name", "instructions").get() == ("First", "")


@pytest.mark.parametrize("typed", [{"workflow": "single"}, {"multi_read_share": 0}, {"reads_per_case": 1}])
def test_reads_that_now_suffice_become_the_reference(study, lead, cast, typed):
    case = factories.case(study)
    factories.read(cast.reader, case)
    save(lead, typed)
    assert factories.item(case, "read").references.get().source == "single"


def test_the_qtc_formula_is_fixed_by_the_first_qtc_that_is_read(study, lead, cast):
    Field.objects.filter(slug="heart_rate").update(measure="qtc", unit="ms")
    save(lead, {"qtc_formula": "fridericia"})
    factories.read(cast.reader, factories.case(study))
    assert "by Fridericia’s formula" in save(lead, {"qtc_formula": "bazett"}).text
    assert Study.objects.get().qtc_formula == "fridericia"
