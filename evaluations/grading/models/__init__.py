from evaluations.grading.models import judging
from evaluations.grading.models.grades import Grade, Sheet, Verdict

__all__ = ["Grade", "Sheet", "Verdict", "judging"]
