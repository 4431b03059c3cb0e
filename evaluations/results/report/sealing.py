"""Keeps the words of cases out of snapshots.

Aggregates are sometimes named by a case's own words: a reason for exclusion, or an option that an item brings. A
snapshot stores a keyed hash in their place, and shows the words only while the study itself still holds them.
"""

import json
import re
from functools import cached_property
from typing import Any

from django.utils.crypto import salted_hmac

from annotations.cases.models import Item
from annotations.studies.models import Field, Study

_SEAL = re.compile(r"⟦([0-9a-f]{20})⟧")


class Seals:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._notes: dict[str, str] = {}

    @cached_property
    def options(self) -> set[str]:
        """Those that items bring."""
        lists = Item.objects.filter(case__study=self.study).exclude(options=[]).values_list("options", flat=True)
        return {option for options in lists.iterator() for option in options}

    def seal(self, text: str) -> str:
        return f"⟦{salted_hmac(f'snapshot {self.study.pk}', text, algorithm='sha256').hexdigest()[:20]}⟧"

    def label(self, label: str) -> str:
        return self.seal(label) if label in self.options else label

    def note(self, note: str) -> str:
        """A note may list the labels that a mean leaves out."""
        if note not in self._notes:
            named = sorted((option for option in self.options if option in note), key=len, reverse=True)
            listed = rf"(?<=[:,;] )(?:{'|'.join(map(re.escape, named))})(?=[,.;]| and |$)"
            self._notes[note] = re.sub(listed, lambda found: self.seal(found[0]), note) if named else note
        return self._notes[note]

    def struck_out(self, value: Any) -> Any:
        """Plain data without the options that its texts list. For what is drawn, where a seal could not be opened."""
        match value:
            case str():
                return _SEAL.sub("[an item’s option]", self.note(value))
            case dict():
                return {key: self.struck_out(each) for key, each in value.items()}
            case list():
                return list(map(self.struck_out, value))
        return value

    def opened(self, document: str) -> str:
        """JSON with its seals replaced by their words. Those that are gone stay distinct, since labels are keys."""
        if not _SEAL.search(document):
            return document
        reasons = self.study.cases.exclude(exclusion="").values_list("exclusion", flat=True).distinct()
        shared = (option.value for field in Field.objects.filter(task__study=self.study) for option in field.options)
        words = {self.seal(text): json.dumps(text)[1:-1] for text in {*self.options, *shared, *reasons}}
        return _SEAL.sub(lambda seal: words.get(seal[0], f"[no longer in the study, {seal[1][:6]}]"), document)
