"""Whether a reply ended by the model's own doing. Only the endings listed here are scored; any other is a fault."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from evaluations.llm.messages import Endpoint, Fault, Finish, RequestSettings, Turn

_WORDS = {
    Finish.COMPLETE: "complete completed stop stop_sequence end_turn eos eos_token",
    Finish.CUT_OFF: "cut_off length max_tokens max_output_tokens model_length model_context_window_exceeded "
    "continuation repetition",
    Finish.REFUSED: "refused refusal content_filter content_filtered guardrail_intervened sensitive safety recitation "
    "blocklist prohibited_content spii image_safety image_prohibited_content model_armor jailbreak escalation",
}
FINISHES = {word: finish for finish, words in _WORDS.items() for word in words.split()}
"""By the providers' own words, in lower case."""

_ACCOUNT_OFF = "pup_limited_disabled"
FAILURES = {"error", "abort", "aborted", "insufficient_system_resource", "network_error", "other", _ACCOUNT_OFF}
"""The endings that are known to be the provider's failure."""

_CONTEXT_SIZES = [2**power for power in range(11, 19)]
# Ollama cuts a prompt that is too long to its context, to one token less, or to two tokens more than half of it.
_CUT_PROMPTS = {tokens for size in _CONTEXT_SIZES for tokens in (size, size - 1, size // 2 + 2)}
# English runs to about four characters a token.
_MOST_CHARACTERS_A_TOKEN = 7
_OLLAMA_PORT = 11434
# Like llava:7b. OpenAI's fine-tuned models (ft:gpt-4o:...) and Bedrock's (...-v1:0) have colons too.
_OLLAMA_NAME = re.compile(r"(?!ft:|.*-v\d+:\d+$)[^/]*:[^/]*")
# Under a lower limit, a whole answer of a letter or a word may well use every token.
_LEAST_TELLING_LIMIT = 16


class BadEnding(Exception):
    """A reply came but is not the model's answer. `tokens`, in and out, may be charged for all the same."""

    def __init__(self, kind: Fault, words: str, tokens: tuple[int, int]) -> None:
        super().__init__(words)
        self.kind, self.tokens = kind, tokens


def finish_of(ending: object, tokens: tuple[int, int]) -> Finish:
    # Gemini's compatible endpoint gives its own reason after a colon, as in "content_filter: OTHER".
    word = str(ending).rpartition(":")[2].strip().lower()
    if word in FINISHES:
        return FINISHES[word]
    raise BadEnding(Fault.SUSPENDED if word == _ACCOUNT_OFF else Fault.BROKEN_OFF, str(ending or ""), tokens)


def finish_of_completion(completion: dict[str, Any], endpoint: Endpoint, max_tokens: object) -> Finish:
    """In OpenAI's protocol, where small servers give no ending, and gateways may say "stop" whatever happened."""
    choice, tokens = completion["choices"][0], tokens_of(completion)
    ending = choice.get("finish_reason")
    # Ollama leaves the ending out only when it has abandoned the reply.
    if (ending or _is_ollama(completion, endpoint)) and (finish := finish_of(ending, tokens)) != Finish.COMPLETE:
        return finish
    written = _count((completion.get("usage") or {}).get("completion_tokens"))
    if written == max_tokens and written >= _LEAST_TELLING_LIMIT:
        return Finish.CUT_OFF
    return FINISHES.get(str(choice.get("native_finish_reason")).lower(), Finish.COMPLETE)


def tokens_of(completion: dict[str, Any]) -> tuple[int, int]:
    """The tokens in and out of a reply in OpenAI's protocol. xAI and Gemini count reasoning only in the total."""
    usage = completion.get("usage") or {}
    prompt, reply, total = (_count(usage.get(f"{name}_tokens")) for name in ("prompt", "completion", "total"))
    reasoning = _count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    if reasoning > reply:
        reply += reasoning
    return prompt, max(reply, total - prompt if prompt else 0)


def check_context(
    completion: dict[str, Any], endpoint: Endpoint, turns: Sequence[Turn], settings: RequestSettings
) -> None:
    """Raise if the counts show that the server's context was too small, which Ollama does not report."""
    prompt, reply = tokens = tokens_of(completion)
    characters = len(settings.system) + sum(len(turn.text) + len(turn.reply or "") for turn in turns)
    too_few = 0 < prompt < characters / _MOST_CHARACTERS_A_TOKEN
    is_ollama = _is_ollama(completion, endpoint)
    # A gateway may hide Ollama, but not its names.
    may_be_ollama = is_ollama or _OLLAMA_NAME.fullmatch(endpoint.model_id)
    if (prompt in _CUT_PROMPTS and (may_be_ollama or too_few)) or (is_ollama and too_few):
        raise BadEnding(Fault.TRUNCATED, f"it read only {prompt:,} tokens of the prompt", tokens)
    stopped_short = completion["choices"][0].get("finish_reason") == "length" and reply != settings.max_tokens
    if may_be_ollama and stopped_short and prompt + reply in _CONTEXT_SIZES:
        raise BadEnding(Fault.TRUNCATED, f"it was full at {prompt + reply:,} tokens", tokens)


def _is_ollama(completion: dict[str, Any], endpoint: Endpoint) -> bool:
    return completion.get("system_fingerprint") == "fp_ollama" or urlsplit(endpoint.base_url).port == _OLLAMA_PORT


def _count(tokens: object) -> int:
    """A count that makes no sense must not cost the reply."""
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 10**8 else 0
