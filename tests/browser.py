"""Finding and checking things on a page in Chromium."""

from axe_playwright_python.sync_playwright import Axe


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def assert_accessible(page):
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.wait_for_timeout(100)
        violations = [
            each for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")
        ]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == [], scheme
