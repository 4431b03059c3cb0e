from evaluations.grading.models import judging
from evaluations.grading.models.grades import Grade, Sheet, Verdict
from evaluations.grading.models.plan import Challenge, Quota, ReaderRun

__all__ = ["Challenge", "Grade", "Quota", "ReaderRun", "Sheet", "Verdict", "judging"]
