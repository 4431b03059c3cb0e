"""Fills a scratch home with a large, half-read study: `python -m benchmarks.reading_study CASES`."""

import sys

from ecgreview.installation import prepare

EMAIL, PASSWORD = "reader@example.org", "correct horse battery"
AWAITING = 20
"""Cases that the other reader has read, and that therefore come first."""

_HEARTS = 61


def fill(size: int) -> None:
    """A quarter of the cases have been read by both readers, and a quarter by the one who is measured."""
    from django.db import transaction

    from annotations.accounts.users import create_account
    from annotations.studies.design import create_study
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role
    from annotations.studies.templates import load_template
    from benchmarks import filling

    study = create_study("bench", load_template("ecg-report"), None)
    reader, other = (
        add_member(study, create_account(name, email, PASSWORD), [Role.READER], None)
        for name, email in (("Reader", EMAIL), ("Other", "other@example.org"))
    )
    with transaction.atomic():
        items = filling.add_cases(study, size, list(study.tasks.all()))
        cases = list(items)
        filling.add_signals(sorted(cases, key=lambda case: case.random_order), _HEARTS)
        both, ahead, behind = cases[: size // 4], cases[size // 4 : size // 2], cases[-AWAITING:]
        for member, read, slot in ((other, both, 2), (reader, both + ahead, 1), (other, behind, 1)):
            filling.add_reads(member, read, items, slot)
        filling.add_consensus([item for case in both for item in items[case][:2]])


if __name__ == "__main__":
    prepare()
    fill(int(sys.argv[1]))
