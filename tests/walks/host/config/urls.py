from django.contrib import admin
from django.urls import include, path

from reports import views

urlpatterns = [
    path("admin/", admin.site.urls),
    path("accounts/", include("django.contrib.auth.urls")),
    path("own/search/", views.search),
    path("own/ask/", views.ask),
    path("own/ping/", views.Ping.as_view()),
]
