"""A study whose texts are graded in bulk, by people and by a judge."""

from annotations.reads.models import KeyPoint, ListedPoint
from annotations.studies.models import Role
from evaluations.grading.judge.judges import import_judge
from evaluations.grading.models import Grade, Verdict
from tests import factories
from tests.results.studies import answers, items, template

JUDGE = "the judge"
_VERDICTS = {"y": "covered", "n": "missed", "x": "contradicted"}


class Rated:
    """A point that starts with "!" is critical, and one with "-" negative."""

    def __init__(self, cases, points=("AF", "Fast"), patients=None, other_tasks="", **task):
        self.study = factories.study(template=template("{slug: report, kind: text}", **task) + other_tasks)
        self.field = self.study.tasks.get(slug="read").field_list[0]
        self.asked = items(self.study, [{"report": "Fast AF."}] * cases, patients=patients)
        self.points = {
            item: [
                KeyPoint(item=item, field=self.field, text=p.lstrip("!-"), critical=p[0] == "!", negative=p[0] == "-")
                for p in points
            ]
            for item in self.asked
        }
        KeyPoint.objects.bulk_create(point for own in self.points.values() for point in own)
        references = dict(self.field.task.items.values_list("pk", "references"))
        ListedPoint.objects.bulk_create(
            ListedPoint(reference_id=references[item.pk], key_point=point, position=n)
            for item, own in self.points.items()
            for n, point in enumerate(own)
        )

    def answer(self, model, refusing=()):
        said = ["refused" if n in refusing else {"report": f"{model} says {n}."} for n in range(len(self.asked))]
        return answers(model, self.asked, said)

    def grade(self, by, responses, marks=None, verdicts=None, **columns):
        """`verdicts` has for each response a letter per point. A column's value is a list, or one for all."""
        grader = self.study.members.filter(name=by).first() or factories.member(self.study, by, Role.GRADER)
        if by == JUDGE:
            import_judge(grader, None, None)
            columns["source"] = "judge"
        grades = Grade.objects.bulk_create(
            Grade(
                response=response,
                field=self.field,
                grader=grader,
                marks={} if marks is None else {"holistic": float(marks[n])},
                **{name: value[n] if isinstance(value, list) else value for name, value in columns.items()},
            )
            for n, response in enumerate(responses)
        )
        Verdict.objects.bulk_create(
            Verdict(grade=grade, key_point=point, value=_VERDICTS[verdicts[n][m] if verdicts else "y"])
            for n, grade in enumerate(grades)
            for m, point in enumerate(self.points[grade.response.item])
        )
