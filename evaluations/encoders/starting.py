"""Starting a linear probe or a zero-shot test, always beside the random encoder's."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study, Task
from evaluations.encoders.embeddings.sets import ensure_random, require_own_name
from evaluations.encoders.embeddings.stored import find_set, inputs_of
from evaluations.encoders.inputs import Dataset, described_fields, descriptions_of, label_fields, load_dataset
from evaluations.encoders.models import RANDOM, EmbeddingSet, Probe
from evaluations.encoders.splits import require_sound_split, rule_of
from evaluations.runs.models import Model

PERCENTS = (1.0, 10.0, 100.0)
MOST_DRAWS = 20
_MOST_FRACTIONS = 10
_LARGEST_SEED = 10**9


@dataclass(frozen=True)
class Schedule:
    """Draw n takes the seed `seed + n - 1`. All of the training split is drawn only once."""

    percents: Sequence[float] = PERCENTS
    draws: int = 3
    seed: int = 1

    def check(self) -> None:
        if not 1 <= len(self.percents) <= _MOST_FRACTIONS or not all(0.01 <= each <= 100 for each in self.percents):
            raise Refusal(f"Give 1 to {_MOST_FRACTIONS} training fractions, as percentages from 0.01 to 100.")
        if not 1 <= self.draws <= MOST_DRAWS:
            raise Refusal(f"The number of draws is between 1 and {MOST_DRAWS}.")
        if not 0 <= self.seed <= _LARGEST_SEED:
            raise Refusal(f"A seed is between 0 and {_LARGEST_SEED:,}.")


def find_encoder(study: Study, name: str, condition: str, actor: User | None) -> EmbeddingSet:
    """The random encoder's embeddings need not be asked for beforehand."""
    return ensure_random(study, condition, actor) if name == RANDOM else find_set(study, name, condition)


@transaction.atomic
def start_probe(embeddings: EmbeddingSet, tasks: Sequence[Task], schedule: Schedule, actor: User | None) -> list[Probe]:
    """With no task named, all that have training references. The random encoder's probes follow in the list."""
    schedule.check()
    require_split(embeddings, Probe.Method.LINEAR)
    offered = [task for task in tasks or embeddings.study.tasks.all() if tasks or label_fields(task)]
    faults = {task: fault_in(load_dataset(task, label_fields(task))) for task in offered}
    chosen = [task for task, fault in faults.items() if not fault]
    if not chosen or (tasks and chosen != offered):
        raise Refusal(next(filter(None, faults.values()), "No task has a choice or labels field to learn."))
    percents = sorted({round(float(percent), 2) for percent in schedule.percents})
    return _queue(
        embeddings,
        chosen,
        actor,
        method=Probe.Method.LINEAR,
        percents=percents,
        draws=schedule.draws,
        seed=schedule.seed,
    )


@transaction.atomic
def start_zero_shot(embeddings: EmbeddingSet, tasks: Sequence[Task], actor: User | None) -> list[Probe]:
    """With no task named, all whose labels are described. The random encoder's probes follow in the list."""
    require_split(embeddings, Probe.Method.ZERO_SHOT)
    chosen = list(tasks) or [task for task in embeddings.study.tasks.all() if described_fields(embeddings, task)]
    if not chosen:
        raise Refusal(f"{embeddings} has no text embeddings of any labels. Describe them, or import their embeddings.")
    for task in chosen:
        if not label_fields(task):
            raise Refusal(_nothing_to_answer(task))
        # Read now only to refuse at once, unless a worker is still computing them.
        for field in () if embeddings.is_active else described_fields(embeddings, task) or label_fields(task):
            descriptions_of(embeddings, field)
    return _queue(embeddings, chosen, actor, method=Probe.Method.ZERO_SHOT)


def require_split(embeddings: EmbeddingSet, method: str) -> None:
    """Zero-shot can do without one: every case is then a test case."""
    if rule_of(embeddings.study):
        require_sound_split(embeddings.study)
    elif method == Probe.Method.LINEAR:
        raise Refusal(
            "A probe needs training, validation and test cases. "
            f"Split the cases first, on the Encoders page or with: ecgreview split {embeddings.study.slug}"
        )


def fault_in(dataset: Dataset) -> str:
    """Why no probe can be fitted for the task, or ""."""
    if not dataset.targets:
        return _nothing_to_answer(dataset.task)
    if not any(target.train.cases for target in dataset.targets):
        return f"No training case has a reference for “{dataset.task}”, so there is nothing to learn from."
    if any(target.train.cases and not target.validation.cases for target in dataset.targets):
        return f"No validation case has a reference for “{dataset.task}”, so no setting could be chosen."
    return "" if dataset.test_items else f"No test case has an item of “{dataset.task}”."


def model_for(embeddings: EmbeddingSet) -> Model:
    require_own_name(embeddings.study, embeddings.name)
    model, _ = Model.objects.get_or_create(name=embeddings.name, defaults={"kind": Model.Kind.ENCODER})
    # Exported responses may have been imported in another study under the encoder's name.
    if model.kind not in (Model.Kind.ENCODER, Model.Kind.IMPORTED):
        raise Refusal(f"'{model}' is already the name of another model. Give the embeddings a name of their own.")
    return model


def _nothing_to_answer(task: Task) -> str:
    return f"“{task}” has no choice or labels field with options of its own, so an encoder cannot answer it."


def _queue(embeddings: EmbeddingSet, tasks: list[Task], actor: User | None, **settings: object) -> list[Probe]:
    study = embeddings.study
    if embeddings.state == EmbeddingSet.State.FAILED:
        raise Refusal(f"The embeddings of {embeddings} are incomplete. {embeddings.error}")
    model_for(embeddings)
    ensure_random(study, embeddings.condition, actor)
    alike = study.embedding_sets.filter(condition=embeddings.condition).exclude(pk=embeddings.pk)
    baselines = [other for other in alike if other.is_random and inputs_of(other)]
    probes = []
    for each in (embeddings, *baselines):
        waiting = each.probes.filter(state=Probe.State.QUEUED, **settings).prefetch_related("tasks")
        if not (probe := next((twin for twin in waiting if set(twin.tasks.all()) == set(tasks)), None)):
            probe = each.probes.create(state=Probe.State.QUEUED, started_by=actor, **settings)
            probe.tasks.set(tasks)
            audit.record(study, actor, "probe.started", probe, encoder=str(each), **settings)
        probes.append(probe)
    return probes
