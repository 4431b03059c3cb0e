from annotations.studies.design import find_tasks
from evaluations.runs.calls import claim_call, make_call
from evaluations.runs.starting import start_run


def work(run):
    """Make the run's due calls in this thread."""
    while call := claim_call(run.model_id, run.calls.due()):
        make_call(call)
    run.refresh_from_db()
    return run


def started(study, model, *tasks, **options):
    return start_run(study, model, find_tasks(study, tasks), None, **options)


def statuses(run):
    return sorted(run.responses.values_list("status", flat=True))
