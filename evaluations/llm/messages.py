"""What goes to a language model and what comes back, in the same terms for every provider."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Provider(StrEnum):
    OPENAI = "openai"
    AZURE = "azure"
    ANTHROPIC = "anthropic"
    GOOGLE = "google"
    OPENAI_COMPATIBLE = "openai-compatible"
    AZURE_ENTRA = "azure-entra"
    BEDROCK = "bedrock"
    VERTEX = "vertex"


REASONING_EFFORTS = ("off", "low", "medium", "high")
USUAL_TIMEOUT_S = 180


@dataclass(frozen=True)
class Endpoint:
    """Where a model is served. A blank `base_url` is the provider's own. `timeout_s` covers the whole call."""

    provider: Provider
    model_id: str
    base_url: str = ""
    key: str = field(default="", repr=False)
    timeout_s: float = USUAL_TIMEOUT_S


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str


@dataclass(frozen=True)
class Turn:
    """A question. The earlier turns of a dialogue carry the model's own reply."""

    text: str
    images: tuple[Image, ...] = ()
    reply: str | None = None


@dataclass(frozen=True)
class RequestSettings:
    """None leaves a setting to the provider.

    `system` is the system prompt. `schema` is a JSON schema of an object, to which the reply's text is held if the
    model supports that. The reply's `settings_sent` shows whether it was sent, so the prompt must still ask for JSON.
    `reasoning` is one of REASONING_EFFORTS, and `extra` is merged into the request's body. Handlers leave those two
    alone: they are filled in from the run as the call is sent.
    """

    temperature: float | None = 0
    max_tokens: int | None = None
    system: str = ""
    schema: dict[str, Any] | None = None
    reasoning: str = ""
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outline:
    """A request as an SDK words it, ending in a dummy question. Outlines are shared, so none may be changed."""

    body: dict[str, Any]
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)


class Finish(StrEnum):
    COMPLETE = "complete"
    CUT_OFF = "cut_off"
    REFUSED = "refused"


@dataclass(frozen=True)
class Reply:
    """Whatever the model said, even nothing.

    `output_tokens` includes reasoning. `settings_sent` is read off the request, in the provider's own words, because
    some models do not take every setting.
    """

    text: str
    finish: Finish = Finish.COMPLETE
    reasoning: str = ""
    model_version: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    settings_sent: dict[str, Any] = field(default_factory=dict)


class Fault(StrEnum):
    BAD_KEY = "bad_key"
    QUOTA = "quota"
    NOT_FOUND = "not_found"
    UNREACHABLE = "unreachable"
    RATE_LIMITED = "rate_limited"
    OVERLOADED = "overloaded"
    TIMEOUT = "timeout"
    MALFORMED = "malformed"
    REJECTED = "rejected"
    FLAGGED = "flagged"
    BROKEN_OFF = "broken_off"
    SUSPENDED = "suspended"
    TRUNCATED = "truncated"
    # The rest are the caller's own findings.
    UNUSABLE = "unusable"
    FORBIDDEN = "forbidden"
    WITHHELD = "withheld"
    OUTAGE = "outage"


class CallError(Exception):
    """A call brought no reply. The message names the cause and the fix, and never holds the key.

    `tokens` are those in and out that the provider counted all the same. `uncounted` says that it gave no count,
    though the model may have done the work and been paid for it.
    """

    def __init__(
        self,
        kind: Fault,
        message: str,
        retry_after: float | None = None,
        tokens: tuple[int, int] = (0, 0),
        uncounted: bool = False,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.tokens = tokens
        self.uncounted = uncounted
