import gc

from django.core.handlers.wsgi import WSGIHandler
from django.utils import timezone

from ecgreview import logs
from ecgreview.installation import prepare

prepare()
logs.take_over()

from ecgreview.operations import presence  # noqa: E402  (It needs the models.)

presence.waiting_since = timezone.now()
application = WSGIHandler()
# The collector would otherwise search all that start-up loaded, every few requests.
gc.freeze()
