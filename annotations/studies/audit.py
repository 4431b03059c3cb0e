from collections.abc import Iterable

from django.db.models import Model

from annotations.accounts.models import User
from annotations.studies.models import AuditEntry, Study

Step = tuple[User | None, str, Model]
"""An actor, an action and its target."""


def record(study: Study | None, actor: User | None, action: str, target: Model, **details: object) -> None:
    """Log a step, inside its transaction. No actor means the command line or a worker. Never pass clinical text."""
    AuditEntry.objects.create(study=study, actor=actor, action=action, target=_name(target), details=details)


def record_all(study: Study, steps: Iterable[Step]) -> None:
    """As `record`, in one statement."""
    AuditEntry.objects.bulk_create(
        AuditEntry(study=study, actor=actor, action=action, target=_name(target)) for actor, action, target in steps
    )


def _name(target: Model) -> str:
    return f"{target._meta.model_name} {target.pk}"
