"""Writing the audit log, and the words for its actions."""

from collections.abc import Iterable

from django.db.models import Model

from annotations.accounts.models import User
from annotations.studies.models import AuditEntry, Study
from annotations.work import sql

Step = tuple[User | None, str, Model]
"""An actor, an action and its target."""
# What each action is called on the page, under the topics that the log can be filtered by.
TOPICS = {
    "Unblinding": {
        "member.exposed": "Was unblinded",
    },
    "Exports": {
        "figure.exported": "Downloaded a figure",
        "images.exported": "Exported the pictures of cases",
        "import.exported": "Downloaded an import’s report",
        "log.exported": "Exported the audit log",
        "report.exported": "Downloaded the report",
        "table.exported": "Exported a table",
    },
    "Design and members": {
        "invitation.accepted": "Accepted an invitation",
        "invitation.created": "Made an invitation",
        "invitation.revoked": "Withdrew an invitation",
        "member.removed": "Removed a member",
        "member.roles_set": "Set a member’s roles",
        "share.cases_cleared": "Took a reader’s own cases away",
        "share.cases_given": "Gave cases to a reader",
        "share.tasks_set": "Chose a reader’s tasks",
        "snapshot.frozen": "Froze a snapshot of the results",
        "study.changed": "Changed the settings",
        "study.created": "Created the study",
        "study.marked_simulated": "Marked the study as simulated",
        "task.added": "Added a task",
        "task.changed": "Changed a task",
        "task.removed": "Removed a task",
    },
    "Cases and imports": {
        "case.edited": "Edited a case’s text",
        "case.erased": "Erased a case",
        "case.flagged": "Flagged a case",
        "case.masked": "Masked a picture",
        "case.renamed": "Changed a case’s id",
        "cases.added_to_task": "Added cases to a task",
        "cases.excluded": "Excluded cases",
        "cases.included": "Included cases again",
        "cases.split": "Split the cases for training and testing",
        "cases.tagged": "Tagged cases",
        "cases.unsplit": "Removed the split",
        "cases.untagged": "Removed a tag from cases",
        "flag.resolved": "Resolved a flag",
        "import.discarded": "Discarded an import",
        "import.failed": "An import failed",
        "import.finished": "An import finished",
        "import.opened": "Began an upload",
        "import.resumed": "Resumed an import",
        "import.started": "Started an import",
        "manuscript.attached": "Attached files to a case being written",
        "manuscript.detached": "Removed a file from a case being written",
        "manuscript.started": "Began writing a case",
        "manuscript.submitted": "Submitted a written case",
        "picture.calibrated": "Calibrated pictures",
    },
    "Reads and references": {
        "adjudication.returned": "Returned a case instead of settling it",
        "adjudication.skipped": "Skipped an adjudication",
        "assignment.released": "Freed a reader’s slot",
        "assignment.reopened": "Reopened a read",
        "assignment.returned": "Returned a case to a reader",
        "assignment.skipped": "Skipped a case",
        "item.adjudicated": "Adjudicated an item",
        "item.reviewed": "Reviewed an item",
        "item.settled": "An item’s reads became its reference",
        "read.submitted": "Submitted a read",
        "read.withdrawn": "Withdrew a read",
        "reference.amended": "Amended a reference",
        "reference.challenged": "Challenged a reference",
        "reference.upheld": "Upheld a reference",
    },
    "Models and runs": {
        "condition.removed": "Removed a condition",
        "condition.saved": "Saved a condition",
        "embeddings.described": "Described labels for zero-shot",
        "embeddings.imported": "Imported embeddings",
        "embeddings.queued": "Started computing embeddings",
        "embeddings.removed": "Removed embeddings",
        "model.added": "Added a model",
        "model.allowed": "Allowed a model to be sent cases",
        "model.changed": "Changed a model",
        "model.withdrawn": "Stopped allowing a model",
        "paste.corrected": "Corrected a pasted reply",
        "paste.skipped": "Skipped pasting a reply",
        "paste.submitted": "Pasted a reply",
        "probe.cancelled": "Cancelled a probe",
        "probe.finished": "A probe finished",
        "probe.started": "Started a probe",
        "reply.resolved": "Resolved an unparsed reply",
        "resolution.skipped": "Skipped an unparsed reply",
        "resolution.undone": "Undid the resolution of a reply",
        "responses.reparsed": "Parsed replies again",
        "run.cancelled": "Cancelled a run",
        "run.capped": "Changed a run’s spending cap",
        "run.extended": "Extended a run",
        "run.finished": "A run finished",
        "run.imported": "Imported responses",
        "run.paused": "Paused a run",
        "run.picked": "Picked the run that counts",
        "run.resumed": "Resumed a run",
        "run.retried": "Retried failed calls",
        "run.started": "Started a run",
        "run.tried": "Tried a model on a case",
    },
    "Grading": {
        "grades.settled": "Settled grades",
        "grades.shared": "Identical responses shared a grade",
        "grades.submitted": "Submitted grades",
        "grades.withdrawn": "Withdrew grades",
        "grading.chosen": "Chose what is graded",
        "judge.picked": "Picked the judge that counts",
        "judging.started": "Started the judge",
        "judging.tried": "Tried the judge",
        "report.favoured": "A report was set apart, since its author wrote the reference",
        "reports.entered": "Entered a reader’s reports for grading",
        "sheet.marked": "Gave marks before seeing the key points",
        "sheet.released": "Freed a grader’s slot",
        "sheet.skipped": "Skipped grading an item",
    },
    "Sign-ins": {
        "account.sign_in_failed": "A sign-in failed",
        "account.signed_in": "Signed in",
    },
    "Accounts": {
        "account.connected": "Connected single sign-on",
        "account.created": "Created an account",
        "account.deactivated": "Deactivated an account",
        "account.disconnected": "Disconnected single sign-on",
        "account.reactivated": "Reactivated an account",
        "account.renamed": "Changed their name",
        "administrator.added": "Made someone an administrator",
        "administrator.removed": "Removed an administrator",
        "member.access_reset": "An administrator reset a member’s sign-in",
        "member.deactivated": "Deactivated a member’s account",
        "member.reactivated": "Reactivated a member’s account",
        "password.changed": "Changed a password",
        "password.removed": "Single sign-on replaced a password",
        "recovery_codes.replaced": "Replaced their recovery codes",
        "reset_link.made": "Made a reset link",
        "reset_link.mailed": "A reset link was asked for by mail",
        "reset_link.used": "Used a reset link",
        "second_factor.added": "Set up a second factor",
        "second_factor.cleared": "Cleared a second factor",
        "second_factor.removed": "Turned off their second factor",
        "token.created": "Made an API token",
        "token.revoked": "Revoked an API token",
    },
    "Backups": {
        "backup.made": "Made a backup",
        "backup.restored": "Restored a backup",
        "files.restored": "Put files back from a backup",
    },
}
WORDS = {action: words for actions in TOPICS.values() for action, words in actions.items()}


def record(study: Study | None, actor: User | None, action: str, target: Model, **details: object) -> None:
    """Log a step, inside its transaction. No actor means the command line or a worker. Never pass clinical text."""
    AuditEntry.objects.create(study=study, actor=actor, action=action, target=_name(target), details=details)


def record_all(study: Study, steps: Iterable[Step]) -> None:
    """As `record`, in one statement."""
    rows = [(study.pk, actor and actor.pk, action, _name(target), "{}", sql.now()) for actor, action, target in steps]
    sql.insert(AuditEntry, ["study_id", "actor_id", "action", "target", "details", "at"], rows)


def _name(target: Model) -> str:
    return f"{target._meta.model_name} {target.pk}"
