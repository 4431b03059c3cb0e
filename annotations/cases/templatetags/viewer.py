import json
from dataclasses import asdict
from typing import Any

from django import template

from annotations.cases.models import Case
from annotations.ecg import layouts

register = template.Library()

_PAPER = json.dumps(
    {"seconds": layouts.PAGE_SECONDS, "layouts": {name: asdict(layout) for name, layout in layouts.LAYOUTS.items()}}
)


@register.inclusion_tag("cases/viewer.html")
def viewer(case: Case) -> dict[str, Any]:
    return {"study": case.study, "attachments": case.attachments(), "paper": _PAPER, "layouts": layouts.LAYOUTS}
