from django.db.models import Model

from annotations.accounts.models import User
from annotations.studies.models import AuditEntry, Study


def record(study: Study | None, actor: User | None, action: str, target: Model, **details: object) -> None:
    """Log a step, inside its transaction. No actor means the command line or a worker. Never pass clinical text."""
    AuditEntry.objects.create(
        study=study, actor=actor, action=action, target=f"{target._meta.model_name} {target.pk}", details=details
    )
