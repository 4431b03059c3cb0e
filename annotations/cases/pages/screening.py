from base64 import b64encode
from itertools import islice

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.cases.passages import Place
from annotations.cases.screening import IdentifierKind
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.tables.writer import csv_chunks
from ecgreview.erasure import remove_traces
from ecgreview.redaction import Scan, ScanFilter, case_ids_in, replace_identifiers

PER_PAGE = 50
LOOKING_SECONDS = 5
REPLACING_SECONDS = 15


class ScopeForm(forms.Form):
    place = forms.ChoiceField(label="Where", required=False, choices=[("", "Everywhere"), *Place.choices])
    kind = forms.ChoiceField(
        required=False, choices=[("", "Every kind"), *((k.value, k.title()) for k in IdentifierKind)]
    )
    after = forms.IntegerField(required=False, min_value=0, max_value=2**63 - 1)

    def scan(self, request: StudyRequest, seconds: float) -> Scan:
        if not self.is_valid():
            raise Refusal("This address has a filter that does not exist. Open the screening page again.")
        chosen = self.cleaned_data
        return Scan(
            request.study.cases.all(), ScanFilter(chosen["place"], chosen["kind"]), chosen["after"] or 0, seconds
        )


@member_required(Role.LEAD)
def screening(request: StudyRequest) -> HttpResponse:
    form = ScopeForm(request.GET)
    scan = form.scan(request, LOOKING_SECONDS)
    flagged = list(islice(scan, PER_PAGE))
    return render(request, "cases/screening.html", {"form": form, "flagged": flagged, **_extent(scan)})


@member_required(Role.LEAD)
@require_POST
def replace(request: StudyRequest) -> HttpResponse:
    """Replace the ticked findings, or all that the filters in the URL find."""
    study, tokens = request.study, set(request.POST.getlist("finding"))
    if "all" in request.POST:
        scan = ScopeForm(request.GET).scan(request, REPLACING_SECONDS)
    elif tokens:
        scan = Scan(study.cases.filter(pk__in=case_ids_in(tokens)), ScanFilter(tokens=tokens), 0, float("inf"))
    else:
        raise Refusal("Tick what should be replaced first.")
    replaced = replace_identifiers(scan, request.user)
    remove_traces()
    findings, cases = replaced.findings, replaced.cases
    messages.success(
        request, f"{findings:,} identifier{pluralize(findings)} replaced in {cases:,} case{pluralize(cases)}."
    )
    if "all" not in request.POST and findings < len(tokens):
        messages.warning(request, "Some of the text had changed since the page was opened. Check it again.")
    if scan.finished and not replaced.keys:
        return redirect(f"{reverse('cases:screening', args=[study.slug])}?{request.GET.urlencode()}")
    # The list goes into this one reply and is stored nowhere, so the page carries its own download.
    rows = ({"old_case_id": old, "case_id": new} for old, new in replaced.keys.items())
    table = b64encode(b"".join(csv_chunks(["old_case_id", "case_id"], rows, excel=True))).decode()
    return render(request, "cases/replaced.html", {"keys": replaced.keys.items(), "table": table, **_extent(scan)})


def _extent(scan: Scan) -> dict[str, int]:
    return {"after": scan.after, "total": scan.cases.count(), "left": scan.cases.filter(pk__gt=scan.after).count()}
