from collections.abc import Callable
from dataclasses import dataclass

ROLES = {"lead", "reader", "senior", "grader"}
MEMBERS = ROLES
SIGNED_IN = ROLES | {"outsider", "other_lead", "admin"}
EVERYONE = SIGNED_IN | {"anonymous"}


@dataclass
class Route:
    """Who may use a route. `arguments` gives the URL's arguments other than `study`, and may create rows."""

    allowed: set[str]
    arguments: Callable = lambda world: {}
    method: str = "get"
