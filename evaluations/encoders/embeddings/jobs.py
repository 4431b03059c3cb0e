from celery import shared_task
from django.db import connection

from annotations.work import workers
from evaluations.encoders.embeddings.computing import waiting, work_on


@shared_task  # type: ignore[untyped-decorator]
def compute_embeddings(set_id: int) -> None:
    try:
        work_on(set_id)
    finally:
        connection.close()


def sweep() -> None:
    """Wake the sets that nobody is working on."""
    for set_id in waiting().unheld().values_list("pk", flat=True):
        workers.wake(compute_embeddings, set_id)
