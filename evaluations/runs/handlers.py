"""A handler builds the requests of one kind of run and uses the replies. Sending, limits and storing are shared."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.utils.module_loading import import_string

from evaluations.llm.messages import Reply, RequestSettings, Turn
from evaluations.runs.models import Call, Run


@dataclass(frozen=True)
class Request:
    """`case_id` is the case whose data this holds. A request that brings its own `reply` is sent nowhere."""

    turns: list[Turn]
    settings: RequestSettings
    case_id: int
    reply: Reply | None = None


class Unusable(Exception):
    """The reply cannot be used, so the model is asked again, a bounded number of times. The message says why."""


class Handler(ABC):
    """One is made for each small batch of a run's calls."""

    @abstractmethod
    def load(self, calls: Sequence[Call]) -> None:
        """Fetch what these calls need, in few queries."""

    @abstractmethod
    def request(self, call: Call) -> Request:
        """What to ask. A Refusal fails the call. On a retry, the call has the last try's `reply` and `error`."""

    @abstractmethod
    def accept(self, call: Call, request: Request, reply: Reply) -> None:
        """Use the reply, in the transaction that stores it, or raise Unusable, which undoes nothing written."""

    def fail(self, call: Call) -> None:  # noqa: B027
        """The call has been given up. Its `state` says whether it failed or was withheld, which may be all it takes."""

    def reopen(self, run: Run) -> None:  # noqa: B027
        """The calls that had been given up are queued again."""


def handler_of(run: Run) -> Handler:
    # Named in the settings, because the judge's lives in a package above this one.
    handler: Handler = import_string(settings.CALL_HANDLERS[run.purpose])()
    return handler
