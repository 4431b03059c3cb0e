import hashlib
import re

import pytest
from django.urls import reverse

from annotations.cases import storage
from annotations.cases.attachments import attach, mask_picture
from annotations.cases.curation import exclude
from annotations.ecg.pictures import Box
from annotations.errors import Refusal
from annotations.reads.models import Flag, Reference
from annotations.studies.templates import built_in_names
from ecgreview.erasure import erase_case
from ecgreview.sharing.exporting import prepare_export
from evaluations.runs.library import add_passages
from tests import factories
from tests.sharing.scenes import exported, members_of, photo, rich_study

pytestmark = pytest.mark.django_db


def test_nothing_private_is_in_the_zip(settings):
    study = rich_study()
    senior = factories.member(study, "Ada Quill", "senior")
    Reference.objects.update(author=senior, reason="Asked a colleague")
    exclude(study, [factories.case(study, "was-excluded", rate=50).pk], "Noise", None)
    erase_case(factories.case(study, "was-erased", rate=55), None)
    factories.case(study, "unaccepted").items.update(accepted=False)

    members = members_of(exported(study))

    whole = b"".join([*members.values(), *map(str.encode, members)])
    private = ["Quill", "colleague", "was-excluded", "was-erased", "unaccepted", "hospital-", photo().sha256]
    private += [settings.SECRET_KEY, *(case.patient[3:] for case in study.cases.exclude(patient=""))]
    assert [text for text in private if text.encode() in whole] == []
    assert sum(name.startswith("files/") for name in members) == 3


def test_the_card_has_counts_and_checksums():
    members = members_of(exported(rich_study()))
    card = members["CARD.md"].decode()
    for row in ("| Cases | 9 |", "| Patients | 5 |", "| Items | 18 |", "| Key points | 18 |", "simulated"):
        assert row in card
    assert f"| cases.jsonl | {hashlib.sha256(members['cases.jsonl']).hexdigest()} |" in card


def test_an_original_that_another_case_still_has_is_never_exported(study):
    for key in ("one", "two"):
        attach(case := factories.case(study, key), [photo()])
    mask_picture(case.attachment_links.get(), [Box(0, 0, 1, 0.5)], None)
    with pytest.raises(Refusal, match="“one” has the original"):
        exported(study, despite_findings=True)


def test_a_file_missing_from_the_store_stops_the_export(study):
    storage.delete(factories.case(study, rate=72).attachments()[0].sha256)
    with pytest.raises(Refusal, match="missing from the store"):
        exported(study)


def test_every_kind_of_text_is_screened():
    study = factories.study(instructions="Ask Dr Okafor.")
    add_passages(study, "letter.txt", [("", "MRN 4471902")], None)
    case = factories.case(study, "Smith_John", context="Seen on 2021-03-04.", metadata={"mrn": "A77120"})
    case.items.filter(task__slug="read").update(turns=["Mail a@b.org?"])
    factories.reference(factories.item(case, "report"), "Tell Mrs Lindqvist", report="Normal.")
    Flag.objects.create(case=case, member=factories.member(study, "Reader", "reader"), kind="identifiers")

    assert [suspect.where for suspect in prepare_export(study, with_cases=True).suspects] == [
        *("Flag", "Instructions", "Library, letter.txt", "Case id", "Context", "Metadata: Mrn"),
        *("Question of read", "Reference of report"),
    ]


@pytest.mark.parametrize("template", built_in_names())
def test_a_built_in_design_passes_screening(template):
    assert prepare_export(factories.study(template=template), with_cases=False).suspects == []


def test_the_commands_stop_at_findings_until_told_to_go_on(cli, tmp_path):
    factories.case(factories.study(), context="Mr Okafor fainted.")
    path = tmp_path / "study.zip"

    assert "Case case-1, Context: “Okafor”" in cli.run("study", "export", "small", "-o", path, status=1).stderr
    assert not path.exists()
    cli.run("study", "export", "small", "-o", path, "--despite-findings")
    cli.run("study", "create", "copy", "--from", path)

    assert cli.table("copy", "cases") == cli.table("small", "cases")
    for study in ("small", "copy"):
        assert hashlib.sha256(path.read_bytes()).hexdigest() in str(cli.table(study, "audit"))


def test_going_on_in_the_browser_covers_only_the_findings_that_were_shown(study, cast, client_of):
    factories.case(study, context="Mr Okafor fainted.")
    client, download = client_of(cast.lead), reverse("sharing:download", args=[study.slug])
    page = client.get(reverse("sharing:check", args=[study.slug]), {"cases": "yes"}).text
    confirmed = {"cases": "yes", "despite": re.search(r'name="despite" value="(\w+)"', page)[1]}

    assert "Okafor" in page
    assert client.get(download, {"cases": "yes"}).status_code == 302
    assert b"Okafor" in members_of(client.get(download, confirmed).getvalue())["cases.jsonl"]
    factories.case(study, "later", context="Mrs Lindqvist too.")
    assert client.get(download, confirmed).status_code == 302
    assert study.audit_entries.get(action="study.exported").details["findings"] == 1


@pytest.mark.parametrize("route", ["sharing:check", "sharing:download"])
def test_a_lead_who_also_reads_is_warned_only_if_cases_are_shared(study, client_of, route):
    factories.case(study)
    client = client_of(lead := factories.member(study, "Lead", "lead", "reader"))
    url = reverse(route, args=[study.slug])

    assert b"ends your blindness" not in client.get(url).getvalue()
    assert "ends your blindness" in client.get(f"{url}?cases=yes").text
    assert not lead.exposures.exists()
    assert client.post(f"{url}?cases=yes", follow=True).status_code == 200
    assert lead.exposures.count() == 1
