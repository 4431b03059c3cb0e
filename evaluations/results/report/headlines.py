"""The results of the main text: a few sentences and one table on each question that a reader asks first."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from annotations.studies.models import Study, Task
from evaluations.results.derived import derived_now
from evaluations.results.descriptions import Description, findings_table, most_missed, patients_table
from evaluations.results.glossary import POINTS, SIGNED, Scale, amount, in_words, many, source_name, term, title_of
from evaluations.results.lookup import ScoreAddress, ScoreIndex, any_value
from evaluations.results.report.document import (
    CITE,
    Block,
    Heading,
    ReportTable,
    ToAdd,
    in_main_text,
    in_prose,
    listing,
    name_of,
    p_in_prose,
    prose,
    table,
    were,
)
from evaluations.results.report.scores import wide_table
from evaluations.results.report.sealing import KEY_POINT, METADATA, Seals
from evaluations.results.scoring.comparisons import Comparison, Results
from evaluations.results.scoring.evidence import NON_ANSWERS, Entrant, Status
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.patients import describe_patients
from evaluations.results.scoring.prevalence import reference_findings
from evaluations.results.scoring.ranking import leaderboards, leading_source
from evaluations.results.scoring.scope import Scope
from evaluations.results.scoring.scores import SCORE, Score
from evaluations.results.summary import summarise

MOST_MISSED = 10
_MOST_MAIN_ROWS = 30
_OF_FIELDS = ("accuracy", "within_tolerance", "key_point_recall")


class _Line(NamedTuple):
    """A task or a field in a table of all models."""

    name: str
    task: Task
    field: str
    metric: str

    @property
    def scale(self) -> Scale:
        return term(self.metric, self.task).scale


def cases(study: Study, scope: Scope, seals: Seals) -> Iterator[Block]:
    found = derived_now(study, scope, describe_patients)
    if patients := patients_table(found, lambda category: seals.seal(category, METADATA)):
        known = listing(row[0].lower() for row in patients.rows)
        ages = [row[2] for row in patients.rows if row[:2] == ["Age", "Median (IQR)"]]
        yield prose(
            f"The patients’ {known} came from the cases’ metadata{CITE}.",
            *(f"Their median age was {age.replace('(', '(interquartile range ')}." for age in ages[:1]),
        )
        yield _described(patients, main=any(each.percent or each.median for each in found[1:]))
    elif found:
        yield ToAdd(text="The patients’ characteristics, such as age and sex, which the study’s metadata do not give.")
    references = derived_now(study, scope, reference_findings)
    if findings := findings_table(references, list(study.tasks.all())):
        main = any(each.label for each in references) and len(findings.rows) <= _MOST_MAIN_ROWS
        # A protocol brings two main tables of its own.
        main = main and study.protocol_versions.in_force() is None
        yield prose(f"The distribution of findings was taken from the current references{CITE}.")
        yield _described(findings, main)


def _described(found: Description, main: bool) -> ReportTable:
    return ReportTable(title=found.title, columns=found.columns, rows=found.rows, words=2, note=found.note, main=main)


class Headlines:
    """All from one source of grades: the one that the dashboard leads with, if that has overall scores."""

    def __init__(self, results: Results, seals: Seals, scope: Scope, answering: Collection[str]) -> None:
        self.results, self.seals = results, seals
        boards, leading = leaderboards(results.scores, results.placings), leading_source(results.scores)
        self.source = min(boards, key=lambda s: (not any_value(e.overall for e in boards[s]), s != leading))
        self.standings = boards[self.source]
        self.grades = leading if self.source == Source.REFERENCE else self.source
        self.summary = summarise(results, scope, self.grades, answering=answering)
        self.condition = self.standings[0].entrant.condition
        self.rivals = [each for each in self.standings if each.entrant.condition == self.condition]
        self.index = ScoreIndex(results.scores)

    def _find(self, entrant: Entrant, line: _Line, grades: Source | None = None) -> Score | None:
        place = ScoreAddress(line.task.slug, line.field, metric=line.metric)
        return self.index.graded(place, grades or self.grades).get(entrant)

    def _of(self, line: _Line, grades: Source | None = None) -> list[Score]:
        found = (self._find(each.entrant, line, grades) for each in self.rivals)
        return [score for score in found if score and score.value is not None]

    def overall(self) -> Iterator[Block]:
        values = [value for each in self.rivals if each.overall and (value := each.overall.value) is not None]
        if not values:
            yield prose(f"No model has an overall score yet{CITE}.")
            return
        basis = "" if self.source == Source.REFERENCE else f", with texts {_graded(self.source)}"
        where = (
            f"Under the condition {self.condition}, overall" if len(self.rivals) < len(self.standings) else "Overall"
        )
        low, high = POINTS.write(min(values)), POINTS.write(max(values))
        spread = f"scores ranged from {low} to {high}" if len(values) > 1 else f"performance was {low}"
        yield prose(self.summary.lead.paragraph)
        yield prose(f"{where} {spread} out of 100{basis}{CITE}.", self._first_two(), self._non_answers())

    def _first_two(self) -> str:
        ranked = [each.entrant for each in self.rivals if each.rank]
        if len(ranked) < 2 or not (pair := self._compared(*ranked[:2])) or pair.difference is None:
            return ""
        test = "" if pair.p is None else f", {p_in_prose(pair.p)}, and {p_in_prose(pair.p_holm)} after correction"
        difference = in_prose(pair.difference, pair.interval, SIGNED)
        graders = " They had different graders." * pair.different_graders
        return f"The paired difference of {pair.first.title} from {pair.second.title} was {difference}{test}.{graders}"

    def _compared(self, first: Entrant, second: Entrant) -> Comparison | None:
        pairs = (each for each in self.results.comparisons if not each.task and each.source == self.source)
        return next((each.led_by(first) for each in pairs if {each.first, each.second} == {first, second}), None)

    def _non_answers(self) -> str:
        counts = Counter[Status]()
        for score in (score for each in self.rivals for score in each.tasks.values()):
            counts.update(score.counts.statuses)
        found = in_words(counts, NON_ANSWERS)
        return found and f"Non-answers, which score 0, were: {found}."

    def by_task(self) -> Iterator[Block]:
        """Or by field, in a study of one task."""
        tasks = self.results.tasks
        if len(tasks) > 1:
            yield Heading(text="Performance by task")
            lines = [_Line(task.name, task, "", SCORE) for task in tasks]
            metrics = listing(dict.fromkeys(term(task.primary_metric, task).name for task in tasks))
            yield prose(*self._extremes(lines, "task"))
            yield from self._across(
                "Scores by task", "Task", lines, f"Each task’s primary metric ({metrics}), out of 100."
            )
        elif len(tasks[0].field_list) > 1:
            task, lines = tasks[0], []
            for field in task.field_list:
                each = (_Line(f"{field.name}\n{term(name, task).name}", task, field.slug, name) for name in _OF_FIELDS)
                lines += [line for line in each if self._of(line)][:1]
            yield Heading(text="Performance by field")
            yield prose(*self._extremes(lines, "field"))
            yield from self._across("Results by field", "Field", lines, "")

    def consistency(self) -> Iterator[Block]:
        """Of the models that were asked more than once."""
        sentences = []
        for metric, fields in (("fleiss_kappa", "choices and labels"), ("icc", "numbers")):
            lines = [_Line("", task, field.slug, metric) for task in self.results.tasks for field in task.field_list]
            if values := sorted(_number(score) for line in lines for score in self._of(line)):
                name, (low, high) = term(metric, lines[0].task).name, map(lines[0].scale.write, (values[0], values[-1]))
                spread = f"was {low}" if low == high else f"ranged from {low} to {high} over the models and fields"
                sentences.append(f"For {fields}, the agreement of a model’s own repeats ({name}) {spread}.")
        if sentences:
            yield prose(*sentences)

    def _extremes(self, lines: Sequence[_Line], noun: str) -> Iterator[str]:
        """Tasks and fields are compared by the best score on each."""
        best: list[tuple[_Line, Score]] = []
        leaders = Counter[str]()
        for line in lines:
            if found := self._of(line):
                best.append((line, top := max(found, key=_number)))
                leaders.update(each.key.entrant.title for each in found if _are_equal(each, top))
        yield f"{were(len(best), noun)} scored{CITE}."
        best.sort(key=lambda each: _number(each[1]) / (each[0].scale.top or 1))
        if len(best) > 1:
            low, high = (
                f"{in_prose(score.value, score.interval, line.scale)} on {line.name.splitlines()[0]}"
                for line, score in (best[0], best[-1])
            )
            yield f"The best result on a {noun} ranged from {low} to {high}."
        if len(self.rivals) > 1 and leaders:
            led = listing(f"by {name} on {many(n, noun)}" for name, n in leaders.most_common())
            ties = ", counting ties" * (leaders.total() > len(best))
            yield f"The highest result{ties}{',' * bool(ties)} was reached {led}."

    def _across(self, title: str, corner: str, lines: Sequence[_Line], note: str) -> Iterator[Block]:
        """The longer of the two lists runs down the page."""
        if not lines:
            return
        entrants = [each.entrant for each in self.rivals]
        grid = [[(self._find(entrant, line), line.scale) for entrant in entrants] for line in lines]
        down, across = [line.name for line in lines], list(map(name_of, entrants))
        if len(across) > len(down):
            down, across, corner, grid = across, down, "Model", [list(row) for row in zip(*grid, strict=True)]
        sources = {score.key.source for row in grid for score, _ in row if score} - {Source.REFERENCE}
        note = " ".join(
            [note, "With 95% intervals.", *(f"Texts were {_graded(source)}." for source in sources)]
        ).strip()
        rows = list(zip(down, grid, strict=True))
        yield from in_main_text(wide_table(title, [corner, *across], rows, self.seals, note))

    def texts(self, study: Study, scope: Scope) -> Iterator[Block]:
        quality = [
            self._range("key_point_recall", "Key-point recall", "Over the models and tasks, key-point recall"),
            self._range("holistic", "Holistic quality"),
            self.summary.gap.paragraph,
        ]
        # No combined estimate is made of these.
        source = Source.HUMAN if self.grades == Source.COMBINED else self.grades
        safety = [
            self._highest("severe_harm_rate", "The share with severe harm", source),
            self._highest("critical_miss_rate", "The share that missed a critical key point", source),
        ]
        missed = list(most_missed(study, scope, MOST_MISSED))
        if not (any(quality) or self.summary.safety.paragraph or missed):
            return
        yield Heading(text="Free-text answers")
        where = f", under the condition {self.condition}" * (len(self.rivals) < len(self.standings))
        if any(quality):
            yield prose(f"Quality was measured on texts {_graded(self.grades)}{where}.", *quality)
        if self.summary.safety.paragraph:
            yield prose(self.summary.safety.paragraph)
        if any(safety):
            yield prose(f"The following rests on texts {_graded(source)}{where}.", *safety)
        if not missed:
            return
        rows = [
            [
                self.seals.seal(each.point.text, KEY_POINT) + "\ncritical" * each.critical,
                title_of(each.point.field) if len(each.point.field.task.field_list) > 1 else each.point.field.task.name,
                *(f"{each.cases:,}", f"{each.replies:,}", amount(each.missed), f"{each.percent:.1f}%"),
                amount(each.contradicted),
            ]
            for each in missed
        ]
        note = (
            f"{source_name(missed[0].source)}, over the replies of all models and conditions, in order of the number "
            "missed. A contradiction and a non-answer count as missed. Two graders who differ count a half each."
        )
        columns = ["Key point", "Task", "Cases", "Replies", "Missed", "Share missed", "Contradicted"]
        yield prose(
            f"The key point missed most often was lacking from {amount(missed[0].missed)} of "
            f"{many(missed[0].replies, 'reply', 'replies')}{CITE}."
        )
        yield from in_main_text(table("The most missed key points", columns, rows, 2, note))

    def _of_texts(self, metric: str, grades: Source | None = None) -> list[tuple[Task, Score]]:
        return [(task, score) for task in self.results.tasks for score in self._of(_Line("", task, "", metric), grades)]

    def _range(self, metric: str, subject: str, subject_of_several: str = "") -> str:
        if not (values := sorted(_number(score) for _, score in self._of_texts(metric))):
            return ""
        low, high = POINTS.write(values[0]), POINTS.write(values[-1])
        if low == high:
            return f"{subject} was {low} out of 100."
        return f"{subject_of_several or subject} ranged from {low} to {high} out of 100."

    def _highest(self, metric: str, subject: str, grades: Source) -> str:
        """Blank unless it is above 0 somewhere. Where several share the highest value, it says how many."""
        found = self._of_texts(metric, grades)
        if not found or _number(top := max((score for _, score in found), key=_number)) <= 0:
            return ""
        (task, score), *tied = (each for each in found if _are_equal(each[1], top))
        scale = term(metric, task).scale
        if tied:
            where = f"in {len(tied) + 1:,} of the {len(found):,} pairs of model and task"
            return f"{subject} was highest {where}, at {in_prose(score.value, None, scale)}."
        value, basis = in_prose(score.value, score.interval, scale), many(score.counts.responses, "reply", "replies")
        return f"{subject} was highest for {score.key.entrant.title} on {task.name}, at {value}, over {basis}."


def _graded(source: Source) -> str:
    return "graded by people and a judge model combined" if source == Source.COMBINED else source_name(source).lower()


def _number(score: Score) -> float:
    return score.value or 0.0


def _are_equal(first: Score, second: Score) -> bool:
    return round(_number(first) - _number(second), 9) == 0
