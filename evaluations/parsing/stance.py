"""Whether a sentence affirms, denies or doubts the option that it names.

The rules see the words before and after the option, in lower case and separated by single spaces. Other options stand
as §, the name of the field as ¤, and the name of anything else as ¥.
"""

import re
from enum import Enum, auto


class Stance(Enum):
    AFFIRMED = auto()
    DENIED = auto()
    DOUBTED = auto()
    ASIDE = auto()  # Spoken of, but not as a claim about this case.


def _any(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{alternatives})(?!\S)")


CLOSED_BRACKETS = re.compile(r"\( [^()]*\) ?")

_NEW_CLAUSE = _any(
    r";|(?<!anything )but|however|although|though|whereas|while|yet|so|therefore|thus|hence|because|since|- >"
    r"|(?<!of )(?<!for ):"
    r"|(?<!consistent )(?<!compatible )(?<!keeping )(?<!associated )(?<!confused )with|-|但|故|伴|所 以"
)
_NEW_ITEM = _any(",|and")
_ASIDE = _any(
    r"if|unless|in general|generally|typically|usually|for example|for instance|such as|unlike|compared (?:to|with)"
    r"|mimics?|mimicking|mistaken for|confused with|mis\w+ed as|(?:risk|treatment|management|causes) (?:of|for)"
    r"|(?:conditions|things|\w+ias|\w+ities) like|(?:look|check|evaluate|assess|monitor|screen|watch) (?:for|that)"
    r"|(?<!you )(?<!we )should$|to (?:assess|determine|check)|(?:previous|prior|earlier) (?:ecg|tracing)"
    r"|otherwise|如 果|若"
)
_COMPARED = re.compile(r"(?<!\S)(?:than|(?:limits?|end) of|above|below|outside|out of|beyond|exceeds|from)(?: the)?$")
_UNABLE = _any(
    r"cannot|unable|whether|impossible|difficult|hard to|not (?:sure|certain|clear|possible|able)|无 法|不 能"
)
_DOUBT = _any(
    r"could|may|might|maybe|perhaps|possible|possibly|possibility|potential|questionable|query|borderline|equivocal"
    r"|incomplete|almost|nearly|near|pseudo|either|or|vs|versus|consider|doubt|rule out|r / o|differential|unclear"
    r"|uncertain|concern|suspicion|suspected|history of|known|tempt\w+|except|at first|initially|before$|supra$"
    r"|resembl\w+|simulat\w+|replaced|calls it|hesitate|(?:i|we) considered|second (?:choice|best)|runner up"
    r"|prevent\w*|father|mother|family|可 能|既 往|或|疑|不 [排除] [除外]"
)
_DENIAL = _any(
    r"no(?= [^,.;)])|no$|not(?! only)|never|neither|nor|none of|without|non(?= §|$)|absence|absent$|lacks?|lacking"
    r"|rather than|instead of|as opposed to|negative for|free (?:of|from)|loss of|nothing|(?:rules|ruled|ruling) out"
    r"|exclud\w+|eliminat\w+|against|hardly|fails? to|little to|avoid|stop|withhold|(?:unsafe|wrong|inappropriate) to"
    r"|anything but|unlikely|(?:less|least) likely|\[ \]$|[❌✗✘☐]|无|未|没|不|非(?! 常)|排 除"
)
# "Prone to AF", "ablation for AF" and "can develop AF" only speak of it. The few links that assert it are listed.
_GOVERNED = re.compile(
    r"(?<!\S)(?:(?:to|can) (?!be\b|show|have|represent|the\b|an?\b)[a-z]+|to|for|from|of|as|into)(?: an?| the)?$"
)
_ASSERTS = re.compile(
    r"(?:(?:evidence|signs?|features?|findings?|diagnosis|presence|suggestive|indicative|positive|diagnostic|typical"
    r"|characteristic|classic|criteria|pattern|case|example|runs?|episodes?|setting|background|combination|mm|notable"
    r"|remarkable|favou?r|answer|choice|go|opt|vote|refer\w*|all|both|suffer\w*|falls?) (?:of|for|from|into)|(?:due"
    r"|secondary|addition|point\w*|correspond\w*|proceed\w*|belongs?|lean\w*|inclined|shifted|deviat\w+|is|be|§"
    r"|¤) to(?: [a-z]+)?|can conclude|(?:\w+ed|it|this|well|[¤¥]|ecg) as)(?: an?| the)?$"
)
_INFERENCE = _any("suggest(?:s|ing)|indicat(?:es|ing|ive)|confirm(?:s|ing)|supports|means|making")
_LIST_ENDS_IN_OR = re.compile(r"(?:[^,;:.]{0,30}, )*?[^,;:.]{0,30}?(?<!\S)(?:or|nor|或) ")
_VERB = _any("is|are|was|were|shows?|has|have|present|seen|noted|just|only|a|an|the")

_SAME_SUBJECT = r"(?:(?!(?:with|without|and|as|since|because|due|given|but|which|where|when|so)\b)(?:\w+|[¤¥]) ){0,4}?"
_VERDICT_MARK = r"(?:[:=(?-] |- > )"
_DOUBTED_AFTER = re.compile(
    rf"\?|(?:, )?(?:or|vs|versus|或)\b|(?:like|if)\b|{_VERDICT_MARK}?{_SAME_SUBJECT}"
    r"(?:cannot|could|may|might|would(?! be (?:the|my|most|best))|possible|possibly|uncertain|unclear|unknown"
    r"|equivocal|maybe|borderline|incomplete|questionable|not (?:be )?(?:excluded|ruled out)|at first|initially|可 能"
    r"|待 排)(?!\S)"
)
_DENIED_AFTER = re.compile(
    rf"{_VERDICT_MARK}(?:no|not|none|false|negative|0|n|无|否)(?: [,.;:()-]| ?$| (?:evidence|signs?|criteria)\b)"
    rf"|{_VERDICT_MARK}?[❌✗✘]|: -$|- ve\b|, (?:which is (?:wrong|incorrect)|(?:but )?i disagree)"
    rf"|{_VERDICT_MARK}?{_SAME_SUBJECT}"
    r"(?:(?:is|are|was|were|does|do|has|have) not|not (?:seen|present|found|met|evident|detected|observed|identified"
    r"|supported|noted|likely|indicated)|absent(?! [\w¥])|excluded|eliminated|ruled out|unlikely|less likely|incorrect"
    r"|wrong|contraindicated|resolved|lost|converted|terminated|错 误|阴 性|不 [存明正符对]|已 排 除|未 见)(?!\S)"
)
# "Flutter: no sawtooth" rejects, but "AF: no P waves" explains. "MI: 0.3" weighs.
# "Flutter is characterised by" is a lesson, unlike "flutter is present".
_QUALIFIED_AFTER = re.compile(
    r"[:-] (?!yes|present|true)[^§]*?\b(?:no|not|absent|(?:is|are|within) normal)\b|[:=(-] (?:0\.\d+|[\d.]+ %|null"
    r"|n / a|(?:very )?low\b)|morphology|(?:criteria )?(?:is|are|was|were|has|have|needs?|must|seems?"
    r"|requires?) (?!(?:\w+ ){0,3}(?:present|seen|noted|evident|visible|apparent|observed|identified|detected|found"
    r"|shown|demonstrated|confirmed|met|correct|right|best|likely|indicated|answers?|diagnosis|choice|developed"
    r"|plausible|appropriate)\b)"
)
_REFERENCE_AFTER = re.compile(
    r"(?:(?:ranges?|values?|¤) )?(?:: |is |are )(?:[<>≤≥\d-]|under|below|less|up to|between)|[<≤]|range [\d-]"
)
_LISTED_BEFORE_VERDICT = re.compile(r"((?:(?:, and|,|and|/) (?:§|\w+) )+)(.*)")


def stance_of(before: str, after: str, generic: bool) -> Stance:
    before = CLOSED_BRACKETS.sub("", before).rstrip()
    outside, bracket, inside = before.rpartition("(")
    # "No infarction (MI)" glosses what was denied. A longer bracket speaks for itself.
    glosses = bracket and {"§", ",", "and", "or"}.issuperset(inside.split())
    clause = _NEW_CLAUSE.split(outside if glosses else inside)[-1].strip()
    *earlier, item = (part.strip() for part in _NEW_ITEM.split(clause))
    gives_range = _REFERENCE_AFTER.match(after) or (bracket and re.match(r"[^),;]*\d", after))
    if _ASIDE.search(clause) or (generic and (_COMPARED.search(item) or gives_range)):
        return Stance.ASIDE
    if "following" in before and _DENIAL.search(before.partition(":")[0]):
        return Stance.DOUBTED
    if _UNABLE.search(item) or (_UNABLE.search(clause) and not _VERB.search(item)):
        return Stance.DOUBTED
    if denial := _DENIAL.search(item):
        hedged = (
            _DOUBT.match(item, denial.start()) or _INFERENCE.search(item) or "not exclud" in item or "not rule" in item
        )
        return Stance.DOUBTED if hedged else Stance.DENIED
    if earlier and _DENIAL.search(" , ".join([*earlier, ""])) and not _VERB.search(item):
        if "or" in item.split() or _LIST_ENDS_IN_OR.match(f"{after} "):
            return Stance.DENIED
        if not item and not generic and not _VERB.match(after):
            return Stance.DOUBTED  # "No MI, CD" can be read both ways.
    verdict = _verdict(after, generic)
    if verdict is Stance.AFFIRMED and (glossed := CLOSED_BRACKETS.match(f"{after} ")):
        verdict = _verdict(after[glossed.end() :], generic)
    governed = not generic and _GOVERNED.search(item) and (not _ASSERTS.search(item) or "in case of" in item)
    return Stance.DOUBTED if verdict is Stance.AFFIRMED and (governed or _DOUBT.search(item)) else verdict


def _verdict(after: str, generic: bool) -> Stance:
    if after.startswith(". §"):  # A letter shares the verdict on its text.
        after = after[4:]
    after = after.removeprefix(") ").removeprefix("§ ").removeprefix("¤ ")
    if generic and after.startswith(("(", "-", ":")):  # "Narrow (BBB unlikely)" gives a reason, not a verdict.
        return Stance.DENIED if re.match(r". (?:no|false)(?: [,.;)]|$)", after) else Stance.AFFIRMED
    if _DOUBTED_AFTER.match(after):
        return Stance.DOUBTED
    if _DENIED_AFTER.match(after):
        return Stance.DENIED
    if not generic and _QUALIFIED_AFTER.match(after):
        return Stance.DOUBTED
    if (listed := _LISTED_BEFORE_VERDICT.match(after)) and _DENIED_AFTER.match(listed[2]):
        if "and" in listed[1].split() and re.match("are|were|have", listed[2]):
            return Stance.DENIED
        if not generic and not re.match("is|was|has|does|[:=(-]", listed[2]):
            return Stance.DOUBTED
    return Stance.AFFIRMED
