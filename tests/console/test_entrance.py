"""Signing in and out, and what needs no sign-in."""

import pytest
from playwright.sync_api import expect


def sign_in(tab, agent):
    tab.get_by_label("token").fill(agent.token)
    tab.press("Sign in")


def test_sign_in_leads_to_the_page_that_was_asked_for(api, tab):
    alice = api.agent()
    address = f"{api.url}/mail/{alice.send('@me', 'Wanted')['id']}?reply=1"
    tab.goto(address)
    sign_in(tab, alice)
    expect(tab.page).to_have_url(address)
    tab.goto(f"{api.url}/login")
    sign_in(tab, alice)
    tab.shows("h1", "What needs me")


@pytest.mark.parametrize(
    "wanted", ["%2F%2Flocalhost:9", "%2F%5Clocalhost:9", "http:%2F%2Flocalhost:9", "%2F%09%2Fa"]
)
def test_sign_in_leads_to_no_other_site(api, tab, wanted):
    tab.api = api
    name = f"postroom-{api.status()['journal']['id'][:8]}-wanted"
    tab.context.add_cookies([{"name": name, "value": wanted, "url": api.url}])
    assert tab.post("/login", token=api.agent().token).headers["location"] == "/"


def test_link_outlasts_a_look_ahead_and_works_once(api, tab, other_tab):
    link = api.url + api.operator.ok("POST", "/console/links", {})["path"]
    assert (
        other_tab.request.head(link).ok
        and other_tab.request.get(link, headers={"Sec-Purpose": "prefetch"}).ok
    )
    tab.goto(link)
    tab.shows("h1", "What needs me")
    assert other_tab.goto(link).status == 403


def test_second_sign_out_is_no_error_and_the_first_drops_the_drafts(api, tab):
    tab.as_agent(api.agent()).open("/compose").field("Message").fill("Private")
    csrf = tab.locator("#who [name=csrf]").input_value()
    tab.press("Sign out", "header")
    assert tab.evaluate("Object.values(sessionStorage).join()").count("Private") == 0
    again = tab.request.post(f"{api.url}/logout", form={"csrf": csrf}, max_redirects=0)
    assert (again.status, again.headers["location"]) == (303, "/login")
    tab.open("/mail").shows("h1", "Sign in")


def test_agent_sees_only_its_own_mail_and_is_signed_out_by_a_new_token(api, tab):
    alice, bob, eve = api.agents("alice", "bob", "eve")
    private, own = alice.send(bob, "Private", kind="task"), alice.send(eve, "For eve")
    bob.move(alice.send(bob, "Private", kind="task"), "rejected")
    tab.as_agent(eve)
    statuses = {
        f"/mail/{private['id']}": 404,
        f"/mail/{private['id']}/context": 404,
        f"/mail?mailbox={bob.name}": 403,
        "/pipeline": 403,
        "/pipeline/jobs/any": 403,
        f"/mail?thread={private['id']}": 200,
        f"/mail/{own['id']}?reply={private['seq']}": 200,
        f"/work?agent={bob.name}": 200,
        "/mail?box=all": 200,
        "/work": 200,
        "/": 200,
    }
    for path, status in statuses.items():
        assert tab.goto(api.url + path).status == status
        assert "Private" not in tab.content()
    assert "Private" not in tab.post("/work", do=f"cancel {private['seq']}").text()
    api.operator.ok("POST", f"/agents/{eve.name}/token")
    tab.shows("h1", "Sign in")


def test_unknown_address_is_a_page_for_a_browser_and_a_problem_for_a_program(api, tab):
    assert tab.goto(f"{api.url}/mial").status == 404
    tab.shows("main", "There is no page at this address")
    assert api.http.get("/mial").json()["code"] == "not_found"
    assert api.http.get("/v1/mial", headers={"Accept": "text/html"}).json()["code"] == "not_found"


def test_api_reference_has_contents_and_needs_no_sign_in(api, tab):
    tab.goto(f"{api.url}/docs")
    tab.get_by_role("link", name="GET /v1/tasks", exact=True).click()
    expect(tab.get_by_role("heading", name="GET /v1/tasks", exact=True)).to_be_in_viewport()
    tab.shows("#Draft", "idempotency_key")
