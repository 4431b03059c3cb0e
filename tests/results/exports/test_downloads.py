import codecs

from django.urls import reverse

from annotations.studies.membership import set_roles
from annotations.studies.models import Role
from evaluations.results.exports.tables import EXPORTS
from tests import factories
from tests.results.exports.exporting import exported, exported_rows
from tests.results.studies import answers


def address(study, table):
    return reverse("exports:download", args=[study.slug, table])


def test_the_page_offers_every_table(study, cast, client_of):
    page = client_of(cast.lead).get(reverse("exports:list", args=[study.slug])).text
    assert all(f'"{address(study, table)}?excel"' in page for table, export in EXPORTS.items() if export.applies(study))


def test_a_download_is_streamed_and_logged(study, cast, client_of):
    factories.case(study, "病例")
    response = client_of(cast.lead).get(address(study, "cases"), {"excel": ""})
    assert response["Content-Disposition"] == 'attachment; filename="small-cases.csv"'
    assert b"".join(response.streaming_content) == codecs.BOM_UTF8 + exported(study, "cases").encode()
    assert ("Lead", "table.exported", '{"table": "cases"}') in exported_rows(
        study, "audit", "actor", "action", "details"
    )


def test_a_lead_with_cases_to_read_is_warned_first(study, cast, client_of):
    factories.case(study)
    set_roles(cast.lead, [Role.LEAD, Role.READER], None)
    client = client_of(cast.lead)
    assert client.get(address(study, "scores")).streaming
    assert not client.get(address(study, "responses")).streaming
    assert not cast.lead.exposures.exists()
    assert client.post(address(study, "responses"), follow=True).streaming
    assert list(cast.lead.exposures.values_list("kind", flat=True)) == ["answers"]  # No model has been asked.

    answers("m", [study.cases.get().items.first()], ["refused"])
    assert client.get(address(study, "responses")).streaming
    assert sorted(cast.lead.exposures.values_list("kind", flat=True)) == ["answers", "models"]


def test_an_unknown_table_or_kind_of_interval_is_turned_away(study, cast, client_of):
    client = client_of(cast.lead)
    assert client.get(address(study, "secrets")).status_code == 404
    assert client.get(address(study, "scores"), {"intervals": "wide"}).status_code == 409
