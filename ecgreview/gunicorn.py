"""gunicorn's configuration, which it reads from the names in this module."""

from logging.config import dictConfig

from django.conf import settings
from gunicorn.glogging import Logger

from ecgreview import logs


class SiteLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's own lines the way of all others, from the first one on."""

    def setup(self, cfg: object) -> None:
        dictConfig(settings.LOGGING)
        logs.take_over()


wsgi_app = "ecgreview.wsgi"
workers = settings.WEB_PROCESSES
threads = 4
limit_request_line = 8190  # The most that it allows, for filters with many values.
logger_class = SiteLogger
control_socket_disable = True
