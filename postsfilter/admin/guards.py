"""Base classes for Django's admin that refuse a stale save, and ask before a change with side effects."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from postsfilter.confirmation import Consequence, Unconfirmed, fingerprint
from postsfilter.db.connection import lock_names, write_transaction
from postsfilter.errors import PostsFilterError
from postsfilter.people.administering import administering
from postsfilter.permissions.guardian import Guardian

_SAVE_ERROR = "postsfilter.save_error"


class GuardedForm(forms.ModelForm):  # type: ignore[type-arg]
    revision = forms.CharField(required=False, widget=forms.HiddenInput)
    confirmation = forms.CharField(required=False, widget=forms.HiddenInput, label="Save anyway")

    # The error that saving these same values has just raised.
    save_error: PostsFilterError | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["revision"] = "" if self.instance._state.adding else fingerprint(self.stored_values())
        if isinstance(self.save_error, Unconfirmed):
            checkbox = forms.CheckboxInput({"value": self.save_error.confirmation}, check_test=lambda _: False)
            self.fields["confirmation"] = forms.BooleanField(required=False, widget=checkbox, label="Save anyway")
        # After Back, a browser would put older values into a form that has the newest revision.
        for field in self.fields.values():
            field.widget.attrs.setdefault("autocomplete", "off")

    def stored_values(self) -> list[object]:
        """The stored values that saving the form could overwrite. Their fingerprint is the form's revision."""
        return [self.initial.get(name) for name in self.fields if name in self.initial]

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("revision") not in ("", self.initial["revision"]):
            raise ValidationError(
                f"This {self.instance._meta.verbose_name} has changed since you opened it, so nothing was saved."
                " Open it again from the list, and repeat your change."
            )
        if isinstance(self.save_error, Unconfirmed):
            raise ValidationError(
                [*map(str, self.save_error.consequences), "To go ahead, tick “Save anyway” and save."]
            )
        if self.save_error:
            raise ValidationError(str(self.save_error))
        return super().clean()


class GuardedAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """Saves a row and its inlines in one `administering()` block. Its form must be a `GuardedForm`."""

    def store(self, guardian: Guardian, row: Any) -> list[Consequence]:
        row.save()
        return []

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method == "POST":
            try:
                with write_transaction():
                    lock_names()
                    return super().changeform_view(request, *args, **kwargs)
            except PostsFilterError as error:
                # The admin shows only validation errors, so the view runs again and the form raises this one.
                request.META[_SAVE_ERROR] = error
        return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)
        return type(form.__name__, (form,), {"save_error": request.META.get(_SAVE_ERROR)})

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        (title, first), *others = super().get_fieldsets(request, obj)
        return [(title, {**first, "fields": ("confirmation", "revision", *first["fields"])}), *others]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Does nothing: `save_related` saves the row together with its inlines."""

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        guardian = Guardian(request.user)
        with administering(guardian, form.cleaned_data["confirmation"]) as consequences:
            consequences += self.store(guardian, form.instance)
            super().save_related(request, form, formsets, change)
