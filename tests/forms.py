"""The forms of a page, with what a browser would send for each if nothing were touched."""

from dataclasses import dataclass, field
from html.parser import HTMLParser


@dataclass
class Form:
    action: str
    method: str
    values: dict = field(default_factory=dict)
    """By name, a list. It is empty for boxes and buttons of which none is ticked."""
    text: str = ""
    has_button: bool = False
    """Whether one sends it to its own action."""

    @property
    def filled(self):
        return {name: values for name, values in self.values.items() if any(values)}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self.form, self.textarea, self.select = [], None, None, None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.form = Form(attrs.get("action") or "", attrs.get("method", "get"))
            self.forms.append(self.form)
        elif self.form and tag == "button":
            self.form.has_button |= attrs.get("type") != "button" and "formaction" not in attrs
        elif self.form and tag == "option" and self.select is not None:
            if "selected" in attrs or not (self.select or self.multiple):
                self.select[:] = [*(self.select if self.multiple else []), attrs.get("value") or ""]
        elif self.form and tag in ("input", "textarea", "select") and "name" in attrs and "disabled" not in attrs:
            values, kind = self.form.values.setdefault(attrs["name"], []), attrs.get("type")
            if tag == "textarea":
                self.textarea = values
                values.append("")
            elif tag == "select":
                self.select, self.multiple = values, "multiple" in attrs
            elif kind in ("checkbox", "radio"):
                values += [attrs.get("value", "on")] if "checked" in attrs else []
            elif kind != "file":
                values.append(attrs.get("value") or "")

    def handle_data(self, data):
        if self.textarea:
            self.textarea[-1] += data if self.textarea[-1] else data.removeprefix("\n")
        elif self.form:
            self.form.text += data

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        elif tag in ("textarea", "select"):
            self.textarea = self.select = None


def forms_of(page):
    parser = _Parser()
    parser.feed(page)
    return parser.forms
