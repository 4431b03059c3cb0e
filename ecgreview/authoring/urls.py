from django.urls import path

from annotations.reads.views import adjudicating
from ecgreview.authoring.views import amending, writing

app_name = "senior"
urlpatterns = [
    path("adjudicate/<uuid:draft_id>/return/", adjudicating.return_to_author, name="return"),
    path("adjudicate/<uuid:draft_id>/exclude/", adjudicating.exclude_case, name="exclude"),
    path("write/", writing.authored, name="authored"),
    path("write/<uuid:draft_id>/", writing.write, name="write"),
    path("write/<uuid:draft_id>/save/", writing.save, name="save"),
    path("write/<uuid:draft_id>/set-aside/", writing.set_aside, name="set_aside"),
    path("write/<uuid:draft_id>/attach/", writing.attach, name="attach"),
    path("write/<uuid:draft_id>/detach/<str:sha256>/", writing.detach, name="detach"),
    path("write/<uuid:draft_id>/discard/", writing.discard, name="discard"),
    path("write/choices/<int:item_id>/", writing.choices, name="choices"),
    path("references/", amending.references, name="references"),
    path("references/<int:item_id>/", amending.history, name="history"),
    path("references/<int:item_id>/amend/", amending.amend, name="amend"),
]
