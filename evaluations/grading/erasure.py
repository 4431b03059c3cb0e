from annotations.cases.models import Case
from evaluations.grading.models import Grade, Sheet


def erase(case: Case) -> None:
    """Delete the case's grades, verdicts and graders' drafts."""
    Grade.objects.filter(response__item__case=case).delete()
    Sheet.objects.filter(item__case=case).delete()
