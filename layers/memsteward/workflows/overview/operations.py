"""The overview that the panel opens with."""

from itertools import islice

from memsteward.features.access.authentication import receipt_token
from memsteward.features.access.operations import whoami
from memsteward.features.memories.cache import readable_memories
from memsteward.features.memories.proposals import is_visible
from memsteward.features.memories.records import org_area, project_area
from memsteward.features.memories.scope import ScopeView
from memsteward.features.sessions.records import stored_sessions
from memsteward.features.store.owners import store_owners
from memsteward.kernel import projects
from memsteward.kernel.call import Call
from memsteward.kernel.caller import SUPPORTING
from memsteward.kernel.records import Area
from memsteward.kernel.resources import alive
from memsteward.models.overview import Overview, PolicyKey
from memsteward.routes import PERSONAL
from memsteward.workflows.erasure.ledger import own_erasure_id

# The projects are taken from this many of the user's sessions.
_SESSIONS_READ = 1000


def _mandatory(call: Call) -> list[PolicyKey]:
    heads = islice(stored_sessions(call), _SESSIONS_READ)
    refs = {h.record.project_ref for h in heads if alive(call, h) and call.caller.lists(h.record.agent)}
    areas = [org_area(call), *(project_area(call, ref) for ref in refs if ref and projects.reaches(call, ref))]
    policy = (scope[scope.column("mandatory")] for scope in (readable_memories(call, area) for area in areas))
    named = (pair for own in policy for pair in zip(own.column("key"), own.column("scope"), strict=True))
    return [PolicyKey(key=key, scope=scope) for key, scope in named]


def _pending(call: Call, memories: Area) -> int:
    view = ScopeView.read(call, memories)
    return sum(stored.record.status == "pending" and is_visible(call, view, stored) for stored in view.proposals())


def get_overview(call: Call) -> Overview:
    """What the credential may do, and what is waiting for its user."""
    overview = Overview(identity=whoami(call))
    if call.caller.user_ref is None or not call.caller.has_role(*PERSONAL):
        return overview
    if memories := call.areas.consented("memories"):
        overview.remembers = True
        overview.pending_proposals = _pending(call, memories)
        overview.stores = list(store_owners(call, memories, every_agent=call.caller.sees_every_agent))
        overview.mandatory = _mandatory(call)
    if call.caller.has_role(SUPPORTING):
        return overview
    overview.may_export_and_erase = call.caller.principal.export_and_erase and not call.caller.principal.agent
    if overview.may_export_and_erase and (erasure_id := own_erasure_id(call)):
        overview.next_erasure_id, overview.next_receipt_token = erasure_id, receipt_token(call.tenant, erasure_id)
    return overview
