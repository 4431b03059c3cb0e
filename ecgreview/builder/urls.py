from django.urls import path

from ecgreview.builder.views import settings, tasks

app_name = "builder"
urlpatterns = [
    path("settings/", settings.edit, name="settings"),
    path("settings/preview/", settings.preview_instructions, name="preview_instructions"),
    path("instructions/<int:version>/", settings.instructions, name="instructions"),
    path("template.yaml", settings.template, name="template"),
    path("tasks/", tasks.index, name="tasks"),
    path("tasks/new/", tasks.add, name="add_task"),
    path("tasks/new/preview/", tasks.preview, name="preview_new_task"),
    path("tasks/<int:task_id>/", tasks.edit, name="edit_task"),
    path("tasks/<int:task_id>/preview/", tasks.preview, name="preview_task"),
    path("tasks/<int:task_id>/extend/", tasks.extend, name="extend_task"),
    path("tasks/<int:task_id>/remove/", tasks.remove, name="remove_task"),
]
