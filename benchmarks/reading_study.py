"""Fills a scratch home with a large, half-read study: `python -m benchmarks.reading_study CASES`."""

import sys

from ecgreview.installation import prepare

EMAIL, PASSWORD = "reader@example.org", "correct horse battery"
AWAITING = 20
"""Cases that the other reader has read, and that therefore come first."""

_HEARTS = 61
_ANSWERS = {
    "read": {
        "heart_rate": 70.0,
        "rhythm": "regular",
        "axis": "normal",
        "qrs": "narrow",
        "st_t": "normal",
        "qtc": "normal",
    },
    "diagnoses": {"diagnoses": ["NORM"]},
    "report": {"report": "Normal ECG."},
}


def fill(size: int) -> None:
    """A quarter of the cases have been read by both readers, and a quarter by the one who is measured."""
    from django.db import transaction

    from annotations.accounts.registration import create_account
    from annotations.cases.intake import store
    from annotations.cases.models import Attachment, Case, CaseAttachment, Item
    from annotations.ecg.synthetic import Traits, generate
    from annotations.reads.models.reading import Assignment, Read, Vacancy
    from annotations.reads.models.references import Reference
    from annotations.studies.design import create_study
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role
    from annotations.studies.templates import load_template

    study = create_study("bench", load_template("ecg-report"), None)
    reader, other = (
        add_member(study, create_account(name, email, PASSWORD), [Role.READER], None)
        for name, email in (("Reader", EMAIL), ("Other", "other@example.org"))
    )
    signals = [store(generate(Traits(rate_bpm=50 + seed), seed)) for seed in range(_HEARTS)]
    with transaction.atomic():
        Attachment.objects.bulk_create(signals)
        cases = Case.objects.bulk_create(Case(study=study, key=str(n), metadata={"age": 60}) for n in range(size))
        by_lot = sorted(cases, key=lambda case: case.lot)
        CaseAttachment.objects.bulk_create(
            CaseAttachment(case=case, attachment=signals[n % _HEARTS], position=0) for n, case in enumerate(by_lot)
        )
        tasks = list(study.tasks.all())
        items = {case: [Item(case=case, task=task) for task in tasks] for case in cases}
        Item.objects.bulk_create(item for own in items.values() for item in own)

        both, ahead, behind = cases[: size // 4], cases[size // 4 : size // 2], cases[-AWAITING:]
        for member, read, slot in ((other, both, 2), (reader, both + ahead, 1), (other, behind, 1)):
            done = Assignment.objects.bulk_create(Assignment(member=member, case=c, state="submitted") for c in read)
            Read.objects.bulk_create(
                Read(
                    item=item,
                    reader=member,
                    assignment=each,
                    slot=slot,
                    state="submitted",
                    values=_ANSWERS[item.task.slug],
                )
                for each in done
                for item in items[each.case]
            )
        Reference.objects.bulk_create(
            Reference(item=item, version=1, source="consensus", values=_ANSWERS[item.task.slug])
            for case in both
            for item in items[case][:2]
        )
        Vacancy.objects.bulk_create(
            Vacancy(case=case, study=study, lot=case.lot, last_reader=member)
            for member, read in ((reader, ahead), (other, behind))
            for case in read
        )


if __name__ == "__main__":
    prepare()
    fill(int(sys.argv[1]))
