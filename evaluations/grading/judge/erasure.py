from annotations.cases.models import Case
from evaluations.runs.models import Call


def erase(case: Case) -> None:
    """Delete the judges' calls about the case. It comes before the grades, since it waits for one being stored."""
    about = Call.objects.select_for_update(of=["self"]).filter(hearing__response__item__case=case).order_by("pk")
    Call.objects.filter(pk__in=list(about.values_list("pk", flat=True))).delete()
