"""What every fixed column of an exported table means."""

from typing import NamedTuple

from evaluations.results.scoring.evidence import Status

_STATUSES = {
    Status.ANSWERED: "An answer could be read.",
    Status.UNPARSED: "No answer could be read from the reply. It scores 0.",
    Status.REFUSED: "The model declined to answer. It scores 0.",
    Status.EMPTY: "The reply was empty. It scores 0.",
    Status.CUT_OFF: "The reply was cut off before its answer. It scores 0.",
    Status.FAILED: "The call failed. It is missing, not wrong.",
    Status.PENDING: "The call has yet to be answered. It is missing.",
    Status.WITHHELD: "The case may identify a patient, so it was not sent. It is missing.",
}
_COUNTED = _STATUSES | {
    Status.MISSING: "An imported table left the field blank. It is missing.",
    Status.NOT_ASKED: "The run left out an item that has a reference. It is missing.",
    Status.UNGRADED: "The text has no complete grade from this source yet. It is missing.",
    Status.NOT_CHOSEN: "The lead left this run or repeat out of grading.",
    Status.NO_REFERENCE: "The item has no reference for the field. It is left out for every model.",
}


class Meaning(NamedTuple):
    type: str
    text: str
    codes: tuple[tuple[str, str], ...] = ()
    """The values that it takes, each with its own meaning."""


def _of(kind: str, **texts: str) -> dict[str, Meaning]:
    return {column: Meaning(kind, text) for column, text in texts.items()}


def _coded(text: str, **codes: str) -> Meaning:
    return Meaning("code", text, tuple(codes.items()))


_SOURCE = _coded(
    "What the answers were held against.",
    reference="The reference, with no grader.",
    human="People’s grades.",
    judge="A judge model’s grades.",
    combined="A judge’s grades, corrected by people’s grades of a sample (prediction-powered).",
)

SHARED = {
    **_of(
        "text",
        case_id="The case’s id.",
        task="The task’s slug.",
        item_id="The item’s id. Blank for a task’s only item on the case.",
        field="The field’s slug.",
        model="The model’s name.",
        condition="What the model was shown, by default “clean”. For a probe, its share of the training cases.",
        key_points="One key point a line, or a JSON list with weight, critical and negative.",
        note="Why a value is undefined, and whatever it leaves out.",
        filter="The filters under which the table was computed, as in the address of a page of results.",
    ),
    **_of(
        "number",
        value="The estimate, unrounded. Blank is undefined.",
        ci_low="The lower limit of the 95% interval. Blank if there is none.",
        ci_high="The upper limit of the 95% interval.",
    ),
    **_of(
        "integer",
        repeat="Which of the model’s repeated answers, from 1.",
        n_patients="The patients that entered the value. A case without a patient id is a patient apart.",
        n_cases="The cases that entered the value.",
        n_positive="For one label, the cases whose reference has it.",
    ),
    **_of(
        "JSON",
        unknown_labels="By field, the labels that are neither true nor false.",
        label_certainty="By field, the chosen labels that are only probable or possible.",
    ),
    "simulated": Meaning("boolean", "The study is marked as simulated."),
    "metric": Meaning("code", "What is measured."),
    "source": _SOURCE,
}

BY_TABLE = {
    "scores": {
        **_of(
            "text",
            dimension="The task’s dimension. With a blank task, the row is the dimension’s mean; both blank, overall.",
            task="The task’s slug. Blank is the mean over tasks.",
            field="The field’s slug. Blank is the mean of the fields that have the metric.",
            label="A label or option, against the rest. Blank is the whole field, or the mean over supported labels.",
            run="The numbers of the runs that it rests on, separated by semicolons.",
        ),
        "ci_method": _coded(
            "How the interval was made.",
            wilson_effective_n="Wilson’s, at the effective sample size under clustering by patient.",
            cluster_bootstrap="Percentiles of seeded bootstrap draws of patients.",
            wilson_pooled="Wilson’s, with every response counted as independent.",
            t_pooled="Student’s t, with every response counted as independent.",
            prediction_powered_t="Student’s t round a prediction-powered estimate.",
        ),
        **_of(
            "integer",
            n_responses="The responses that entered the value.",
            undefined_draws="The bootstrap draws in which the value, or a part of it, was undefined.",
            **{f"n_{status.name.lower()}": f"Responses with this status: {text}" for status, text in _COUNTED.items()},
        ),
    },
    "leaderboard": {
        "rank": Meaning("integer", "By overall score, within the source and condition. It is no test."),
        "n_cases": Meaning("integer", "The cases that entered the overall score."),
        "n_outstanding": Meaning("integer", "Responses that are missing or not graded. Above 0, the row is interim."),
        **_of(
            "number",
            score="The mean of the tasks’ scores, out of 100. Blank if the model lacks a task.",
            score_item_weighted="The same, with each task weighted by its number of scored items.",
        ),
    },
    "comparisons": {
        **_of(
            "text",
            model_a="The first model.",
            model_b="The second model.",
            condition_a="The first model’s condition.",
            condition_b="The second model’s condition.",
            task="The task’s slug. Blank is the overall score.",
            field="Blank for the primary score. A field’s slug marks an exploratory comparison.",
        ),
        **_of(
            "number",
            difference="The first minus the second, on the items that both have.",
            p="Two-sided, from swapping whole patients between the two; from the interval for combined grades.",
            p_holm="After Holm’s correction over the pairs of one figure, source and pair of conditions.",
        ),
        "interim": Meaning("boolean", "Either model has replies or grades still to come."),
    },
    "agreement": {
        **_of(
            "text",
            label="The label that was rated, or the part of a grade. Blank is the whole field.",
            rater_a="A reader or grader. Blank is the whole panel.",
            rater_b="The other of the pair.",
        ),
        "metric": _coded(
            "The measure of agreement, from blind work before adjudication.",
            raw_agreement="The share of pairs of raters that agree.",
            cohen_kappa="Agreement of two raters beyond chance.",
            fleiss_kappa="Agreement of the panel beyond chance.",
            gwet_ac1="Gwet’s AC1, which stays high when one answer dominates.",
            **{
                f"{metric}_all_labels": f"The mean of {metric} over every label that was given, however rare."
                for metric in ("raw_agreement", "cohen_kappa", "fleiss_kappa", "gwet_ac1")
            },
            icc="ICC(2,1): absolute agreement on a number, among the same raters.",
            icc_one_way="ICC(1,1): the same, where raters differ from subject to subject.",
            within_case_sd="How far the raters of one subject scatter.",
            bias="The mean of the first rater’s number less the second’s.",
            lower_limit="The bias less 1.96 SD of the differences.",
            upper_limit="The bias plus 1.96 SD of the differences.",
        ),
        "n_subjects": Meaning("integer", "What was rated: items, responses, or key points of responses."),
    },
    "judge-agreement": {
        **_of(
            "text",
            judge="The judge that counts.",
            task="The task’s slug. Blank is all tasks together.",
            grader="The person, where the side is one grader.",
            model="The model whose responses were graded. Blank is all models.",
        ),
        "side": _coded(
            "Whose grades are paired with each other person’s blind grade of the same response.",
            judge="The judge’s.",
            people="Everyone’s, as the yardstick.",
            grader="One person’s.",
        ),
        "metric": _coded(
            "The measure of agreement.",
            two_class_f1="The mean of the F1 for covered and for not covered, over key points.",
            cohen_kappa="Agreement on whether key points are covered, beyond chance.",
            raw_agreement="The share of key points on which the two agree.",
            recall_bias="This side’s key-point recall less the other’s, out of 100.",
            recall_icc="ICC(2,1) of key-point recall.",
            mark_bias="This side’s rubric mark less the other’s, out of 100.",
            mark_icc="ICC(2,1) of the rubric mark.",
        ),
        "n_responses": Meaning("integer", "The responses with a pair of grades."),
    },
    "reader-scores": {
        **_of(
            "text",
            reader="The reader’s name. Blank on a model’s row.",
            label="A label or option, against the rest. Blank is the whole field, or the mean over supported labels.",
        ),
        "n_helped": Meaning("integer", "The task’s cases whose reference this reader helped make, which favours them."),
    },
    "encoders": {
        "label": Meaning("text", "The label. Blank is a mean over labels."),
        "training_percent": Meaning("number", "The share of the training split that was used. Blank for zero-shot."),
        "prevalence": Meaning("number", "The share of test cases that have the label."),
        "n_draws": Meaning("integer", "The draws of training cases that gave a prediction."),
        "against_random": Meaning("text", "How the task’s score compares with a random encoder’s."),
    },
    "encoder-fits": {
        "label": Meaning("text", "The label."),
        "predicted": Meaning("boolean", "Whether this draw has a prediction for the label."),
        **_of(
            "number",
            training_percent="The share of the training split that was used. Blank for zero-shot.",
            c="The inverse strength of regularisation, chosen on the validation cases.",
            threshold="The probability from which the label is given, chosen on the validation cases. Blank is 0.5.",
        ),
        **_of(
            "integer",
            repeat="Which draw of training cases, from 1.",
            seed="The seed of the draw. Blank if nothing was drawn.",
            n_training="The cases that it was fitted on.",
            n_validation="The cases on which its settings were chosen.",
        ),
    },
    "cases": {
        **_of(
            "text",
            patient_id="The patient’s pseudonym. Blank counts as a patient apart.",
            context="The case’s clinical context.",
            question="The item’s own wording, asked in place of the task’s prompt.",
            item_context="The item’s own context, which follows the case’s.",
            exclusion="Why the case is left out of queues, runs and scores. Blank if it is included.",
            attachments="The SHA-256 of each ECG or picture, separated by semicolons.",
        ),
        "verbatim": Meaning("boolean", "The question is sent with nothing added."),
        **_of("JSON", options="The item’s own options.", turns="The item’s follow-up questions."),
    },
    "references": {
        "source": _coded(
            "How the present reference came about.",
            consensus="The readers agreed.",
            adjudicated="A senior decided from the reads.",
            reviewed="A senior accepted or edited one reader’s answer.",
            single="One reader’s answer stands.",
            amended="It was changed after it was settled.",
            imported="It came from a table or a benchmark.",
        ),
    },
    "reads": {
        **_of("text", reader="The reader’s name.", reader_comment="The reader’s comment for the senior."),
        **_of(
            "integer",
            instructions_version="The version of the instructions that the reader was shown.",
            active_seconds="Time at work on the whole case. It repeats on each item, so do not add it up over them.",
        ),
        "blind": Meaning("boolean", "The reader had seen no read, reference or response for the case."),
    },
    "responses": {
        "status": _coded("What became of it.", **{status.name.lower(): text for status, text in _STATUSES.items()}),
        **_of(
            "text",
            text="The raw reply.",
            raw_text="The raw reply.",
            missing_fields="The blank fields that are missing and not wrong, separated by semicolons.",
            resolved_fields="The fields that a person read in the reply where the parser could not, separated by "
            "semicolons. Such a field is blank if they found no answer.",
            model_version="The version that the provider returned.",
        ),
        "probabilities": Meaning("JSON", "By field and option. Null is no prediction."),
        "answered_at": Meaning("time", "When the last turn arrived, in ISO 8601."),
        **_of(
            "integer",
            input_tokens="The tokens sent, over all turns.",
            output_tokens="The tokens returned, with reasoning, over all turns.",
            printed_rate="The heart rate that the condition printed on the image.",
            measured_rate="The heart rate measured on the signal.",
        ),
        **_of(
            "number",
            call_cost="In dollars, at the model’s prices of the time. Blank if it had none.",
            call_seconds="The time that the provider took, over all turns.",
        ),
    },
    "grades": {
        **_of(
            "text",
            grader="A person’s or a judge’s name.",
            key_point="A key point of the present reference. Blank for a grade that has only marks.",
            quote="The reply’s words that support the verdict.",
            error_tags="The rubric’s error tags that apply, separated by semicolons.",
            comment="The grader’s comment.",
        ),
        "source": _coded(
            "Who graded.", human="A person.", judge="A judge model.", adjudicated="A senior, where graders differed."
        ),
        "verdict": _coded(
            "On the key point. A grade has a row for each, and its other columns repeat.",
            covered="The reply states it. For a negative point, the reply makes the forbidden claim.",
            missed="The reply does not state it.",
            contradicted="The reply states something that cannot be true with it.",
        ),
        "harm_severity": Meaning("text", "Mild, moderate or severe."),
        "preference_rank": Meaning("integer", "Among replies seen side by side, 1 is best. Equal ranks are ties."),
        **_of(
            "boolean",
            harm="Acting on the reply could harm the patient. Blank if an import did not say.",
            blind="The grader had not seen which model gave the reply.",
            judge_counts="For a judge’s grade, whether this is the judge that is scored.",
        ),
    },
    "audit": {
        "at": Meaning("time", "When, in ISO 8601."),
        **_of(
            "text",
            actor="Who. Blank is the command line or a worker.",
            action="The step that was taken.",
            target="The kind and number of the record that it concerned.",
        ),
        "details": Meaning("JSON", "Ids and counts, never clinical text."),
    },
    "dictionary": _of(
        "text",
        table="The table, which is also the name of its sheet.",
        column="The column. Blank on the row that describes the table.",
        value="One of the column’s values. Blank on the row that describes the column.",
        type="Text, code, number, integer, boolean, time or JSON.",
        meaning="What it holds.",
    ),
    "long_texts": {
        **_of(
            "text",
            sheet="The sheet of a cell that was cut.",
            cell="The cell, such as K12.",
            text="A part of the cell’s whole text.",
        ),
        "part": Meaning("integer", "The order in which to join the parts."),
    },
}
