from annotations.cases.models import Case
from evaluations.grading.models import Challenge, Grade, Sheet


def erase(case: Case) -> None:
    """Delete the case's grades, verdicts, challenges and graders' drafts."""
    Grade.objects.filter(response__item__case=case).delete()
    Sheet.objects.filter(item__case=case).delete()
    Challenge.objects.filter(reference__item__case=case).delete()
