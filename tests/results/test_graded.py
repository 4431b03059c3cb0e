import pytest

from annotations.reads.answers import Point
from annotations.studies.models import Role
from evaluations.grading.models import Grade
from tests import factories
from tests.results.studies import answers, items, one, scores, table, template

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("error::RuntimeWarning")]
REPORT = "{slug: report, kind: text}"
TEXT = {"report": "Atrial fibrillation."}


class Graded:
    def __init__(self, cases=1, points=("AF", "Fast"), settings=None, **task):
        self.study = factories.study(template=template(REPORT, **task), **settings or {})
        self.asked = items(self.study, [None] * cases)
        for item in self.asked:
            factories.reference(item, *points, report="Fast AF.")

    def grade(self, response, verdicts, by="Ann", source="human", blind=True, **marks):
        """`verdicts` has a letter per key point: y for covered, n for missed and x for contradicted."""
        grader = self.study.members.filter(name=by).first() or factories.member(self.study, by, Role.GRADER)
        words = [{"y": "covered", "n": "missed", "x": "contradicted"}[letter] for letter in verdicts]
        Grade.objects.filter(pk=factories.grade(response, grader, *words, **marks).pk).update(
            source=source, blind=blind
        )

    def values(self, *metrics, **key):
        find = scores(self.study)
        return [find(metric, **key)["value"] for metric in metrics]


def test_graders_then_repeats_then_items_are_averaged():
    world = Graded(2, settings={"recall_weight": 0.25})
    first, other = answers("m", world.asked, [TEXT, TEXT])
    [again] = answers("m", world.asked[:1], [TEXT], repeat=2)
    world.grade(first, "yy", holistic=90)
    world.grade(first, "yx", by="Bo", holistic=70, harm=True)
    world.grade(again, "nn", holistic=20)
    world.grade(other, "yy", holistic=100)
    recall, holistic = (75 / 2 + 100) / 2, (100 / 2 + 100) / 2
    assert world.values("key_point_recall", "holistic", "gap", "score", "harm_rate") == pytest.approx(
        [recall, holistic, holistic - recall, 0.25 * recall + 0.75 * holistic, 0.125]
    )


def test_an_adjudicated_grade_overrides_and_a_judge_stands_apart():
    world = Graded()
    [response] = answers("m", world.asked, [TEXT])
    world.grade(response, "yy", holistic=100)
    world.grade(response, "yn", by="Senior", source="adjudicated", holistic=40)
    world.grade(response, "nn", by="Judge", source="judge", holistic=10)
    for task in ("read", ""):
        assert [world.values("score", source=source, task=task) for source in ("human", "judge")] == [[45], [5]]
    assert [(row["source"], row["score"]) for row in table(world.study, "leaderboard")] == [("human", 45), ("judge", 5)]


def test_weights_and_negative_points_enter_the_rubric_score_only_and_its_mean_is_clipped():
    points = [
        Point(field="report", text="AF", weight=3, critical=True),
        Point(field="report", text="Fast"),
        Point(field="report", text="STEMI", weight=3, negative=True),
    ]
    world = Graded(2, points)
    for model, verdicts in {"m": ("yyx", "nyy"), "worse": ("nny", "nyn")}.items():
        for response, marked in zip(answers(model, world.asked, [TEXT, TEXT]), verdicts, strict=True):
            world.grade(response, marked, holistic=50)
    assert world.values("key_point_recall", "rubric_score", "critical_miss_rate") == [75, (100 - 50) / 2, 0.5]
    assert world.values("rubric_score", model="worse") == [0]


def test_another_rubric_gives_its_own_metric_and_no_composite():
    world = Graded(points=(), rubric="report")
    world.grade(answers("m", world.asked, [TEXT])[0], "", diagnosis=10, waveform=5, rhythm=3)
    assert world.values("report_score", "score", "key_point_recall") == [60, 60, None]
    assert "composite" not in {row["metric"] for row in scores(world.study).rows}


def test_the_composite_uses_only_responses_with_both_parts():
    world = Graded(2)
    both, unmarked = answers("m", world.asked, [TEXT, TEXT])
    world.grade(both, "yy", holistic=60)
    world.grade(unmarked, "nn")
    find = scores(world.study)
    assert [(find(m)["value"], find(m)["n_ungraded"]) for m in ("key_point_recall", "composite")] == [(50, 0), (80, 1)]


def test_a_new_key_point_makes_a_grade_missing_and_not_wrong():
    world = Graded()
    world.grade(answers("m", world.asked, [TEXT])[0], "yy", holistic=100)
    factories.reference(world.asked[0], "AF", "Fast", "LBBB")
    score = scores(world.study)("score")
    assert (score["value"], score["n_ungraded"], score["note"]) == (None, 1, "Not graded yet.")


def test_a_non_answer_scores_zero_with_no_grade_and_is_not_counted_as_safe():
    world = Graded(2)
    world.grade(answers("m", world.asked, [TEXT, "refused"])[0], "yy", holistic=80, harm=True)
    answers("mute", world.asked, ["empty", "refused"])
    assert world.values("key_point_recall", "holistic", "harm_rate") == [50, 40, 1]
    assert world.values("score", "harm_rate", model="mute") == [0, None]


def test_a_non_answer_waits_until_its_item_is_graded():
    world = Graded(6)
    ours = answers("m", world.asked, [TEXT, "refused", "refused", "refused", TEXT, TEXT])
    theirs = answers("other", world.asked, [TEXT] * 6)
    assert world.values("score") == [None]
    for response in (ours[0], *theirs[:2]):
        world.grade(response, "yy", holistic=100)
    assert world.values("score") == [50]


@pytest.mark.parametrize("earlier", [False, True], ids=["alone", "after another was graded"])
def test_a_models_non_answers_keep_pace_with_its_own_grading(earlier):
    world = Graded(8)
    for response in answers("earlier", world.asked, [TEXT] * 8) if earlier else []:
        world.grade(response, "nn", holistic=0)
    ours = answers("m", world.asked, [TEXT] * 4 + ["refused"] * 4)
    assert world.values("score") == [None]
    for response in ours[:4]:
        world.grade(response, "yy", holistic=100)
        assert world.values("score") == [50]


def test_graders_agreement_uses_only_blind_independent_grades():
    world = Graded(3)
    for response, ann, bo, mark in zip(
        answers("m", world.asked, [TEXT] * 3), ("yy", "yn", "nn"), ("yy", "nn", "nn"), (80, 50, 20), strict=True
    ):
        world.grade(response, bo, by="bo", holistic=mark + 10)
        world.grade(response, ann, by="Cy", holistic=mark)
        for name, kind in {"A": {"blind": False}, "J": {"source": "judge"}, "S": {"source": "adjudicated"}}.items():
            world.grade(response, "xx", by=name, holistic=0, **kind)
    rows = table(world.study, "agreement")
    assert {(row["rater_a"], row["rater_b"]) for row in rows} == {("", ""), ("bo", "Cy")}
    assert one(rows, metric="cohen_kappa")["value"] == pytest.approx((5 / 6 - 1 / 2) / (1 / 2))
    # MSR = 1800, MSC = 150 and MSE = 0.
    assert one(rows, metric="icc", rater_a="bo")["value"] == pytest.approx(1800 / (1800 + 2 * 150 / 3))
