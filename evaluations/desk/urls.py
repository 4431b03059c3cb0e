from django.urls import path

from evaluations.desk.views import manual, unparsed

app_name = "replies"
urlpatterns = [
    path("runs/<int:run_id>/pasting/", manual.overview, name="pasting"),
    path("runs/<int:run_id>/pasting/next/", manual.next_paste, name="next_paste"),
    path("pastes/<uuid:draft_id>/", manual.paste, name="paste"),
    path("pastes/<uuid:draft_id>/save/", manual.save, name="save_paste"),
    path("pastes/<uuid:draft_id>/skip/", manual.skip, name="skip_paste"),
    path("pastes/<uuid:draft_id>/correct/", manual.correct, name="correct_paste"),
    path("unparsed/", unparsed.overview, name="unparsed"),
    path("unparsed/next/", unparsed.next_resolution, name="next_resolution"),
    path("unparsed/parse-again/", unparsed.reparse, name="reparse"),
    path("unparsed/<uuid:draft_id>/", unparsed.resolve, name="resolve"),
    path("unparsed/<uuid:draft_id>/save/", unparsed.save, name="save_resolution"),
    path("unparsed/<uuid:draft_id>/skip/", unparsed.skip, name="skip_resolution"),
    path("unparsed/<uuid:draft_id>/resolved/", unparsed.resolved, name="resolved"),
    path("unparsed/<uuid:draft_id>/undo/", unparsed.undo, name="undo"),
]
