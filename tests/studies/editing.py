"""Changing a task's definition, and posting its editor as a browser would."""

from annotations.studies.definitions import TaskDefinition
from annotations.studies.design import task_definition_of
from annotations.studies.models import Task
from ecgreview.design.tasks import change_task


def edited(task, edit):
    """`edit` is given the definition as plain data, and its fields by slug."""
    document = task_definition_of(Task.objects.get(pk=task.pk)).model_dump(mode="json")
    edit(document, {field["slug"]: field for field in document["fields"]})
    return TaskDefinition.model_validate(document)


def change(task, edit):
    return change_task(task, edited(task, edit), None)


def in_task(**settings):
    return lambda task, fields: task.update(settings)


def in_field(slug, /, **settings):
    return lambda task, fields: fields[slug].update(settings)


def in_option(slug, position, **settings):
    return lambda task, fields: fields[slug]["options"][position].update(settings)


def with_option(slug, value):
    return lambda task, fields: fields[slug]["options"].append(value)


def with_field(position=99, **settings):
    return lambda task, fields: task["fields"].insert(position, settings)


def as_posted(form):
    posted = {}
    for field in form:
        value = field.value()
        if value is not None and value is not False:
            posted[field.html_name] = value.replace("\n", "\r\n") if isinstance(value, str) else value
    for name, rows in getattr(form, "rows", {}).items():
        for row in rows:
            posted.setdefault(form.add_prefix(name), []).append(row.prefix)
            posted |= as_posted(row)
    return posted
