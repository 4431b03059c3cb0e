from django.urls import path

from annotations.reads.views import adjudicating, reading

app_name = "reads"
urlpatterns = [
    path("read/", reading.next_case, name="next"),
    path("read/<uuid:draft_id>/", reading.read, name="read"),
    path("read/<uuid:draft_id>/save/", reading.save_read, name="save_read"),
    path("read/<uuid:draft_id>/skip/", reading.skip_read, name="skip_read"),
    path("adjudicate/", adjudicating.next_dispute, name="next_adjudication"),
    path("adjudicate/<uuid:draft_id>/", adjudicating.adjudicate, name="adjudicate"),
    path("adjudicate/<uuid:draft_id>/save/", adjudicating.save_adjudication, name="save_adjudication"),
    path("adjudicate/<uuid:draft_id>/skip/", adjudicating.skip_adjudication, name="skip_adjudication"),
]
