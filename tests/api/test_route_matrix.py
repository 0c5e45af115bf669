"""Every route against every role, another user and another tenant. A route without a rule here fails."""

import json
from pathlib import Path

import pytest

import memsteward
from memsteward.agentcore.routes import AGENTCORE_ROUTES
from memsteward.application import FEATURES, find_operation
from memsteward.entrypoints import openapi
from memsteward.kernel import registry
from memsteward.kernel.agents import agent_tag
from memsteward.routes import ROUTES
from tests.support.every_route import ID, MARKER, Stocked
from tests.support.world import Caller

ROLES = ("agent", "user", "maintainer", "support", "privacy", "admin", "receipt")
# Who may make each route's sample request for the user. Written out apart from the route table, to check it.
RULES = {
    "anyone": "health ready openapi receipt_key panel panel_asset mcp_resource_metadata resource_metadata",
    "agent user": """put_session patch_session delete_session append_turns delete_turn put_summary regenerate_summary
        list_scratch put_scratch get_scratch delete_scratch put_consent reaffirm_memory dispute_memory create_proposal
        pin_memory extract_proposals archive_session close_session next_prompt record_reply screen_history
        delete_episode get_notebook delete_notebook
        put_notebook_entry delete_notebook_entry open_run close_run put_store_item get_store_item delete_store_item
        search_store list_store_namespaces put_checkpoint get_checkpoint list_checkpoints delete_checkpoints
        append_checkpoint_write list_checkpoint_writes put_blob get_blob search context mcp
        preview_cascade forget_and_offer withhold_turns forget list_withheld restore_withheld delete_withheld""",
    "agent user maintainer": "list_documents",
    "maintainer": """put_document delete_document approve_document reject_document revoke_document put_notebook
        put_project get_document_folder put_document_folder put_document_part""",
    "agent user privacy": """export export_readable request_erasure list_erasures put_memory
        forget_memory""",
    "agent user privacy receipt": "get_erasure",
    "agent": "import_records",
    "privacy": "lift_block list_users place_hold list_holds release_hold export_hold",
    "agent admin": "create_key",
    "admin": "list_keys revoke_key rotate_key get_settings patch_settings get_usage",
    "admin privacy": "list_audit",
    "agent user maintainer support privacy admin": "whoami get_overview revoke_current_key",
    "agent user support": """list_sessions get_session list_turns get_summary list_memories memory_history
        list_proposals approve_proposal reject_proposal list_episodes get_episode list_episode_turns list_openings
        list_reply_sources explain_reply""",
    "agent user support privacy": "get_consent get_memory",
    "agent user maintainer support": "get_document list_projects",
    "maintainer support": "list_review approve_review reject_review",
}
ALLOWED = {operation: roles.split() for roles, operations in RULES.items() for operation in operations.split()}
# What the tenant's users have in common, so another user rightly reads it.
SHARED = ("list_documents", "get_document")
# The features whose content is the same for all of a user's agents.
COMMON = ("documents", "notebooks")


def test_every_route_has_a_rule_and_is_served_by_its_own_feature():
    assert ALLOWED.keys() == ROUTES.keys()
    for name, route in (ROUTES | AGENTCORE_ROUTES).items():
        if route.feature not in ("panel", "discovery"):
            assert find_operation(name).function.__module__ == f"memsteward.{route.package}.{route.module}"


def test_no_feature_reaches_a_workflow_through_the_registry():
    for declared in (registry.feature(package) for package in FEATURES if ".workflows." in package):
        assert (declared.writings, declared.after_inquiry) == (None, None)


def test_the_openapi_file_is_current():
    stored = json.loads(Path(memsteward.__file__).with_name("openapi.json").read_text())
    assert stored == openapi.build(), "run `make openapi`"


def refused(response):
    # MCP reports a tool's refusal inside a 200.
    return response.status_code in (401, 403) or b'"isError":true' in response.content


@pytest.mark.parametrize("operation", ROUTES)
def test_who_may(local_world, operation):
    world, allowed = local_world, ALLOWED[operation]
    stocked = Stocked(world, held="hold" in operation, withheld="withheld" in operation, member="review" in operation)
    callers = {role: world.with_roles(role, acting_for=stocked.user) for role in ROLES[:6] if role != "user"}
    callers |= {
        "user": world.with_roles("user", user=stocked.user, groups=["team"]),
        "receipt": Caller(stocked.receipt_token),
    }
    world.owner.put(f"/v1/projects/{ID}", {"groups": ["team"]})
    strangers = [
        world.user(stocked.user, key=world.tenant("other")),
        world.user("bob", key=world.with_roles("user", user="bob").key),
    ]
    before = world.items()

    if allowed != ["anyone"]:
        assert stocked.send(Caller("nonsense"), operation).status_code == 401
        for role in set(ROLES) - set(allowed):
            assert refused(stocked.send(callers[role], operation)), role
        assert stocked.send(Caller(strangers[1].key, stocked.user), operation).status_code == 403
        assert world.items() == before

    for stranger in strangers:
        response = stocked.send(stranger, operation, text="other words")
        assert response.status_code < 500
        # The other tenant has a user of the same id, whom these rightly name.
        text = response.text.replace(stocked.user, "") if operation in ("place_hold", "list_users") else response.text
        assert MARKER not in text.replace(ID, "") or (operation in SHARED and stranger is strangers[1])
    world.settle()
    owned = {item for item in before if item.key.partition == stocked.partition}
    assert owned <= set(world.items("data"))

    for number, role in enumerate(role for role in ROLES if role in allowed or allowed == ["anyone"]):
        response = stocked.send(callers[role], operation)
        # The first may have used the thing up.
        assert response.is_success if number == 0 else not refused(response) or operation == "request_erasure"
        # The list of keys names their users, and that is all that an admin sees of anyone.
        assert MARKER not in response.text.replace(stocked.user, "") or role != "admin"


def test_a_named_agent_neither_reads_nor_changes_anothers(local_world):
    world = local_world
    stocked = Stocked(world, agent="support")
    coding = world.with_roles("agent", agent="coding", acting_for=stocked.user)
    # The model repeats what it is given, so it shows whatever reached it.
    world.backend.language_model.reply = lambda rules, text: "[]" if "JSON array" in rules else text
    tag = agent_tag(world.call(stocked.user).as_agent("support"))
    private = {item for item in world.items("data") if tag in item.key.sort or item.kind == "proposal"}
    assert {item.kind for item in private} >= {"session", "memory", "episode", "proposal", "store_item", "checkpoint"}

    for operation in (name for name, roles in ALLOWED.items() if "agent" in roles and name != "revoke_current_key"):
        response, route = stocked.send(coding, operation, text="other words"), ROUTES[operation]
        assert response.status_code < 500, operation
        assert refused(response) or route.function != "privacy", operation
        assert MARKER not in response.text.replace(ID, "") or route.feature in COMMON, operation
    world.settle()
    assert private <= set(world.items("data"))
