from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.validators import RegexValidator

from annotations.studies.models import Study, Task
from evaluations.llm.messages import Provider
from evaluations.runs.baselines import BASELINES
from evaluations.runs.catalogue import runnable_models
from evaluations.runs.models import Model
from evaluations.runs.plans import MAX_REPEATS

PROVIDERS = {
    Provider.OPENAI: "OpenAI",
    Provider.ANTHROPIC: "Anthropic",
    Provider.GOOGLE: "Google Gemini",
    Provider.OPENAI_COMPATIBLE: "OpenAI-compatible (Ollama, vLLM, llama.cpp)",
}


class ModelForm(forms.ModelForm[Model]):
    """A language model, from the browser or the command line."""

    name = forms.CharField(max_length=100, help_text="As it should appear in results.")
    provider = forms.ChoiceField(choices=[(provider.value, name) for provider, name in PROVIDERS.items()])
    model_id = forms.CharField(max_length=300, label="Model id", help_text="As the provider or server knows it.")
    base_url = forms.CharField(
        max_length=500,
        required=False,
        label="Address",
        help_text="For a server of your own. Ollama’s is http://localhost:11434/v1.",
    )
    key = forms.CharField(
        required=False,
        label="API key",
        help_text="Stored encrypted and never shown again. A local server needs none.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    key_env = forms.CharField(
        max_length=100,
        required=False,
        label="Or the environment variable that holds the key",
        validators=[
            RegexValidator(r"^[A-Za-z_]\w*$", "Give the variable’s name, such as OPENAI_API_KEY, not the key.")
        ],
    )
    concurrency = forms.IntegerField(min_value=1, max_value=256, initial=4, label="Calls at once")
    max_tokens = forms.IntegerField(
        min_value=1,
        max_value=10**7,
        required=False,
        label="Longest reply in tokens",
        help_text="Blank: the provider’s.",
    )

    class Meta:
        model = Model
        fields = ["name", "provider", "model_id", "base_url", "key", "key_env", "concurrency", "max_tokens"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.sealed_key:
            self.fields["key"].help_text = "A key is stored. Leave this blank to keep it."
        if self.instance.pk and self.instance.calls.filter(state="done").exists():
            for name in ("provider", "model_id"):
                self.fields[name].disabled = True
            self.fields["model_id"].help_text = "Fixed, because it has answered. Add another model for another id."

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name in BASELINES or Model.objects.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(f"There is already a model called '{name}'.")
        return name

    def clean_base_url(self) -> str:
        address: str = self.cleaned_data["base_url"]
        if not address:
            if self.cleaned_data.get("provider") == Provider.OPENAI_COMPATIBLE:
                raise forms.ValidationError("An OpenAI-compatible server needs its address.")
            return ""
        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise forms.ValidationError("The address must be like http://localhost:11434/v1.")
        if parts.password or parts.query:
            raise forms.ValidationError("An address is shown on pages, so it must not hold a password or key.")
        return address


class _ModelChoice(forms.ModelChoiceField[Model]):
    def label_from_instance(self, model: Model) -> str:
        where = urlsplit(model.base_url).netloc or PROVIDERS.get(model.provider)  # type: ignore[call-overload]
        return f"{model.name} ({where or 'built in, not a language model'})"


class LaunchForm(forms.Form):
    model = _ModelChoice(
        Model.objects.none(),
        widget=forms.RadioSelect,
        help_text="Each case’s ECG, clinical context and shown metadata go to the model you choose.",
    )
    tasks = forms.ModelMultipleChoiceField(Task.objects.none(), widget=forms.CheckboxSelectMultiple)
    repeats = forms.IntegerField(min_value=1, max_value=MAX_REPEATS, initial=1)

    def __init__(self, data: Any, study: Study) -> None:
        tasks = study.tasks.filter(items__isnull=False).distinct()
        super().__init__(data, initial={"tasks": tasks})
        self.fields["model"].queryset = runnable_models().order_by("-kind", "name")  # type: ignore[attr-defined]
        self.fields["tasks"].queryset = tasks  # type: ignore[attr-defined]
