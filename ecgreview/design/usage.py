"""What has been done with a task so far, which decides how it may still change."""

from functools import cached_property

from django.db.models import Q

from annotations.reads.models import Read, Reference
from annotations.studies.models import Task
from evaluations.grading.models import Grade, Sheet
from evaluations.runs.models import Run, RunTask


class Usage:
    def __init__(self, task: Task) -> None:
        self.task = task

    @cached_property
    def answered(self) -> bool:
        """Whether it has answers, if only a draft on a reader's or an author's screen."""
        begun = Q(pk__in=Read.objects.values("item")) | Q(accepted=False)
        return self.task.frozen_at is not None or self.task.items.filter(begun).exists()

    @cached_property
    def graded(self) -> bool:
        being_graded = Sheet.objects.filter(item__task=self.task, state=Sheet.State.OPEN)
        return Grade.objects.filter(field__task=self.task).exists() or being_graded.exists()

    @cached_property
    def asked(self) -> bool:
        return self.task.run_tasks.exists()

    @cached_property
    def unfinished_run(self) -> Run | None:
        """A run that is under way, or one that is paused and has not been replaced."""
        paused = Q(run__state=Run.State.PAUSED, pk__in=RunTask.objects.counting())
        asking = self.task.run_tasks.filter(Q(run__state=Run.State.RUNNING) | paused, run__imported=False).first()
        return asking.run if asking else None

    @cached_property
    def has_own_options(self) -> bool:
        return self.task.items.exclude(options=[]).exists()

    @cached_property
    def relies_on_shared_options(self) -> bool:
        return self.task.items.filter(options=[]).exists()

    def settled_on(self, slug: str) -> list[object]:
        """The current references' answers to a field."""
        references = Reference.objects.current().filter(item__task=self.task, item__case__exclusion="")
        return [values.get(slug) for values in references.values_list("values", flat=True)]
