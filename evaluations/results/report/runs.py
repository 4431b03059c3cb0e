"""What was asked of which models and judges, when and at what cost, from the runs that count and their calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, Max, Min, Q, QuerySet, Sum

from annotations.studies.models import Study, Task
from evaluations.encoders.models import Fit
from evaluations.grading.judge.models import Judge
from evaluations.grading.models import Grade
from evaluations.results.glossary import many, span
from evaluations.results.report.document import (
    CITE,
    Block,
    Heading,
    ToAdd,
    listing,
    name_of,
    period,
    prose,
    table,
    were,
)
from evaluations.results.scoring.evidence import Entrant
from evaluations.runs.conditions.sizes import size_differences
from evaluations.runs.library import FrozenDocument
from evaluations.runs.models import Call, Model, Response, Run, RunTask
from evaluations.runs.models.library import GivenExample
from evaluations.runs.models.manual import Correction, Paste
from evaluations.runs.models.runs import Options
from evaluations.runs.plans import Selection
from evaluations.runs.prompts import Setup
from evaluations.runs.sent import in_words

USAGE_COLUMNS = ["Calls", "Tokens in", "Tokens out", "Seconds a call", "Cost"]
USAGE_NOTE = "Answered calls only. Tokens are as the provider reported them, and cost is at the prices entered."


@dataclass(frozen=True)
class CountingRun:
    """A run, with the tasks for which it counts and the prompt that it froze for each."""

    run: Run
    prompts: dict[Task, str]

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.run.model.name, self.run.condition)

    @property
    def is_prompted(self) -> bool:
        return self.run.model.is_outside and not self.run.imported

    @cached_property
    def setup(self) -> Setup:
        return Setup.model_validate(self.run.settings)

    @property
    def calls(self) -> QuerySet[Call]:
        """On excluded cases too, since those were paid for."""
        return self.run.calls.filter(state=Call.State.DONE, response__item__task__in=self.prompts)


def counting_runs(study: Study) -> list[CountingRun]:
    prompts: dict[Run, dict[Task, str]] = defaultdict(dict)
    for each in RunTask.objects.counting().filter(run__study=study, run__arm=None).select_related("run__model", "task"):
        prompts[each.run][each.task] = each.prompt
    return sorted((CountingRun(*pair) for pair in prompts.items()), key=lambda each: (each.entrant, each.run.pk))


def models_asked(study: Study, runs: Sequence[CountingRun]) -> Iterator[Block]:
    yield Heading(text="Models")
    if not runs:
        yield prose("No model has been run or imported.")
        return
    prompted = [each for each in runs if each.is_prompted]
    names = list(dict.fromkeys(each.run.model.name for each in runs))
    replaced = study.runs.answering().filter(trial=False, development=False, arm=None).count() - len(runs)
    tuning = study.runs.answering().filter(trial=False, development=True).count()
    trials = study.runs.answering().filter(trial=True).count()
    yield prose(
        f"The results rest on {many(len(runs), 'run')} of {many(len(names), 'model')}: {listing(names)}{CITE}.",
        "ecgreview put each item and repeat to a language model as a fresh conversation, and shows it no reference or "
        f"read{' of the asked case' * any(each.setup.condition.examples for each in prompted)}. The supplement has the "
        "prompts."
        if any(each.run.model.kind == Model.Kind.LANGUAGE for each in prompted)
        else "",
        f"{were(replaced, 'other run')} made and set aside for these." if replaced else "",
        f"{were(tuning, 'run')} made on development cases, which enter no test result." if tuning else "",
        f"{were(trials, 'trial run')} made and not scored." if trials else "",
    )
    columns = ["Model", "Origin", "Version returned", "Dates", "Settings sent", "Repeats"]
    yield from table("Models and runs", columns, (_row(each, runs) for each in runs), words=5)
    if imported := listing(dict.fromkeys(each.run.model.name for each in runs if each.run.imported)):
        yield ToAdd(text=f"The versions, dates, prompts and settings behind the imported answers of {imported}.")
    if pasted := listing(dict.fromkeys(e.run.model.name for e in prompted if e.run.model.kind == Model.Kind.MANUAL)):
        yield ToAdd(text=f"The website, plan and settings used for {pasted}, and whether every chat was a fresh one.")
    if replaced:
        yield ToAdd(text="Why runs were repeated, and how those that count were chosen.")
    yield from _encoders(runs)
    yield from _conditions(prompted)
    yield from _given(study, prompted)
    called = (each for each in prompted if each.run.model.kind == Model.Kind.LANGUAGE)
    rows = ([name_of(each.entrant), *usage(each.calls)] for each in called)
    yield from table("Tokens, time and cost", ["Model", *USAGE_COLUMNS], rows, note=USAGE_NOTE)
    yield from _reading_of_replies(study)


def _row(each: CountingRun, runs: Sequence[CountingRun]) -> list[str]:
    run, model = each.run, each.run.model
    origin = [Model.Kind.IMPORTED.label if run.imported and model.is_outside else model.get_kind_display()]
    versions, dates, settings = "", "", ""
    if each.is_prompted and model.kind == Model.Kind.MANUAL:
        pastes = Paste.objects.filter(call__in=each.calls, state=Paste.State.SUBMITTED)
        dates = period(**pastes.aggregate(first=Min("asked_on"), last=Max("asked_on")))
        versions = f"{provenance(each.calls)[0]}\nas typed by hand"
    elif each.is_prompted:
        versions, dates, settings = provenance(each.calls)
        if run.options:
            options = Options(**run.options)
            effort = f"Reasoning effort {options.reasoning}; time-out" if options.reasoning else "Time-out"
            settings = f"{settings}\n{effort} {options.timeout:g} s".strip()
    if (selection := Selection.model_validate(run.selection)).narrows:
        # The value that a run was narrowed to is a case's own metadata, so only its name is given.
        narrowed = selection.model_copy(update={"name": "", "tag": ""})
        by = listing(["a tag" * bool(selection.tag), selection.name])
        origin.append(f"{narrowed}{f' chosen by {by}' if by else ''}")
    if len(each.prompts) < len({task for other in runs for task in other.prompts}):
        origin.append(f"On {listing(task.name for task in each.prompts)}")
    if run.state != Run.State.FINISHED and not run.imported:
        origin.append(f"The run is {run.state}")
    repeats = run.responses.aggregate(most=Max("repeat"))["most"] or run.repeats
    return [name_of(each.entrant), "\n".join(origin), versions, dates, settings, str(repeats)]


def provenance(calls: QuerySet[Call]) -> tuple[str, str, str]:
    """The versions that came back, the dates, and the settings that really went out."""
    versions = sorted(calls.values_list("model_version").annotate(Count("pk")).order_by())
    named = ((version or "not given") + f" ({many(n, 'call')})" * (len(versions) > 1) for version, n in versions)
    sent = {in_words(settings) for settings in calls.values_list("settings_sent", flat=True).order_by().distinct()}
    dates = period(**calls.aggregate(first=Min("finished_at"), last=Max("finished_at")))
    return "; ".join(named), dates, "; or ".join(sorted(sent))


def usage(calls: QuerySet[Call]) -> list[str]:
    sums = calls.aggregate(
        n=Count("pk"),
        priced=Count("cost"),
        timed=Count("seconds"),
        **{f"all_{name}": Sum(name, default=0) for name in ("input_tokens", "output_tokens", "seconds", "cost")},
    )
    cost = "no prices"
    if sums["priced"]:
        cost = f"${sums['all_cost']:,.{2 if sums['all_cost'] >= 1 else 4}f}"
        cost += f"\nfor {many(sums['priced'], 'call')} with prices" * (sums["priced"] < sums["n"])
    tokens = (f"{sums[name]:,}" if sums[name] else "not reported" for name in ("all_input_tokens", "all_output_tokens"))
    return [f"{sums['n']:,}", *tokens, f"{sums['all_seconds'] / sums['timed']:.2f}" if sums["timed"] else "", cost]


def _conditions(prompted: Sequence[CountingRun]) -> list[Block]:
    seen: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for each in prompted:
        condition = each.setup.condition
        metadata = listing(each.setup.shown_metadata if condition.context else ()) or "none"
        seen[condition.name, condition.summary, metadata].append(each.run.model.name)
    rows = ([*shown, listing(dict.fromkeys(models))] for shown, models in sorted(seen.items()))
    note = (
        "Unless a condition says otherwise, a signal is drawn at 25 mm/s and 10 mm/mV in three rows of four with a "
        "rhythm strip. Images are reduced, where needed, to one standard size, or further for a model that takes less."
    )
    return table("Conditions", ["Condition", "What the model was shown", "Metadata", "Models"], rows, 4, note)


def _given(study: Study, prompted: Sequence[CountingRun]) -> Iterator[Block]:
    """What models were given besides the question: solved examples, the library, and images of which size."""
    if differences := size_differences(study):
        yield prose("The models did not all get the same images.", *map(str, differences))
    if with_examples := [each.run for each in prompted if each.setup.condition.examples]:
        given = GivenExample.objects.filter(example__run__in=with_examples)
        cases = given.aggregate(n=Count("example__item__case", distinct=True))["n"]
        yield prose(
            "Solved examples were drawn at random from the training split, fullest references first, and fixed when "
            "each run began. They went before the question as earlier turns, each with its images and its reference "
            f"as the answer, and were never of the asked patient. They came from {many(cases, 'training case')}, "
            "not counting any erased since.",
        )
    users: dict[FrozenDocument, list[str]] = defaultdict(list)
    for each in prompted:
        for document in each.setup.library:
            users[document].append(f"{each.entrant.model} ({each.entrant.condition})")
    rows = ([document.name, document.sha256[:16], listing(dict.fromkeys(names))] for document, names in users.items())
    note = (
        "Documents were cut into passages of up to about 180 words, and ranked by BM25 against the case’s text and "
        "the question. The image played no part in the search."
    )
    yield from table("The library", ["Document", "SHA-256 of its text", "Searched for"], rows, 3, note)


def _encoders(runs: Sequence[CountingRun]) -> list[Block]:
    rows = []
    for each in runs:
        fits = list(Fit.objects.filter(run=each.run, field__task__in=each.prompts).select_related("probe__embeddings"))
        if fits:
            probe, sizes = fits[0].probe, [(fit.training_cases, fit.validation_cases) for fit in fits]
            spans = map(span, zip(*sizes, strict=True))
            origin = f"{probe.embeddings.get_source_display()}\n{probe.embeddings.weights_sha256[:16]}".strip()
            rows.append([name_of(each.entrant), probe.get_method_display(), origin, str(probe.seed), *spans])
    columns = ["Encoder", "Method", "Embeddings", "Seed", "Training cases", "Validation cases"]
    note = (
        "Encoders are frozen. A linear probe is a logistic regression for each label, and each repeat is another draw "
        "of training cases. Settings and thresholds are chosen on the validation cases."
    )
    return table("Encoders", columns, rows, 3, note)


def _reading_of_replies(study: Study) -> Iterator[Block]:
    responses = Response.objects.counting(study)
    parsed = responses.aggregate(n=Count("parser_version"), first=Min("parser_version"), last=Max("parser_version"))
    resolved = Correction.objects.standing().filter(response__in=responses)
    found = resolved.aggregate(
        n=Count("response", distinct=True),
        exposed=Count("response", distinct=True, filter=Q(resolution__blind=False)),
    )
    inferred = responses.exclude(inferred=[]).count()
    versions = " to ".join(map(str, dict.fromkeys((parsed["first"], parsed["last"]))))
    yield Heading(text="Answers and non-answers")
    yield prose(
        f"Fixed rules (parser version {versions}) read the answers out of {many(parsed['n'], 'reply', 'replies')}."
        if parsed["n"]
        else "",
        f"In {many(inferred, 'reply', 'replies')}, an answer was inferred from prose and no person has confirmed it."
        if inferred
        else "",
        f"A person read {many(found['n'], 'reply', 'replies')} that the rules could not read for sure, "
        "with the model’s name hidden; "
        f"for {found['exposed']:,} of them, that person had already seen named responses to the case."
        if found["n"]
        else "",
        "A reply that was refused, empty, cut off or unreadable scores 0, and is left out of numeric error. A call "
        "that failed, was withheld or is pending, and a text that is not yet graded, is missing and is left out. Both "
        "kinds are counted beside each task’s score.",
    )


def judging(study: Study) -> Iterator[Block]:
    judges = list(Judge.objects.in_order(study).select_related("model"))
    judgings = study.runs.filter(purpose=Run.Purpose.JUDGING, trial=False)
    tuning = judgings.filter(development=True).count()
    if not judges or (tuning == judgings.count() and all(judge.developed_at for judge in judges)):
        return
    judge, responses = judges[0], Response.objects.counting(study)
    grades = Grade.objects.complete().filter(judge.its_grades, response__in=responses)
    yield Heading(text="Grading by a judge model")
    yield prose(
        f"The judge {judge.name} graded {many(grades.count(), 'text')}. Its grades are reported apart from people’s.",
        f"It was asked with ecgreview’s judge prompt, version {judge.prompt_version}, one reply at a time. It saw the "
        "case’s text, the question, the reference, the key points and the rubric, but no image and no model’s name. "
        "So it checks agreement with the reference and not with the ECG. A grade that it failed to give is missing, "
        "never 0."
        if judge.model
        else "Its grades were imported.",
        "Its answers were held to a JSON schema, with the reply’s sentences as the only quotations."
        if judge.constrained
        else "",
        "It is also one of the models that it graded, and may favour its own replies."
        if judge.model and grades.filter(response__run__model=judge.model).exists()
        else "",
        f"{were(tuning, 'judging')} made on development cases, which enter no test result." if tuning else "",
        f"{were(len(judges) - 1, 'other judge')} tried and not scored." if len(judges) > 1 else "",
    )
    if not judge.model:
        yield ToAdd(text="The judge’s model and version, its prompt and settings, and the dates of its calls.")
        return
    calls = Call.objects.filter(run__in=judge.runs.filter(trial=False, development=False), state=Call.State.DONE)
    columns = ["Version returned", "Dates", "Settings sent", *USAGE_COLUMNS]
    yield from table("The judge’s calls", columns, [[*provenance(calls), *usage(calls)]], 3, USAGE_NOTE)
