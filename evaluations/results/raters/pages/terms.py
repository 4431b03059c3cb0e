"""How the figures of agreement are named and explained. Elsewhere some of the same names are about repeats."""

from evaluations.results.glossary import PERCENT, Scale, Term

COEFFICIENT, SIGNED, _AMOUNT = Scale("z.2f"), Scale("+z.1f"), Scale("z.1f")

OF_PANELS = {
    "raw_agreement": Term("Agreed", PERCENT, "The share of answers on which two raters say the same."),
    "fleiss_kappa": Term(
        "Fleiss’ kappa", COEFFICIENT, "Agreement beyond chance: 1 is perfect. It falls when one answer dominates."
    ),
    "gwet_ac1": Term("Gwet’s AC1", COEFFICIENT, "Also beyond chance, but it stays high when one answer dominates."),
    "cohen_kappa": Term("Cohen’s kappa", COEFFICIENT, "One pair’s agreement beyond chance: 0 is none, 1 is perfect."),
    "icc": Term("ICC(2,1)", COEFFICIENT, "Absolute agreement of numbers, on what all the raters rated: 1 is perfect."),
    "icc_one_way": Term("ICC(1,1)", COEFFICIENT, "The same when raters differ from case to case. It uses every case."),
    "within_case_sd": Term("SD within a case", _AMOUNT, "How far raters’ numbers scatter, in the field’s own unit."),
    "bias": Term("Mean difference", SIGNED, "The first rater’s number less the second’s."),
    "lower_limit": Term("Lower limit", SIGNED, "About 95% of their differences lie between the two limits."),
    "upper_limit": Term("Upper limit", SIGNED),
}
OF_JUDGES = {
    "two_class_f1": Term(
        "Two-class F1", COEFFICIENT, "The mean of the F1 for “covered” and for “not covered”, over key points."
    ),
    "cohen_kappa": Term("Kappa", COEFFICIENT, "Agreement on whether key points are covered, beyond chance."),
    "recall_bias": Term("Recall difference", SIGNED, "Their recall less the others’, out of 100: above 0 is lenient."),
    "recall_icc": Term("Recall ICC", COEFFICIENT, "ICC(2,1), absolute agreement on recall. Leniency lowers it."),
    "mark_bias": Term("Mark difference", SIGNED, "Their rubric mark less the others’, out of 100."),
    "mark_icc": Term("Mark ICC", COEFFICIENT, "ICC(2,1), absolute agreement on the rubric’s mark."),
}
