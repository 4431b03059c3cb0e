from django.urls import path

from annotations.reads.views import own_reads, reading

app_name = "reading"
urlpatterns = [
    path("read/mine/", own_reads.mine, name="mine"),
    path("read/ahead/", reading.signals_ahead, name="ahead"),
    path("read/<uuid:draft_id>/reopen/", own_reads.reopen, name="reopen"),
    path("read/<uuid:draft_id>/flag/<slug:kind>/", reading.flag_case, name="flag"),
]
