"""What to tell someone who takes a table before the models have answered."""

from django.template.defaultfilters import pluralize

from annotations.studies.models import Study
from evaluations.runs.models import Response


def pending_warning(study: Study) -> str:
    """Blank unless a run that counts has responses still to come."""
    pending = Response.objects.counting(study).filter(status=Response.Status.PENDING).count()
    if not pending:
        return ""
    return (
        f"{pending:,} response{pluralize(pending, ' is,s are')} still pending, and left out of the scores. "
        "A table that is taken now is interim."
    )
