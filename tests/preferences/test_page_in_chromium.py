import pytest
from playwright.sync_api import expect

from notifications.preferences.links import unsubscribe_url
from tests.preferences.support import ADA, stored

pytest_plugins = ["tests.browser"]

PHONE = {"width": 360, "height": 740}
NO_NEWS_EMAIL = {"categories": {"news": {"channels": {"email": False}}}}


@pytest.fixture
def page(new_page, ada):
    page = new_page(viewport=PHONE, java_script_enabled=False)
    page.goto(unsubscribe_url(ada.id, "news"))
    return page


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def test_a_person_unsubscribes_and_thinks_better_of_it(page, ada):
    press(page, "Unsubscribe")
    expect(page.get_by_role("heading")).to_have_text("You are unsubscribed")
    assert stored(ada) == NO_NEWS_EMAIL
    press(page, "Undo")
    expect(page.get_by_role("heading")).to_have_text("Stop emails about “News”?")
    assert stored(ada) == {}


def test_the_preference_page_shows_an_unsubscription_and_takes_it_back(page, ada):
    press(page, "Unsubscribe")
    press(page, "Manage all preferences", "link")
    email = page.get_by_role("list", name="News").get_by_role("switch", name="Email")
    expect(email).not_to_be_checked()
    email.click()
    expect(email).to_be_checked()
    assert stored(ada) == {"categories": {"news": {"channels": {"email": True}}}}


def test_a_person_sets_quiet_hours_and_a_digest(page, ada):
    press(page, "Manage all preferences", "link")
    press(page, "Quiet hours", "switch")
    page.get_by_label("From", exact=True).fill("23:30")
    press(page, "Save times")
    press(page, "Weekly")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Weekly")
    expect(page.get_by_role("status")).to_be_in_viewport()
    assert stored(ada) == {"quiet_hours": {"start": "23:30", "end": "07:00"}, "digest": "weekly"}


def test_the_keyboard_keeps_its_place_and_reaches_undo_next(page, ada):
    press(page, "Manage all preferences", "link")
    switch = page.get_by_role("switch", name="Mentions")
    switch.press("Space")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    expect(switch).to_have_accessible_description("Saved.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(switch).to_be_checked()
    assert stored(ada) == {}


@pytest.mark.parametrize(("locale", "scheme"), [("en", "light"), ("de", "dark"), ("ja", "light")])
def test_the_pages_fit_the_narrowest_phone_and_load_nothing_else(new_page, api, ada, locale, scheme):
    api.patch("recipients/ada", {"locale": locale})
    api.patch("policy", {"categories": {"news": {"label": {"en": "Long" * 25}}}})
    api.patch(ADA, {"quiet_hours": {"start": "22:00", "end": "07:00"}, **NO_NEWS_EMAIL})
    page, requested, complaints = (
        new_page(viewport={"width": 320, "height": 568}, color_scheme=scheme),
        [],
        [],
    )
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    urls = [unsubscribe_url(ada.id, "news") + path for path in ("", "/preferences")]
    for url in urls:
        page.goto(url)
        assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.lang]") == [
            320,
            locale,
        ]
    background = "rgb(15, 17, 22)" if scheme == "dark" else "rgb(244, 245, 248)"
    expect(page.locator("body")).to_have_css("background-color", background)
    assert (requested, complaints) == (urls, [])
