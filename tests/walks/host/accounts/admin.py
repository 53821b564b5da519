from django.contrib import admin

from accounts.models import Account

admin.site.register(Account, search_fields=["address"], ordering=["address"])
