from annotations.studies.design import find_tasks
from evaluations.runs.calls import prepare, send
from evaluations.runs.limits import claim_calls
from evaluations.runs.outcomes import store
from evaluations.runs.starting import start_run


def claim(run):
    """The run's next call, if the limits allow one."""
    run.refresh_from_db()
    return next(iter(claim_calls(run.model_id, [run], 1)), None)


def make(call):
    store([send(attempt) for attempt in prepare([call])])


def work(run):
    """Make the run's due calls in this thread."""
    while call := claim(run):
        make(call)
    run.refresh_from_db()
    return run


def started(study, model, *tasks, **options):
    return start_run(study, model, find_tasks(study, tasks), None, **options)


def statuses(run):
    return sorted(run.responses.values_list("status", flat=True))
