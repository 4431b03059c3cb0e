app_name = "reads"
urlpatterns = []
