"""Values derived from a study's evidence, kept for as long as its fingerprint stays the same."""

import ctypes
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

from celery import shared_task
from django.utils import timezone

from annotations.errors import Refusal
from annotations.studies.models import Study
from annotations.work import workers
from annotations.work.outages import outage_of
from evaluations.results.scoring.cache import store
from evaluations.results.scoring.comparisons import Results, compute_results
from evaluations.results.scoring.evidence import Evidence, load_evidence
from evaluations.results.scoring.fingerprint import Fingerprint, era_of, fingerprint_of, present_fingerprint
from evaluations.results.scoring.scope import EVERYTHING, Scope

T = TypeVar("T")
P = ParamSpec("P")

LARGE = 30_000
"""Above this size, as the fingerprint gives it, no request waits for a computation, unless Redis is away."""
_EVIDENCE_SECONDS = 30
_FAILED = "These results could not be computed. The server’s log says why."


@dataclass(frozen=True)
class Latest(Generic[T]):
    value: T | None
    """None until it has first been computed."""
    fresh: bool
    """If not, the inputs have changed since and it is being computed: say so, and ask again shortly."""
    computed_at: datetime | None


class _Wish(NamedTuple):
    scope: Scope
    compute: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def slot(self) -> str:
        name = self.compute.__module__, self.compute.__qualname__
        return hashlib.sha256(repr((self.scope, name, self.args, self.kwargs)).encode()).hexdigest()


class _Kept(NamedTuple):
    digest: str
    at: datetime
    value: Any
    failure: str = ""


class _Loaded(NamedTuple):
    fingerprint: Fingerprint
    evidence: Evidence


_loaded: dict[tuple[int, Scope], _Loaded] = {}


def derived(
    study: Study, scope: Scope, compute: Callable[Concatenate[Evidence, P], T], *args: P.args, **kwargs: P.kwargs
) -> Latest[T]:
    """`compute(evidence, *args)`, at once for a small study and by a worker for a large one.

    `compute` is a module's function that changes nothing. Its arguments are plain values that `repr` tells apart.
    """
    wish, fingerprint = _Wish(scope, compute, args, kwargs), present_fingerprint(study)
    kept = _find(study, wish, fingerprint)
    if not (kept and kept.digest == fingerprint.digest):
        if fingerprint.size > LARGE and store().wish(study.pk, pickle.dumps(wish)):
            workers.wake(recompute, study.pk)
            return Latest(kept.value, False, kept.at) if kept and not kept.failure else Latest(None, False, None)
        kept = _compute(study, wish, fingerprint)
    if kept.failure:
        raise Refusal(kept.failure)
    return Latest(kept.value, True, kept.at)


def derived_now(
    study: Study, scope: Scope, compute: Callable[Concatenate[Evidence, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """The same, but always fresh, however long it takes: for commands, exports and jobs."""
    wish, fingerprint = _Wish(scope, compute, args, kwargs), present_fingerprint(study)
    value: T = _fresh(study, wish, fingerprint).value
    return value


def results_of(study: Study, scope: Scope = EVERYTHING) -> Latest[Results]:
    return derived(study, scope, compute_results)


def forget(study: Study) -> None:
    store().forget(study.pk)
    _loaded.clear()


@shared_task  # type: ignore[untyped-decorator]
def recompute(study_id: int) -> None:
    """A wish that is lost with its worker is made again by the page that waits for it."""
    with store().turn(study_id) as ours:
        while ours and not workers.stopping.is_set() and (pickled := store().next_wish(study_id)):
            study, wish = Study.objects.get(pk=study_id), pickle.loads(pickled)
            fingerprint = fingerprint_of(study)
            try:
                _fresh(study, wish, fingerprint)
            except Refusal as refusal:
                _keep(study, wish, fingerprint, None, str(refusal))
            except Exception as error:
                if not outage_of(error):
                    _keep(study, wish, fingerprint, None, _FAILED)
                raise
            _return_memory()


def _return_memory() -> None:
    """glibc holds freed memory for the thread that used it, and the next computation may be another thread's."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _find(study: Study, wish: _Wish, fingerprint: Fingerprint) -> _Kept | None:
    pickled = store().get(study.pk, f"{fingerprint.era}:{wish.slot}")
    return pickle.loads(pickled) if pickled else None


def _fresh(study: Study, wish: _Wish, fingerprint: Fingerprint) -> _Kept:
    kept = _find(study, wish, fingerprint)
    return (
        kept if kept and kept.digest == fingerprint.digest and not kept.failure else _compute(study, wish, fingerprint)
    )


def _compute(study: Study, wish: _Wish, fingerprint: Fingerprint) -> _Kept:
    loaded = _evidence(study, wish.scope, fingerprint)
    return _keep(study, wish, loaded.fingerprint, wish.compute(loaded.evidence, *wish.args, **wish.kwargs))


def _keep(study: Study, wish: _Wish, fingerprint: Fingerprint, value: Any, failure: str = "") -> _Kept:
    kept = _Kept(fingerprint.digest, timezone.now(), value, failure)
    store().put(study.pk, f"{fingerprint.era}:{wish.slot}", pickle.dumps(kept))
    if era_of(study) != fingerprint.era:  # A case was erased meanwhile.
        forget(study)
    return kept


def _evidence(study: Study, scope: Scope, fingerprint: Fingerprint) -> _Loaded:
    """A page asks for several values in a row, so the last evidence is held for a short while."""
    held = _loaded.get((study.pk, scope))
    if held and held.fingerprint == fingerprint:
        return held
    del held
    _loaded.clear()
    if fingerprint.size > LARGE:
        _return_memory()
    evidence = load_evidence(Study.objects.get(pk=study.pk), scope)
    if fingerprint_of(study) != fingerprint:
        # It was read while something changed, so it stands for no one state and is never found fresh again.
        return _Loaded(replace(fingerprint, digest=""), evidence)
    loaded = _loaded[study.pk, scope] = _Loaded(fingerprint, replace(evidence, fingerprint=fingerprint))
    timer = threading.Timer(_EVIDENCE_SECONDS, _loaded.pop, [(study.pk, scope), None])
    timer.daemon = True
    timer.start()
    return loaded
