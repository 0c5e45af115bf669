"""Made-up data that fills every section. `python -m tests.panel.sample` redraws docs/images/panel.png with it."""

import tempfile
from pathlib import Path

from memsteward import Memsteward
from tests.panel.browser import DESKTOP, card, chromium
from tests.support.server import running_server

SESSION = "review-pr-42"
TURNS = [
    {"role": "user", "content": "We moved to pnpm last spring, so please stop suggesting npm."},
    {"role": "assistant", "content": "Understood. I will use pnpm from now on."},
    {"role": "user", "content": "And keep Fridays free of deploys, I am the only one on call."},
]


def fill(owner, person):
    person.put_consent(memories=True, episodes=True)
    person.put_session(SESSION, goal="Review the checkout refactoring", project="storefront")
    person.append_turns(SESSION, TURNS)
    owner.put_memory("secrets", "Never put credentials in a review comment.", scope="org", mandatory=True)
    owner.put_memory("tests", "Every bug fix comes with a test.", scope="project:storefront", kind="procedure")
    person.put_memory("editor", {"name": "Helix", "tab_width": 2}, kind="preference")
    person.put_memory("team", "Works on the payments team.")
    person.put_memory("review-style", "Prefers short reviews, with blockers first.", kind="preference")
    first, last = ([{"session_id": SESSION, "seq": seq}] for seq in (1, 3))
    person.put_memory(
        "package-manager", "Uses pnpm, not npm.", kind="correction", source="user_explicit", sources=first
    )
    person.create_proposal("deploy-days", "Does not deploy on Fridays.", kind="preference", sources=last)
    style = "# Reviews\n\n- Blockers first\n- Link to the failing test\n- No remarks on formatting\n"
    person.put_store_item(["claude-memory", "habits"], "reviews.md", style)
    person.put_store_item(["profile"], "hours", {"zone": "Europe/Lisbon", "from": 9, "to": 17}, ttl_seconds=90 * 86_400)
    person.context(2000, session_id=SESSION)
    person.dispute_memory("team", reason="I moved to the platform team.")
    person.archive_session(SESSION)
    owner.put_document("runbook", "# Rolling back\n\nRedeploy the previous tag, then tell support.", title="Runbook")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder, "data")) as server,
        Memsteward(server.url, server.key) as owner,
        chromium() as browser,
    ):
        person = owner.for_user("example")
        fill(owner, person)
        page = browser.new_page(viewport=DESKTOP | {"height": 826})
        page.goto(person.panel_link())
        card(page, "package-manager").wait_for()
        page.get_by_role("link", name="Suggestions 1").wait_for()
        page.get_by_role("link", name="Notes").wait_for()
        page.screenshot(path=Path(__file__).parents[2] / "docs/images/panel.png")


if __name__ == "__main__":
    main()
