"""The pages in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import ask_for_leave, bring, chromium, reaches, serving_leave, tab
from tests.server.serving import TOKEN, until

expect.set_options(timeout=30_000)


# Playwright runs an event loop in this thread, so it must end before other modules' tests begin.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def client():
    with serving_leave() as client:
        trip = (Path(__file__).parent / "trip.yaml").read_text()
        client.post("/workflow", json={"definition": trip}).raise_for_status()
        yield client


@pytest.fixture
def page(browser, client):
    with tab(browser, client) as page:
        yield page


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def enter(page, target=None):
    if target is not None:
        tab_to(page, target)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_the_leave_request_by_keyboard_alone(page, client):
    ask_for_leave(client, "leave", "keyboard@example.com")
    page.goto("/")
    enter(page, page.get_by_role("link", name="Inbox"))
    enter(page, page.get_by_role("listitem").filter(has_text="keyboard@").get_by_role("link"))
    days, note = page.get_by_label("Days off"), page.get_by_label("Note for the reviewer")
    expect(page.get_by_role("radio", name="holiday")).to_be_checked()
    tab_to(page, days)
    page.keyboard.type("0")
    tab_to(page, note)
    page.keyboard.type('A "long" <b>weekend</b>')
    enter(page)

    expect(page.get_by_role("alert")).to_be_focused()
    expect(days).to_have_accessible_description("0 is less than the minimum of 1.")
    expect(days).to_have_attribute("aria-invalid", "true")
    expect(days).to_have_value("0")
    expect(note).to_have_value('A "long" <b>weekend</b>')
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(days).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("5")
    enter(page)
    expect(page.get_by_role("status")).to_contain_text("The task is done")

    # The run may not have got there when the page is drawn.
    until(lambda: "ManagerReview" in client.get("/tasks?run=leave").text)
    enter(page, page.get_by_role("link", name="Refresh"))
    expect(page.locator(".node.waiting .name")).to_have_text("ManagerReview")
    enter(page, page.get_by_role("link", name="ManagerReview"))
    expect(page.get_by_text("Approve 5 days off")).to_be_visible()
    stale = page.context.new_page()
    stale.goto(page.url)
    page.bring_to_front()
    tab_to(page, page.get_by_role("radio", name="Yes"))
    page.keyboard.press("Space")
    enter(page, page.get_by_role("button", name="Submit"))

    reaches(client, "leave", "completed")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("leave_request completed")
    visited = "Request CheckBalance Route NeedsReview ChooseReviewer ManagerReview CheckReview Notify"
    visited += " TellEmployee TellManager TellPayroll"
    expect(page.locator(".timeline b")).to_have_text(visited.split())
    expect(page.locator(".node.completed .name")).to_have_text(f"start {visited} all end".split())
    labels = ["otherwise", "otherwise", "$.route == manager", "$.review.approved == true"]
    expect(page.locator(".edge.taken text")).to_have_text(labels)
    assert "keyboard@example.com: 5 days, holiday" in client.get("/runs/leave").text

    stale.bring_to_front()
    stale.get_by_role("radio", name="No").check()
    press(stale, "Submit")
    expect(stale.get_by_role("heading", level=1)).to_have_text("This task is already done")


def test_a_form_with_every_kind_of_field(page, client):
    bring(client, "trip", "trip")
    page.goto("/ui/run?id=trip")
    enter(page, page.get_by_role("link", name="Plan"))
    page.get_by_label("Purpose").fill("\nTwo\nlines, ünï")
    page.get_by_label("Leaves on").fill("2030-01-31")
    page.get_by_label("Meeting").fill("2030-02-01T09:30")
    page.get_by_role("radiogroup", name="Urgent").get_by_label("No").check()
    page.get_by_label("Office").select_option(label="Cusco")
    page.get_by_label("visa").check()
    page.get_by_label("Name").fill("First")
    page.get_by_role("textbox", name="Stops 1").fill("Lima")
    page.get_by_label("Extra").fill('{"bags": 2}')
    for button, field, text in [
        ("Add Deputy", page.get_by_role("group", name="Deputy").get_by_label("Name"), "Second"),
        ("Add to Stops", page.get_by_role("textbox", name="Stops 2"), "Puno"),
    ]:
        press(page, button)
        expect(field).to_be_focused()
        page.keyboard.type(text)
    press(page, "Remove Stops 1")
    expect(page.get_by_role("button", name="Add to Stops")).to_be_focused()
    enter(page, page.get_by_role("textbox", name="Stops 1"))
    reaches(client, "trip", "completed")
    assert client.get("/runs/trip").json()["output"]["trip"] == {
        "purpose": "\nTwo\nlines, ünï",
        "leaves": "2030-01-31",
        "meeting": "2030-02-01T09:30:00Z",
        "budget": 250.5,
        "urgent": False,
        "office": "Cusco",
        "needs": ["visa"],
        "traveller": {"name": "First", "deputy": {"name": "Second"}},
        "stops": ["Puno"],
        "extra": {"bags": 2},
    }


def test_a_run_is_suspended_resumed_and_cancelled_after_signing_in(browser):
    with serving_leave(token=TOKEN) as client, tab(browser, client) as page:
        ask_for_leave(client, "steered")
        page.goto("/ui/run?id=steered")
        page.get_by_label("token").fill(TOKEN)
        press(page, "Sign in")
        press(page, "Suspend")
        reaches(client, "steered", "suspended")
        press(page, "Resume")
        reaches(client, "steered", "waiting")
        expect(page.get_by_role("button", name="Cancel the run")).to_be_hidden()
        tab_to(page, page.get_by_role("button", name="Cancel…"))
        page.keyboard.press("Enter")
        enter(page, page.get_by_role("button", name="Cancel the run"))
        expect(page.get_by_role("heading", level=1)).to_have_text("leave_request cancelled")
        press(page, "Sign out")
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_pages_fit_a_phone_and_follow_its_colours(browser, client):
    bring(client, "trip", run := "a" * 150)
    ask_for_leave(client, "phone")
    with tab(browser, client, viewport={"width": 320, "height": 600}, color_scheme="dark") as page:
        page.goto(f"/ui/run?id={run}")
        form = page.get_by_role("link", name="Plan").get_attribute("href")
        for address in ("/", "/ui/inbox", form, "/ui/run?id=phone"):
            page.goto(address)
            assert page.evaluate("document.documentElement.scrollWidth") == 320, address
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
        assert (
            page.evaluate("""[...document.querySelectorAll('.node > text')].filter(text =>
            text.getBBox().width > text.parentNode.querySelector('rect, polygon').getBBox().width).length""")
            == 0
        )
