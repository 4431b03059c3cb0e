"""The REST API."""

from ecgreview.settings.base import env

API_REQUESTS_PER_MINUTE = env.int("ECGREVIEW_API_REQUESTS_PER_MINUTE", 600)
API_TOKEN_DAYS = env.int("ECGREVIEW_API_TOKEN_DAYS", 365)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["ecgreview.api.authentication.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_THROTTLE_CLASSES": ["ecgreview.api.authentication.Throttle"],
    "DEFAULT_PARSER_CLASSES": ["ecgreview.api.inputs.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "ecgreview.api.errors.as_json",
    "UNICODE_JSON": False,  # An error may quote a lone surrogate, which UTF-8 cannot hold.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "ecgreview API",
    "VERSION": "1",
    "DESCRIPTION": (
        "A token acts as its owner, with the same roles and the same blinding as on the pages. "
        "To read a list, follow `next` until it is null. A filter may be given several times, for any of the values."
    ),
    "TAGS": [{"name": name} for name in ("Studies", "Cases", "Imports", "Runs", "Answers", "Results")],
    "DISABLE_DOCSTRING_DESCRIPTIONS": True,
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
    "POSTPROCESSING_HOOKS": [],  # Choices stay beside their fields.
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}
