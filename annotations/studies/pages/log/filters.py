from datetime import date
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.text import slugify

from annotations.accounts.models import User
from annotations.studies.audit_actions import TOPICS, WORDS
from annotations.studies.models import AuditEntry, Study

_NOBODY = "none"


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}))


class LogFilters(forms.Form):
    """Narrows a study's log or, with no study, the site's. It offers only the people and steps that occur in it."""

    what = forms.ChoiceField(required=False)
    who = forms.ChoiceField(required=False)
    since = _day("From")
    until = _day("To")

    def __init__(self, query: QueryDict, study: Study | None) -> None:
        super().__init__(query)
        self._log = AuditEntry.objects.filter(study=study)
        self.names = dict(User.objects.filter(pk__in=self._log.values("actor")).values_list("pk", "name"))
        if study:  # Members who share a name differ by a number.
            self.names |= dict(study.members.filter(user__in=self.names).values_list("user", "name"))
        people = sorted(self.names.items(), key=lambda person: person[1].casefold())
        self._offer("who", [("", "Anyone"), *people, (_NOBODY, "System")])

        taken = set(self._log.values_list("action", flat=True).distinct())
        topics = [(slugify(topic), topic) for topic, actions in TOPICS.items() if taken & actions.keys()]
        steps = sorted(((action, WORDS.get(action, action)) for action in taken), key=lambda step: step[1])
        self._offer("what", [("", "Anything"), ("Topics", topics), ("Steps", steps)])

    def _offer(self, name: str, choices: list[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def clean_until(self) -> date | None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("This is before the first day.")
        return until  # type: ignore[no-any-return]

    @property
    def chosen(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.cleaned_data.items() if value} if self.is_valid() else {}

    def entries(self) -> QuerySet[AuditEntry]:
        """None while a filter is wrong, so that the whole log is never taken for the part that was asked for."""
        if not self.is_valid():
            return self._log.none()
        entries, chosen = self._log, self.cleaned_data
        if what := chosen["what"]:
            topics = {slugify(topic): list(actions) for topic, actions in TOPICS.items()}
            entries = entries.filter(action__in=topics.get(what, [what]))
        if who := chosen["who"]:
            entries = entries.filter(actor=None if who == _NOBODY else who)
        if since := chosen["since"]:
            entries = entries.filter(at__date__gte=since)
        if until := chosen["until"]:
            entries = entries.filter(at__date__lte=until)
        return entries
