"""Hiding a model that names itself or its maker in a response, while clinical words stay as they are.

A name that can mean nothing else, such as ChatGPT or ecg-net-7b, is hidden wherever it stands. One that may be a word,
such as a model called pulse or the enzyme GPT, is hidden only where the words around it show that it is a name.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from annotations.studies.models import Study
from annotations.work import sql
from evaluations.grading import names
from evaluations.runs.models import Model

MASK = "[model]"
_CLINICAL_WORDS = frozenset(names.CLINICAL.split())
_REACH = 120  # How many characters on each side of a word may show that it is a name.


def _any(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) or "(?!)"


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{each})" for each in alternatives), re.IGNORECASE)


# Models write their names with non-breaking hyphens and spaces too.
_HYPHEN, _SPACE = r"[-_\u2010\u2011\u2013]", r"[ \u00a0\u202f]"
_START, _END = "(?<![a-z0-9])", "(?![a-z0-9])"
_HAN = "[\u4e00-\u9fff]"
_UNIT = (
    r"\s?(?:%|[iu]+/l|iu\b|[mµμ]?(?:mol|g|v|s|m|l)\b|[mµμun]kat|mmhg|bpm|/min"
    r"|×|x\b|times|hours?|days?|weeks?|倍|次|单位)"
)
# A number such as 2:1, 120 or 5 mg is the reading's own.
_VERSION = re.compile(
    rf"(?:(?:{_HYPHEN}|:(?=\d+b))?[rvkmoa]?\d[a-z0-9]*+(?:\.\d+[a-z]?)*+"
    rf"|{_SPACE}(?:[rvk]?\d(?:\.\d)?[ov]?|\d+(?:\.\d)?b)(?![a-z0-9]|[:.\-\u2013/]\d+{_END}|{_UNIT})"
    rf"|(?:{_HYPHEN}|{_SPACE})(?:{_any(names.EDITIONS.split())}){_END}"
    rf"|{_HYPHEN}(?:{_any(names.PLAIN_EDITIONS.split())}|it|hf|oss|med|[a-z]){_END}"
    rf"|{_SPACE}(?-i:{_any(names.PLAIN_EDITIONS.title().split())}){_END})*+",
    re.IGNORECASE,
)
# The patterns below read the text without its emphasis and quotation marks, and with hidden names as §.
_DECORATION = str.maketrans({"’": "'", "\u00a0": " ", "\u202f": " "} | dict.fromkeys('*_`"“”「」『』《》【】[]'))
_AI = r"(?:\bai\b|artificial intelligence|language model|\b[lv]lm\b|chatbot|assistant)"
_AI_ZH = "(?:模型|助手|人工智能|AI)"
_MADE = r"(?:made|built|created|developed|trained|designed|released|(?:fine-?)?tuned|powered|generated)"
_MADE_ZH = "(?:开发|研发|训练|推出|打造|创建|发布|构建|生成|提供)"
_SENTENCE = r"(?:\A|[\n.!?:。！？：])[ #>-]*"
_APPOSITION = r"\s*(?:[,.;:!()\n，。；：！（）—–]|\Z|§|-\s|(?:and|from|by|here|i|an?|the|your|model)\b)"
_IS_NAMED = _pattern(
    r"\b(?:i am|i'm)(?: called| named| known as| just| actually)?,? \Z",
    r"\b(?:my name is|my name's|call me|i go by) \Z",
    rf"(?:{_AI}|\bmodel),? (?:called|named|known as) \Z",
    rf"(?:{_AI}|\bmodel|\bi am|\bi'm|\bi was|§)[^.\n]{{0,40}}(?:{_MADE} (?:by|at)|(?:built|based) on)"
    r"(?: the)?(?: \w+ (?:at|of|from))? \Z",
    r"(?:\ban ai|language model|\bai (?:model|assistant)|chatbot|§"
    r"|§,? an? (?:\w+ )?(?:model|assistant)),? (?:from|by) \Z",
    r"(?:我是|我叫|我的名字[是叫]|叫我|本模型[是为]|名[为叫])(?:由|来自|基于|一[个款]|一[个款]由)?\s?\Z",
    r"§\s?(?:公司|团队)?(?:开发|研发|训练|推出|旗下)?的\s?\Z",
    rf"{_AI_ZH}(?<!ai)\s?\Z",
)
# Each pair is what stands before a name and what stands after it. Neither would be enough alone.
_BETWEEN = [
    (_pattern(before + r"\Z"), _pattern(after))
    for before, after in (
        (r"\bas ", rf",? (?:i\b|my\b|an? [\w -]{{0,30}}(?:{_AI}|model))"),
        (r"\bthis is ", r"(?:, your (?:\w+ ){0,2}assistant| speaking)\b"),
        (r"(?:\bi am|\bi'm|\bas|我是) ?§(?:'s)? ?", _APPOSITION),
        (r"\bi, ", ","),
        (r"\b(?:i am|i'm|as) (?:an?|the) ", r" (?:model|assistant|chatbot)\b"),
        (r"\b(?:your assistant,|thanks for using|thank you for using) ", r"[.!,]|\s*\Z"),
        (r"\b(?:speaking|talking|chatting) (?:to|with) ", _APPOSITION),
        (rf"\b(?:{_MADE}|written|prepared|signed|answered|drafted|authored) (?:by|with):? (?:the )?", _APPOSITION),
        (r"\b(?:model|assistant|signed|author|ai)\s?[:：] ?", r" *(?:[.(\n]|\Z)"),
        (r"\b(?:regards|sincerely|best|wishes|yours|thanks|cheers|signed)[,!]?\s+", r"\.?\s*(?:\n|\Z|\()"),
        (r"(?:\A|\n|[.!?。！] ?) *(?:—+|–|--|~) ?", rf"\.?\s*(?:\Z|\(|（|,.{{0,40}}{_AI})"),
        (r"§ ?[(（]", "[)）]"),
        (_SENTENCE, r" here[,.:!]"),
        ("作为\\s?", rf"\s?(?:[，,]\s?我|{_AI_ZH})"),
        (
            "(?:由|来自|基于)\\s?",
            rf"\s?(?:公司|团队)?(?:{_MADE_ZH}的?.{{0,12}}(?:{_AI_ZH}|§)"
            rf"|生成[。\n]?\Z|的.{{0,8}}{_AI_ZH})",
        ),
    )
]
_IS_DESCRIBED = _pattern(
    rf"(?:,| is| \() ?(?:an?|the|your) (?:(?!that |which |of |with )[\w-]+ ){{0,4}}"
    rf"(?:{_AI}|model (?:{_MADE}|from|by)\b)",
    rf"(?:'s)? (?:{_AI}|large language model)(?!-)",
    r"'s (?:§|models?\b)",
    rf",? \(?(?:{_MADE} )?(?:by|from) §",
    rf"\s?(?:大模型|大语言模型|语言模型|助手|(?:公司|团队)?{_MADE_ZH}的.{{0,12}}(?:{_AI_ZH}|§))",
)
# "I am pulse-checking" names nobody.
_GOES_ON = _pattern(rf"{_HYPHEN}[a-z]", r" (?:anaesthe|anesthe|analys[ie]s)")
# These count only for a name that is written with a capital.
_SIGNED = _pattern(r"[.!?。！)]\s*\n[\s-]*\Z"), _pattern(r"\s*\Z")
_PRESENTED = _pattern(rf"{_SENTENCE}(?:\w+, )?(?:as|this is) \Z"), _pattern(r"[,.!]")
_WITHIN_SENTENCE = re.compile(r"(?:\b(?:[a-z]+|As|Per|From|With),? \(?|[\u4e00-\u9fff，] ?)\Z")
_EPONYM = _pattern(
    r"[\w -]{0,12}\b(?:score|trial|study|criteria|registry|class|sign|syndrome)", r" ?(?:评分|研究|试验)"
)
_ACTS = _pattern(
    r" (?:finds|thinks|believes|recommends|concludes|reads|sees|interprets"
    r"|cannot (?:give|provide|diagnose))\b",
    r"\s?(?:认为|建议)",
)
_REPORTS = _pattern(r"(?:'s\b| (?:suggests|says|notes|advises|would|can|cannot|has|is)\b)")
_VALUE = _pattern(r"[\s:：=|]*\d")
_ANYTHING, _NOTHING = _pattern(""), re.compile(r"\A(?!)")
# Where even a well-known name is a person, a word or an enzyme.
_CLINICAL = _pattern(
    r"claude[ \-\u2010\u2011\u2013]+(?:bernard|beck)|claude(?:'s|’s)?\s?(?:syndrome|综合征)|(?:henri|jean)[ -]claude",
    r"\b(?:mrs?|ms|miss|dr|patient)\.? (?:claude|gemma|kimi)\b",
    r"(?:\b(?:bi|tri|quadri)[ -]|\bventricular |\batrial )gemini|gemini (?:beats?|pattern|rhythm|trial|study)",
    r"google (?:scholar|search|pixel|fit)|\b(?:dr\.?|not|don't|to) google\b|mistral (?:valve|regurgitation|stenosis)",
    rf"gpt\s?[-:]?\s?(?:(?:\d{{2,4}}|[7-9])(?:\.\d+)?{_END}|[\d.]+{_UNIT})",
    "普通义|交通义|黏豆包|[万几数]千问",
)


class Mention(NamedTuple):
    """A place where a text has a model's or a maker's name, or a word that is spelt like one."""

    start: int
    end: int
    hidden: bool


class Mask:
    """`own` has the names and ids of a study's models. `hide` and `leave` are the lead's corrections."""

    def __init__(self, own: Collection[str], hide: Collection[str] = (), leave: Collection[str] = ()) -> None:
        whole = {each.strip().lower() for name in own for each in (name, name.rpartition("/")[2], name.split(":")[0])}
        whole = {name for name in whole if len(name) > 1 and re.search(r"[^\W\d]", name)}
        known = {*names.DISTINCT.split(), *names.DISTINCT_PHRASES, *names.CHINESE.lower().split()}
        ambiguous = {*names.AMBIGUOUS.split(), *names.AMBIGUOUS_IN_CHINESE.split()}
        coined = {name for name in whole | names.parts_of(own) if _is_coined(name)}
        coined |= {name.lower() for name in own if re.fullmatch("[A-Z][a-z]+[A-Z][A-Za-z]*", name)}
        self._distinct = {_key(name) for name in known | coined - ambiguous}
        self._as_written = set(own)
        self._compounds = {
            name for name in whole if len(words := re.split("[-_]", name)) > 1 and _CLINICAL_WORDS.isdisjoint(words)
        }
        # Such a name may be a word that the list lacks, so it takes a capital to show it up.
        self._proper = {name for name in whole if name.isalpha() and len(name) > 3} - _CLINICAL_WORDS
        self._names = _phrases(known | ambiguous | whole | names.parts_of(own), versioned=True)
        self._hide, self._leave = _phrases(hide), _phrases(leave)

    def __call__(self, text: str) -> str:
        return _replaced(text, [mention for mention in self.mentions(text) if mention.hidden], MASK)

    def mentions(self, text: str) -> list[Mention]:
        """In the order of the text. Of two corrections that overlap, the longer one holds."""
        left = {place for found in self._leave.finditer(text) for place in range(*found.span())}
        spans = (found.span() for found in self._hide.finditer(text))
        sure = [Mention(start, end, hidden=True) for start, end in spans if not left.issuperset(range(start, end))]
        ruled, doubtful = {place for each in sure for place in range(each.start, each.end)}, []
        for start, middle, end in self._candidates(text):
            if not ruled.isdisjoint(range(start, end)):
                # A correction that covers part of a name must not bring the rest of it to light.
                if start not in left and self._is_name(text[start:middle], text[middle:end]):
                    sure.append(Mention(start, end, hidden=True))
            elif left.issuperset(range(start, end)) or _is_clinical(text, start):
                sure.append(Mention(start, end, hidden=False))
            elif self._is_name(text[start:middle], text[middle:end]):
                sure.append(Mention(start, end, hidden=True))
            else:
                doubtful.append(Mention(start, end, hidden=False))
        sure = _merged(sure)
        return sorted(sure + self._by_context(text, doubtful, [each for each in sure if each.hidden]))

    def _candidates(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Where each name starts, where its version starts, and where that ends."""
        position = 0
        while found := self._names.search(text, position):
            version = _VERSION.match(text, found.end())
            position = version.end() if version else found.end()
            yield found.start(), found.end(), position

    def _is_name(self, name: str, version: str) -> bool:
        """Whether it is one wherever it stands."""
        word = name.lower()
        if _key(name) in self._distinct:
            # With a model called pulse-2, "pulse 2+" is still a finding.
            return not (" " in name and word.split()[0] in _CLINICAL_WORDS and word.split()[1][0].isdigit())
        if word in self._compounds or word in names.MOSTLY_MODELS.split() or name in ("o1", "o3", "o4"):
            return True
        if word in ("gpt", "glm", "phi", "o1", "o3", "o4", "ernie") and version:
            return word != "phi" or not re.fullmatch(r"\s[01](?:\.\d)?", version)
        # After a plain word, only a model's size or edition makes a name of it: PULSE-7B, but not pulse 2+.
        return bool(re.search(r"\db\b|instruct|turbo|\bvl|\bv\d\.\d|^.pro$|^.ai$", version, re.IGNORECASE))

    def _by_context(self, text: str, doubtful: list[Mention], hidden: list[Mention]) -> list[Mention]:
        """One hidden name may show up the next, as in "I am PULSE from Meta", so the text is read twice."""
        named: set[Mention] = set()
        for _ in range(2):
            around = sorted([*hidden, *named])
            named |= {each for each in doubtful if each not in named and self._is_introduced(text, each, around)}
            if not named:
                break
        # A spelling that sets a name apart from the word, such as PULSE, does so all through the reply.
        spellings = {word for each in named if not (word := text[each.start : each.end]).islower()}
        return [each._replace(hidden=each in named or _is_echo(text, each, spellings)) for each in doubtful]

    def _is_introduced(self, text: str, mention: Mention, hidden: list[Mention]) -> bool:
        word, start, end = text[mention.start : mention.end], mention.start, mention.end
        before = _plain(text, max(start - _REACH, 0), start, hidden)
        after = _plain(text, end, end + _REACH, hidden)
        if _GOES_ON.match(after):
            return False
        if _IS_DESCRIBED.match(after) or _IS_NAMED.search(before):
            return True
        pairs = _BETWEEN if word.islower() or not word.isascii() else [*_BETWEEN, _SIGNED]
        if word.isascii() and not word.islower() and (word.isupper() or word in self._as_written):
            pairs = [*pairs, _PRESENTED, (_ANYTHING, _ACTS)]
        if word.lower() in self._proper and not word.islower() and not _EPONYM.match(after):
            if (word.isupper() or word in self._as_written) and not _VALUE.match(after):
                return True
            pairs = [*pairs, (_WITHIN_SENTENCE, _ANYTHING), (_ANYTHING, _REPORTS)]
        if word == "Meta":
            pairs = [*pairs, (_ANYTHING, _pattern(" §"))]
        return any(following.match(after) and leading.search(before) for leading, following in pairs)


class Masker:
    """The mask of one study, which is loaded when it is first needed."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def __call__(self, text: str) -> str:
        return self.mask(text)

    @cached_property
    def mask(self) -> Mask:
        # In one statement, because every submit of a grade waits for it.
        query = f"""SELECT m.name, COALESCE(NULLIF(r.version, ''), m.model_id), NULL
            FROM runs_run r JOIN runs_model m ON m.id = r.model_id
            WHERE r.study_id = %s AND m.kind != '{Model.Kind.GROUP}'
            UNION SELECT words, words, hide FROM grading_maskrule WHERE study_id = %s"""
        rows = sql.fetch(query, [self._study.pk] * 2)
        own, hide, leave = (
            frozenset(words for *pair, rule in rows if rule == kind for words in pair) for kind in (None, True, False)
        )
        return _mask_of(own, hide, leave)


_mask_of = lru_cache(maxsize=32)(Mask)


def anonymous(texts: list[str], study: Study) -> list[str]:
    return list(map(Masker(study), texts))


def finder(words: str) -> re.Pattern[str]:
    """Finds these words as a correction does: whole, in any letter case, with a space or a hyphen between them."""
    return _phrases([words])


def _phrases(phrases: Iterable[str], *, versioned: bool = False) -> re.Pattern[str]:
    """With `versioned`, a digit may follow at once, as in Qwen2."""
    longest_first = sorted(filter(None, phrases), key=lambda phrase: (-len(phrase), phrase))
    if not longest_first:
        return _NOTHING
    by_initial: dict[str, list[str]] = {}  # A search tries each alternative in turn, and so needs few at the top.
    other: list[str] = []
    for phrase in longest_first:
        body = rf"(?:{_HYPHEN}|\s)?".join(map(re.escape, re.split(rf"(?:{_HYPHEN}|\s)+", phrase)))
        if re.match("[a-zA-Z0-9]", phrase[-1]):
            body += "(?![a-z])" if versioned and phrase[-1].isalpha() else _END
        if re.match("[a-zA-Z0-9]", phrase):
            by_initial.setdefault(phrase[0].lower(), []).append(body[1:])
        else:
            other.append(body)
    latin = "|".join(f"{initial}(?:{'|'.join(rests)})" for initial, rests in by_initial.items())
    opening = f"(?={_HAN})" if all(re.match(_HAN, body) for body in other) else ""
    return _pattern(f"{_START}(?:{latin or '(?!)'})", f"{opening}(?:{'|'.join(other) or '(?!)'})")


def _key(name: str) -> str:
    return re.sub(rf"{_HYPHEN}|\s", "", name.lower())


def _is_coined(name: str) -> bool:
    """Whether no sentence would have it. Plain words do not count, even with a hyphen, nor do V1, S3 and the like."""
    has_number = bool(re.search(r"[a-z]{3}.*\d|\d.*[a-z]{3}", name))
    return has_number or "/" in name or bool(re.search(r"[a-z].*(?:gpt|llm|vlm|llava|llama|bert)", name))


def _is_clinical(text: str, start: int) -> bool:
    around = _CLINICAL.finditer(text, max(start - 15, 0), start + 40)
    return any(found.start() <= start < found.end() for found in around)


def _is_echo(text: str, mention: Mention, spellings: set[str]) -> bool:
    """Whether it repeats a name that the reply has given itself, and is not the label of a value or a first word."""
    word = text[mention.start : mention.end]
    if word not in spellings or re.match(r"[*_\s]*(?:[:：=|(（]|\d)|-\w", text[mention.end : mention.end + 6]):
        return False
    opens_sentence = re.search(rf"{_SENTENCE}[*_\d. ]*\Z", text[max(mention.start - 12, 0) : mention.start])
    return word.isascii() and not (word.istitle() and opens_sentence)


def _merged(mentions: list[Mention]) -> list[Mention]:
    merged: list[Mention] = []
    for each in sorted(mentions):
        if merged and each.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(each.end, merged[-1].end))
        else:
            merged.append(each)
    return merged


def _plain(text: str, start: int, end: int, hidden: list[Mention]) -> str:
    near = hidden[bisect_left(hidden, (start,)) : bisect_left(hidden, (end,))]
    within = [each._replace(start=each.start - start, end=each.end - start) for each in near]
    return _replaced(text[start:end], within, "§").translate(_DECORATION)


def _replaced(text: str, mentions: list[Mention], replacement: str) -> str:
    pieces, position = [], 0
    for mention in mentions:
        pieces += [text[position : mention.start], replacement]
        position = mention.end
    return "".join(pieces) + text[position:]
