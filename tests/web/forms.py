"""Sending a rendered form as a browser would."""

from bs4 import BeautifulSoup


def soup(response, status=200):
    assert response.status_code == status
    return BeautifulSoup(response.content, "html.parser")


def texts(element, selector):
    return [" ".join(each.text.split()) for each in element.select(selector)]


def press(client, form, label, **changes):
    """Presses the button with that label. A change of None unticks a box."""
    data = {each["name"]: each.text.removeprefix("\n") for each in form("textarea")}
    data |= {each["name"]: chosen["value"] for each in form("select") for chosen in each("option", selected=True)}
    for each in form.select("input[name]:not([type=submit])"):
        if each.get("type") != "checkbox":
            data[each["name"]] = each.get("value", "")
        elif each.has_attr("checked"):
            data[each["name"]] = each.get("value", "on")
    button = next(each for each in form.select("button, [type=submit]") if label in (each.text, each.get("value")))
    data |= {button["name"]: button.get("value", "")} if button.get("name") else {}
    return client.post(form["action"], {name: value for name, value in (data | changes).items() if value is not None})
