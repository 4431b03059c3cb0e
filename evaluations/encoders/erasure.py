from annotations.cases.models import Case
from evaluations.encoders.models import Probe


def erase(case: Case) -> None:
    """Embeddings go with their case. A failed probe's message may still name it."""
    named = Probe.objects.filter(embeddings__study=case.study_id, error__contains=case.key)
    named.update(
        error="The message named a case that has since been erased or renamed. Start it again to see the cause."
    )
