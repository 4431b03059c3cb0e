from django.forms.renderers import TemplatesSetting


class Renderer(TemplatesSetting):
    """Gives `{{ form }}` and `{{ field.as_field_group }}` one look on every page."""

    form_template_name = "components/form.html"
    field_template_name = "components/field.html"
