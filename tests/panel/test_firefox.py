"""One visit in Firefox. Playwright cannot drive an unpatched one, so Mozilla's own driver does."""

import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.panel.test_signing_out import assert_revoked

pytestmark = pytest.mark.live
PATIENCE_SECONDS = 30


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "This test needs firefox-esr on PATH."
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Without names to look up, it reaches only the server's address.
    prefs = {"network.dns.disabled": True}
    options = {"workspace": str(tmp_path), "gecko_log": str(tmp_path / "gecko.log")}
    driver = Marionette(app="fxdesktop", bin=program, port=port, headless=True, prefs=prefs, **options)
    try:
        driver.start_session()
        driver.timeout.implicit = PATIENCE_SECONDS
        yield driver
    finally:
        driver.cleanup()


def test_a_person_edits_a_memory_and_signs_out(firefox, person):
    def press(name):
        firefox.find_element(By.XPATH, f"//button[.='{name}']").click()

    def shows(text):
        Wait(firefox, PATIENCE_SECONDS).until(lambda _: text in firefox.find_element(By.TAG_NAME, "main").text)

    person.put_memory("pet", "Has a tortoise")
    link = person.panel_link()
    firefox.navigate(link)
    press("Edit")
    field = firefox.find_element(By.CSS_SELECTOR, "dialog textarea")
    field.clear()
    field.send_keys("Has a <b>hare</b>")
    press("Save")
    shows("Has a <b>hare</b>")
    assert person.get_memory("pet").value == "Has a <b>hare</b>"

    press("Sign out")
    shows("You are signed out")
    assert_revoked(link)
