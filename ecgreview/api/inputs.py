"""Reading queries and bodies. Nothing is passed over: a filter that was ignored would give wrong numbers."""

from collections.abc import Mapping
from typing import IO, Any, ClassVar

from django.utils.datastructures import MultiValueDict
from rest_framework import parsers, serializers
from rest_framework.exceptions import ParseError, ValidationError

from annotations.errors import Refusal

MOST_VALUES = 200


class Input(serializers.Serializer[Any]):
    """By itself, it is the input of a route that takes nothing."""

    example: ClassVar[dict[str, object]] = {}

    @classmethod
    def read(cls, given: object) -> dict[str, Any]:
        reader = cls(data=given)
        if isinstance(given, MultiValueDict):
            reader.initial_data = {name: reader._one_or_all(name, values) for name, values in given.lists()}
        try:
            reader.is_valid(raise_exception=True)
        except Refusal as refusal:
            raise ValidationError(str(refusal)) from None
        return dict(reader.validated_data)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            fault = f"Not known here. This takes {', '.join(self.fields) or 'nothing'}."
            raise ValidationError({unknown[0]: [fault]})
        return super().to_internal_value(data)

    def _one_or_all(self, name: str, values: list[Any]) -> Any:
        if name not in self.fields or isinstance(self.fields[name], serializers.ListField):
            return values
        if len(values) > 1:
            raise ValidationError({name: ["Give this only once."]})
        return values[0]


class JSONParser(parsers.JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            return super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None


class Sized(Input):
    page_size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


class Paged(Sized):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)


class Revealing(Input):
    unblind = serializers.BooleanField(
        default=False, help_text="Go on even though this ends your blindness to cases that you may yet read or grade."
    )


def any_of(help_text: str = "", *, lookup: str = "", choices: list[str] | None = None) -> serializers.ListField:
    """A filter that may be given several times. With a `lookup`, it is read as an argument of `QuerySet.filter`."""
    value = serializers.ChoiceField(choices) if choices else serializers.CharField(allow_blank=True)
    source: dict[str, Any] = {"source": f"{lookup}__in"} if lookup else {}
    return serializers.ListField(child=value, required=False, max_length=MOST_VALUES, help_text=help_text, **source)
