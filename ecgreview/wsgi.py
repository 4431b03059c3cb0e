from django.core.handlers.wsgi import WSGIHandler

from ecgreview.installation import prepare

prepare()
application = WSGIHandler()
