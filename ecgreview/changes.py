"""What follows a change to items. Steps reach this through `annotations.cases.changes`."""

from annotations.cases.changes import Change, ChangeReport, tasks_changed
from annotations.cases.models import Item
from annotations.reads import queue as reading
from annotations.studies.models import Study
from evaluations.grading import queue as grading
from evaluations.grading.grades import compare_again
from evaluations.grading.reader_reports import mark_favoured
from evaluations.grading.twins import share_grades
from evaluations.results.scoring.revisions import raise_revisions


def handle(report: ChangeReport) -> None:
    items, change = Item.objects.filter(report.items), report.change
    # Changes to a task take turns from here to their commit. So of a reply and a reference that arrive together, the
    # later one sees both, and no queue is left without the work that they make between them.
    raise_revisions(report.study, report.task_ids, change)
    if not report.task_ids:
        return
    if change & Change.LATER_REFERENCES:
        compare_again(items)
        if mark_favoured(report.study, items):
            change |= Change.RESPONSES
    if change & (Change.READS | Change.REFERENCES):
        reading.refresh(items)
    if change & (Change.REFERENCES | Change.RESPONSES | Change.GRADES):
        has_texts = grading.refresh(items)
        if has_texts and change & Change.RESPONSES:
            share_grades(report.study, items)


def rebuild(study: Study) -> None:
    """Work out the study's queues from its records, and have its results computed afresh."""
    tasks_changed(study)
