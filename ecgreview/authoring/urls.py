from annotations.reads import senior_urls

app_name = "senior"
urlpatterns = [*senior_urls.urlpatterns]
