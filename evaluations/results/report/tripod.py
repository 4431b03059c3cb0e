"""The TRIPOD-LLM checklist: where a manuscript answers each item, and what is left to its authors.

The numbers are those of Gallifant et al., Nature Medicine 2025;31:60-69. The wording is our own. An item is only said
to be answered by a table, a quotation or a sentence that the manuscript really has.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evaluations.results.report.document import (
    Block,
    Flow,
    Heading,
    Paragraph,
    Quotation,
    ReportTable,
    Supplement,
    ToAdd,
    prose,
)

REPORTED, PARTLY, AUTHORS = "Reported", "Partly reported", "Authors must answer"


class ChecklistItem(NamedTuple):
    number: str
    asks: str
    evidence: tuple[str, ...] = ()
    """Patterns for the start of a title, or of a sentence, that answers it."""
    rest: str = ""
    """What no record can show."""
    gaps: tuple[str, ...] = ()
    """Words of the manuscript's own notes to the authors that leave it unfinished."""


_IMPORTED = ("behind the imported answers", "The website, plan", "The judge’s model")
_AGREEMENT = "Agreement among readers and among graders"
_FLOW, _PATIENTS, _FINDINGS = "Flow of cases", "Patients’ characteristics", "Reference findings"
_RUNS, _OVERALL = "Models and runs", "Overall scores:"
_PROMPT = "Prompt of (?!the judge)"
_TUNING = r"[\d,]+ runs? \w+ made on development cases"
SECTIONS = {
    "Opening": (
        ChecklistItem(
            "1",
            "The title says that a language model was built, tuned or tested, on what task, for whom and to what end.",
        ),
        ChecklistItem("2", "The abstract follows the guideline’s own list for abstracts."),
        ChecklistItem("3a", "The clinical setting, why the study was needed, and earlier approaches."),
        ChecklistItem("3b", "Which patients the model is meant for, where in their care, and who would use it."),
        ChecklistItem("4", "The aims, and whether they are to develop, tune or validate."),
    ),
    "Methods": (
        ChecklistItem("5a", "Where each set of data came from, and why it was chosen."),
        ChecklistItem(
            "5b",
            "What the data are, in numbers and in kind.",
            ("Tasks$", _PATIENTS, _FINDINGS),
            "Languages and countries.",
        ),
        ChecklistItem("5c", "The dates of the oldest and newest texts, for development and for testing."),
        ChecklistItem(
            "5d",
            "How data were prepared and checked, and whether alike for all sites and groups.",
            ("Conditions$",),
            "All that was done before the import.",
        ),
        ChecklistItem(
            "5e",
            "What was done about missing and unbalanced data, and why any were left out.",
            (_FLOW, "A reply that was refused"),
            "Cases left out before the import, and any balancing.",
        ),
        ChecklistItem(
            "6a",
            "Each model’s name and version, and when its training ended.",
            (_RUNS,),
            "When training ended.",
            _IMPORTED,
        ),
        ChecklistItem("6b", "How each model was built, trained and aligned, or a reference to its makers’ account."),
        ChecklistItem(
            "6c",
            "How replies were generated: the prompts, and settings such as temperature and seed.",
            (_PROMPT,),
            gaps=_IMPORTED,
        ),
        ChecklistItem(
            "6d",
            "What the models returned, and what was made of it.",
            ("Fixed rules", "Primary metric:"),
            gaps=_IMPORTED[:1],
        ),
        ChecklistItem(
            "6e",
            "For classification, how classes, probabilities and thresholds were decided.",
            ("Fixed rules", "Encoders$"),
            "The reasons for the classes and any thresholds.",
        ),
        ChecklistItem("7a", "Measures of the replies’ quality against a standard.", ("Metrics$", "Rubric$")),
        ChecklistItem(
            "7b",
            "Why those measures matter in practice, and how automatic grades agree with people’s.",
            ("Agreement of the judge with people",),
            "Why the measures matter in practice.",
        ),
        ChecklistItem(
            "7c",
            "The outcome, how answers were obtained and scored, and when closed models were called.",
            (_RUNS, "A task’s score is its primary metric"),
            gaps=_IMPORTED,
        ),
        ChecklistItem(
            "7d",
            "Who judged the replies, with what instructions, and how well they agreed.",
            ("The grader(s’|’s) (specialt|experience)", "Among graders"),
            "The graders’ demographics, and their agreement unless it is given.",
            ("The graders’", "imported grades"),
        ),
        ChecklistItem(
            "7e",
            "How models were compared with each other, with people or with other standards.",
            ("Models are compared in pairs", "Clinicians’ answers were scored"),
        ),
        ChecklistItem(
            "8a",
            "How the references were made, with the guidance that readers had.",
            (r"The [\d,]+ references? came about", "Instructions, version"),
            "Examples, and any guidance given outside ecgreview.",
            ("imported references", "imported reads"),
        ),
        ChecklistItem(
            "8b",
            "How many readers there were, how much was read twice, and how well they agreed.",
            (r"[\d,]+ readers? gave", _AGREEMENT),
            gaps=("imported references",),
        ),
        ChecklistItem(
            "8c",
            "The readers’ background and experience, and any model that helped them.",
            ("The reader(s’|’s) (specialt|experience)",),
            gaps=("The readers’", "imported references"),
        ),
        ChecklistItem(
            "9a", "How the prompts were designed and chosen.", (_PROMPT,), "How the prompts were arrived at."
        ),
        ChecklistItem(
            "9b", "Which data the prompts were developed on.", (_TUNING,), "Any data used outside ecgreview."
        ),
        ChecklistItem("10", "For summaries, how texts were prepared beforehand."),
        ChecklistItem("11", "If a model was tuned on instructions or aligned: with what, and judged by whom."),
        ChecklistItem(
            "12",
            "The computing that was needed, or its time and cost.",
            ("Tokens, time and cost", "The judge’s calls"),
            gaps=_IMPORTED,
        ),
        ChecklistItem("13", "The ethics committee, and consent or its waiver."),
        ChecklistItem("14a", "Funding, and the funders’ part."),
        ChecklistItem("14b", "Each author’s conflicts of interest."),
        ChecklistItem(
            "14c",
            "Where the protocol can be read, or that there was none.",
            ("The protocol in force",),
            "Any fuller protocol.",
        ),
        ChecklistItem("14d", "The registration, or that there was none."),
        ChecklistItem("14e", "Whether and how others can get the data."),
        ChecklistItem("14f", "Whether and how others can get the code."),
        ChecklistItem("15", "How patients and the public took part, or that they did not."),
    ),
    "Results": (
        ChecklistItem(
            "16a",
            "The flow of cases, and how many had each finding.",
            (_FLOW, _FINDINGS),
            "Cases screened before the import, and any follow-up.",
        ),
        ChecklistItem(
            "16b",
            "The patients’ characteristics, overall and for each source and split, with dates.",
            (_PATIENTS,),
            "Dates, and figures for each source and split.",
        ),
        ChecklistItem("16c", "For clinical outcomes, how the development and test cases differ."),
        ChecklistItem(
            "16d",
            "The numbers of patients and events in each analysis.",
            (_OVERALL, _FINDINGS),
            "The numbers behind any development or tuning.",
        ),
        ChecklistItem(
            "17",
            "The models’ performance, by the measures that were set beforehand.",
            (_OVERALL, "Scores by task", "Results by field", "Primary outcome$"),
            gaps=("were fixed beforehand",),
        ),
        ChecklistItem("18", "If a model was updated, how it performed afterwards."),
    ),
    "Discussion": (
        ChecklistItem("19a", "What the results mean beside the aims and earlier studies, including fairness."),
        ChecklistItem("19b", "Limitations, and their effect on bias, uncertainty and generalisation."),
        ChecklistItem("19c", "Known difficulties of such data: who is represented, what is missing, and bias."),
        ChecklistItem("19d", "The intended use: its input, its users and how people would oversee it."),
        ChecklistItem("19e", "How poor or absent input should be handled in practice."),
        ChecklistItem("19f", "What users would have to do, and the skill that it takes."),
        ChecklistItem("19g", "What research should come next."),
    ),
}


def checklist(blocks: Sequence[Block]) -> Iterator[Block]:
    """For an arranged report."""
    yield prose(
        "Items are numbered as in the TRIPOD-LLM guideline (Gallifant et al., Nature Medicine 2025;31:60–69), and are "
        "put in ecgreview’s own words. A journal may want the guideline’s own form. The places are those of the "
        "manuscript as it was downloaded, so check them after editing. Where an item does not apply, say so."
    )
    passages, gaps = list(_passages(blocks)), [block.text for block in blocks if isinstance(block, ToAdd)]
    rows = [
        [name * (n == 0), *_row(item, passages, gaps)]
        for name, items in SECTIONS.items()
        for n, item in enumerate(items)
    ]
    columns = ["Part", "Item", "What it asks", "Status", "Where", "Authors to add"]
    yield ReportTable(title="Where each item is answered", columns=columns, rows=rows, words=len(columns))


def _row(item: ChecklistItem, passages: Sequence[tuple[Block, str]], gaps: Sequence[str]) -> list[str]:
    found = {each: [place for block, place in passages if _answers(block, each)] for each in item.evidence}
    if not (places := dict.fromkeys(place for own in found.values() for place in own)):
        return [item.number, item.asks, AUTHORS, "", "All of it, if it applies."]
    rest = [item.rest, *(gap for gap in gaps if any(words in gap for words in item.gaps))]
    if _AGREEMENT in found and not all(found.values()):
        rest.append("The readers’ number, or their agreement.")
    left = " ".join(filter(None, rest))
    return [item.number, item.asks, PARTLY if left else REPORTED, "; ".join(places), left]


def _answers(block: Block, pattern: str) -> bool:
    if isinstance(block, Paragraph):
        return bool(re.search(rf"(?:^|\. ){pattern}", block.text))
    return isinstance(block, ReportTable | Flow | Quotation) and bool(re.match(pattern, block.title))


def _passages(blocks: Sequence[Block]) -> Iterator[tuple[Block, str]]:
    """Each block with its place, which is a table's number or else its headings."""
    part, heading, in_supplement = "", "", False
    for block in blocks:
        if isinstance(block, Supplement):
            part, in_supplement = "Supplement", True
        elif isinstance(block, Heading):
            if in_supplement:
                heading = block.text if block.level == 2 else heading
            else:
                part, heading = (block.text, "") if block.level == 2 else (part, block.text)
        else:
            yield (
                block,
                block.label if isinstance(block, ReportTable | Flow) else ": ".join(filter(None, (part, heading))),
            )
