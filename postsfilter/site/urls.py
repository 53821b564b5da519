from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from postsfilter.site import views

# Django's groups grant nothing on this site. Only the forum's groups do.
admin.site.unregister(Group)
admin.site.site_header = admin.site.site_title = "PostsFilter"

urlpatterns = [
    path("login/", views.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.PasswordChange.as_view(), name="password_change"),
    path("setup/<str:secret>/", views.create_first_admin, name="setup"),
    # The admin's own login has no rate limit.
    path("admin/login/", views.Login.as_view()),
    path("admin/", admin.site.urls),
    *(
        path("", include(f"{app}.urls"))
        for app in ("postsfilter_reports", "postsfilter_workflows")
        if apps.is_installed(app)
    ),
    path("", include("postsfilter.urls")),
]

handler400 = views.bad_request
handler404 = views.not_found
