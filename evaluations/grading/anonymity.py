"""Hiding a model that names itself or its maker in a response."""

import re
from functools import cached_property

from annotations.studies.models import Study
from evaluations.runs.models import Model

MASK = "[model]"

_KNOWN = (
    r"(?:chat)?gpt",
    r"open ?ai",
    "anthropic",
    "claude(?! bernard)",
    "gemini",
    "google",
    "deepmind",
    r"(?:med)?gemma",
    "llama",
    "llava",
    r"meta ai",
    r"(?<=by )(?-i:Meta)(?!-)",
    r"med-?palm",
    r"(?:mi[sx]|pix)tral(?: ai)?",
    "microsoft",
    "kimi",
    r"moonshot(?: ai)?",
    r"(?:chat)?glm",
    r"zhipu(?: ai)?",
    "baidu",
    "baichuan",
    "doubao",
    "bytedance",
    r"intern(?:vl|lm)",
    r"huatuo(?:gpt)?",
    r"hugging ?face",
    "qwen",
    r"alibaba(?: cloud)?",
    "deepseek",
    "grok",
    "xai",
    "copilot",
    r"smol(?:vlm|lm)",
)
_KNOWN_IN_CHINESE = (
    *("通义千问", "通义实验室", "千问", "阿里云", "阿里巴巴", "文心一言", "深度求索", "智谱清言", "智谱"),
    *("豆包", "字节跳动", "月之暗面", "讯飞星火", "科大讯飞", "百川智能", "腾讯", "谷歌", "微软"),
)
# Models write their names with non-breaking hyphens and spaces too. A number such as 2:1 or 120 is the reading's own.
_JOIN = r"[-\u2010\u2011\u2013 \u00a0\u202f]"
_VERSION = (
    rf"(?:(?! \d+:\d| \d\d\d?\b){_JOIN}?[rv]?\d[a-z0-9]*+(?:\.\d+)?"
    rf"|{_JOIN}(?:sonnet|opus|haiku|pro|flash|mini|nano|turbo|vl|instruct))*"
)


class Masker:
    """Hides well-known models and makers, and the name and id of every model that the study has run."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def __call__(self, text: str) -> str:
        return self._names.sub(MASK, text)

    @cached_property
    def _names(self) -> re.Pattern[str]:
        pairs = Model.objects.filter(runs__study=self._study).values_list("name", "model_id")
        names = {name for pair in pairs for name in pair if len(name) > 2}
        # A name that is a plain word, such as PULSE, must not take that word out of clinical text.
        own = [
            f"(?-i:{re.escape(name)})" if name.isalpha() else re.escape(name)
            for name in sorted(names, key=lambda name: (-len(name), name))
        ]
        latin = "|".join([*own, f"(?:{'|'.join(_KNOWN)}){_VERSION}"])
        return re.compile(rf"(?<![a-z0-9])(?:{latin})(?![a-z0-9])|{'|'.join(_KNOWN_IN_CHINESE)}", re.IGNORECASE)


def anonymous(texts: list[str], study: Study) -> list[str]:
    return list(map(Masker(study), texts))
