from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme


def way_back(request: HttpRequest) -> str:
    """The page of this site that sent the visitor here and wants them back, or blank."""
    origin = request.GET.get("next", "")
    return origin if origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None) else ""
