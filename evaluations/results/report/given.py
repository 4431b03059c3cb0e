"""What models were given besides the question: solved examples, the library, and images of which size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import Count

from annotations.studies.models import Study
from evaluations.results.glossary import many
from evaluations.results.report.document import Block, listing, prose, table
from evaluations.runs.conditions.sizes import size_differences
from evaluations.runs.library import FrozenDocument
from evaluations.runs.models import Run
from evaluations.runs.models.library import GivenExample
from evaluations.runs.prompts import Setup


def given_to_models(study: Study, runs: Sequence[tuple[Run, Setup]]) -> Iterator[Block]:
    if differences := size_differences(study):
        yield prose("The models did not all get the same images.", *map(str, differences))
    if with_examples := [run for run, setup in runs if setup.condition.examples]:
        given = GivenExample.objects.filter(example__run__in=with_examples)
        cases = given.aggregate(n=Count("example__item__case", distinct=True))["n"]
        yield prose(
            "Solved examples were drawn at random from the training split, fullest references first, and fixed when "
            "each run began. They went before the question as earlier turns, each with its images and its reference "
            f"as the answer, and were never of the asked patient. They came from {many(cases, 'training case')}, "
            "not counting any erased since.",
        )
    users: dict[FrozenDocument, list[str]] = defaultdict(list)
    for run, setup in runs:
        for document in setup.library:
            users[document].append(f"{run.model.name} ({run.condition})")
    rows = ([document.name, document.sha256[:16], listing(dict.fromkeys(names))] for document, names in users.items())
    note = (
        "Documents were cut into passages of up to about 180 words, and ranked by BM25 against the case’s text and "
        "the question. The image played no part in the search."
    )
    yield from table("The library", ["Document", "SHA-256 of its text", "Searched for"], rows, 3, note)
