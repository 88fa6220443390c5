from playwright.sync_api import expect

from tests.support.server import ADMIN_KEY


def test_the_printed_link_signs_in_and_leaves_the_address_bar(tab, library):
    tab.start_afresh(key=None)
    tab.page.goto(f"/#key={ADMIN_KEY}")
    expect(tab.page.get_by_role("link", name="Collections", exact=True)).to_be_visible()
    assert ADMIN_KEY not in tab.page.url
    assert not tab.calls(ADMIN_KEY)
    expect(tab.page.get_by_text("not a medical device")).to_have_count(1)

    tab.button("Sign out").click()
    expect(tab.page.get_by_label("API key")).to_be_focused()
    assert ADMIN_KEY not in tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_wrong_key_is_explained_and_the_right_one_goes_on_to_the_link(tab, library):
    tab.start_afresh(key=None)
    tab.open("search", library, case="synthetic-004-0")
    tab.page.get_by_label("API key").fill("wrong")
    tab.page.keyboard.press("Enter")
    tab.shows("That is not a key of this server.")
    tab.assert_accessible()
    tab.expect_refusal(401)

    tab.page.get_by_label("API key").fill(f" {ADMIN_KEY} ")
    tab.page.keyboard.press("Enter")
    tab.shows("Case synthetic-004-0")
    assert ADMIN_KEY not in tab.page.evaluate("JSON.stringify(localStorage)")


def test_a_key_that_only_searches_is_offered_nothing_else(tab, client, library):
    tab.start_afresh(client.create_key("reader", ["search"], [library]).key)
    tab.open("cases", library)
    tab.page.locator(".tile .face").first.click()
    expect(tab.dialog.get_by_role("link", name="Find similar cases")).to_be_visible()
    expect(tab.page.get_by_role("link", name="Add cases")).to_have_count(0)
    expect(tab.dialog.get_by_text("Delete")).to_have_count(0)

    tab.open("search", "somebody-elses")
    tab.shows("There is no collection “somebody-elses”")


def test_the_api_reference_works_with_the_pages_key_and_nothing_from_elsewhere(tab):
    tab.page.goto("/docs")
    tab.page.locator("[data-path='/v1/me']").click()
    tab.page.get_by_role("button", name="Try it out").click()
    with tab.page.expect_response("**/v1/me") as reply:
        tab.page.get_by_role("button", name="Execute").click()
    assert reply.value.json()["id"] == "admin"
