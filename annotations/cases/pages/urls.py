from django.urls import path

from annotations.cases.pages import answers, attachments, cases, editing, screening

app_name = "cases"
urlpatterns = [
    path("attachments/<slug:sha256>/", attachments.attachment, name="attachment"),
    path("attachments/<slug:sha256>/calibration/", attachments.calibration, name="calibration"),
    path("cases/", cases.case_list, name="list"),
    path("cases/act/", cases.act, name="act"),
    path("cases/<int:case_id>/", cases.case, name="case"),
    path("cases/<int:case_id>/answers/", answers.answers, name="answers"),
    path("cases/<int:case_id>/edit/", editing.edit, name="edit"),
    path("cases/<int:case_id>/erase/", editing.erase, name="erase"),
    path("cases/sent/<int:response_id>/<slug:sha256>/", answers.image_sent, name="image_sent"),
    path("cases/masking/", attachments.masking, name="masking"),
    path("cases/masking/apply/", attachments.mask, name="mask"),
    path("cases/masking/<slug:sha256>/", attachments.thumbnail, name="thumbnail"),
    path("cases/screening/", screening.screening, name="screening"),
    path("cases/screening/replace/", screening.replace, name="replace"),
]
