from evaluations.grading.models import judging
from evaluations.grading.models.grades import Grade, Sheet, Verdict
from evaluations.grading.models.plan import Challenge, Quota, ReaderRun
from evaluations.grading.models.queue import GradingEntry

__all__ = ["Challenge", "Grade", "GradingEntry", "Quota", "ReaderRun", "Sheet", "Verdict", "judging"]
