"""Signing out ends the link, wherever it is opened again."""

from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from memsteward import Memsteward
from memsteward.errors import UnauthenticatedError
from tests.panel.browser import Tab, ask_to_erase, card, dialog, finish, heading, press
from tests.panel.network import drop_answers
from tests.support import gateways


def assert_revoked(link):
    url, _, key = link.partition("/panel#token=")
    with Memsteward(url, key) as client, pytest.raises(UnauthenticatedError):
        client.whoami()


def test_signing_out_ends_every_tab_and_the_link_in_the_history(new_tab, person):
    person.put_memory("pet", "Has a tortoise")
    link, second_link = person.panel_link(), person.panel_link()
    page, other = new_tab.open(link), new_tab.page.context.new_page()
    other.goto(second_link)
    card(other, "pet").wait_for()
    press(page, "Sign out")
    for each in (page, other):
        expect(heading(each)).to_have_text("You are signed out")
    assert_revoked(second_link)

    page.goto("about:blank")
    page.goto(link)
    expect(heading(page)).to_have_text("This link no longer works")
    assert "tortoise" not in page.content() + other.content()


def test_a_sign_out_that_fails_says_so_and_is_finished_later(visit, person):
    person.put_memory("pet", "Has a tortoise")
    link = person.panel_link()
    page = visit(link)
    card(page, "pet").wait_for()
    drop_answers(page, "DELETE", "**/v1/keys/current", delivered=False)
    press(page, "Sign out")
    expect(heading(page)).to_have_text("You are not signed out yet")
    assert "tortoise" not in page.content()
    # This time it is revoked and the answer is lost, so the repeated request is refused.
    drop_answers(page, "DELETE", "**/v1/keys/current", 1)
    press(page, "Try again")
    expect(heading(page)).to_have_text("You are signed out")
    assert_revoked(link)


@pytest.mark.parametrize("arrives", [True, False])
def test_the_pages_of_an_erasure_can_be_signed_out_of(visit, person, arrives):
    link = person.panel_link()
    page = visit(link)
    if not arrives:
        drop_answers(page, "POST", "**/v1/erasures", delivered=False)
    ask_to_erase(page)
    expect(page.get_by_role("main")).to_contain_text("Erasure receipt" if arrives else "nothing is erased")
    press(page, "Sign out")
    expect(heading(page)).to_have_text("You are signed out")
    assert_revoked(link)
    page.reload()
    expect(heading(page)).to_have_text("This page opens from a link")


def test_a_lasting_key_is_revoked_only_after_a_warning(visit, owner):
    link = f"{owner.url}/panel#token={owner.create_key(['maintainer']).key}"
    page = visit(link)
    expect(heading(page)).to_have_text("Documents")
    press(page, "Sign out")
    expect(dialog(page)).to_contain_text("any program that uses it")
    finish(page, "Revoke and sign out")
    expect(heading(page)).to_have_text("You are signed out")
    assert_revoked(link)


@pytest.mark.parametrize("is_jwt", [False, True])
def test_signing_out_holds_while_the_gateway_caches_the_authorizers_answer(browser, server, local_world, is_jwt):
    verdicts = {}

    def with_cache(function, event):
        if function != "authorizer":
            return local_world.invoke(function, event)
        token = event["headers"]["authorization"]
        if token not in verdicts:
            verdicts[token] = local_world.invoke(function, event)
        return verdicts[token]

    def through_lambda(route):
        sent = route.request
        request = httpx.Request(sent.method, sent.url, headers=sent.headers, content=sent.post_data_buffer)
        answer = gateways.through_lambda(with_cache)(request)
        route.fulfill(status=answer.status_code, headers=dict(answer.headers), body=answer.content)

    key = local_world.owner.post("/v1/keys", {"roles": ["user"], "user": "ada"})["key"]
    if is_jwt:
        key, verified = "header.payload.signature", {"tenant": "acme", "sub": "ada", "exp": local_world.clock.now + 600}
        local_world.backend.token_verifier = SimpleNamespace(claims={key: verified}.__getitem__)
    link = f"{server.url}/panel#token={key}"
    with Tab(browser, server.url) as tab:
        tab.page.route("**/*", through_lambda)
        page = tab.open(link)
        expect(page.get_by_text("Remembering is switched off")).to_be_visible()
        press(page, "Sign out")
        expect(heading(page)).to_have_text("You are signed out")
        page.goto("about:blank")
        page.goto(link)
        expect(heading(page)).to_have_text("This link no longer works")
    assert [verdict["isAuthorized"] for verdict in verdicts.values()] == [True]
