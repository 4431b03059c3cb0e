from django import template

from ecgreview.operations.presence import absence

register = template.Library()
register.simple_tag(absence, name="absence_of_workers")
