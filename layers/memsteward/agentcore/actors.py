"""Actors, who are the tenant's users, and their sessions in one memory resource."""

import time
from collections.abc import Iterator
from dataclasses import replace

from memsteward.agentcore.models import ActorId, ListSessions, Page
from memsteward.agentcore.records import EventRecord, Json, MemoryResource, events_area, require_resource
from memsteward.agentcore.resources import page_of
from memsteward.domain.items import Range
from memsteward.features.sessions.records import Head, SessionHead, sessions_area
from memsteward.kernel import owners, paging
from memsteward.kernel.agents import agent_tag
from memsteward.kernel.call import Call
from memsteward.kernel.fan_out import roots_after
from memsteward.kernel.owners import Root, UserName
from memsteward.kernel.records import Area, decode, load, scan
from memsteward.kernel.resources import alive

# A walk through a tenant's users ends its page after this long, so that the request does not time out.
WALK_SECONDS = 10


def for_user_ref(call: Call, resource: MemoryResource, user_ref: str, actor_id: str | None = None) -> Call:
    root = call.root_of(user_ref)
    return call.for_user(user_ref, root, actor_id).as_agent(resource.id)


def for_actor(call: Call, resource: MemoryResource, actor_id: str) -> Call:
    return for_user_ref(call, resource, call.tenant.ref("user", actor_id), actor_id)


def known_actors(call: Call, resource: MemoryResource, actor_ids: list[str]) -> dict[str, Call]:
    """Those of these ids that are users of the tenant."""
    keys = {actor_id: owners.root_key(call.tenant.id, call.tenant.ref("user", actor_id)) for actor_id in actor_ids}
    found = call.table.get_many(list(keys.values()))
    return {
        actor_id: call.for_user(key.sort, decode(Root, found[key]), actor_id).as_agent(resource.id)
        for actor_id, key in keys.items()
        if key in found
    }


def actor_id_of(user: Call) -> str | None:
    """A user's id is stored by the first write that spells it out, which every write to a resource does."""
    name = load(user.table, UserName, owners.name_key(user.areas.user_partition)) if user.root.named else None
    return name.record.user if name else None


def every_user(call: Call, resource: MemoryResource, start: str = "") -> Iterator[Call]:
    """The tenant's users in the order of their refs, from the first whose ref sorts after `start`."""
    return (call.for_user(root.key.sort, root).as_agent(resource.id) for root in roots_after(call, start))


def own_heads(user: Call, area: Area) -> Range:
    return replace(area.heads, prefix=area.heads.prefix + agent_tag(user))


def own_sessions(user: Call) -> Range:
    return own_heads(user, sessions_area(user))


def living_sessions(user: Call) -> Iterator[Head]:
    return (head for head in scan(user.table, SessionHead, own_sessions(user), size=50) if alive(user, head))


def list_actors(call: Call, memory_id: str, body: Page) -> Json:
    """The users who have a session in the memory. A page can be short without being the last."""
    resource, deadline = require_resource(call, memory_id).record, time.monotonic() + WALK_SECONDS
    actors: list[Json] = []
    for user in every_user(call, resource, paging.position_in(body.next_token, str) if body.next_token else ""):
        if next(living_sessions(user), None) and (name := actor_id_of(user)):
            actors.append({"actorId": name})
        if len(actors) == body.max_results or time.monotonic() > deadline:
            return page_of("actorSummaries", actors, paging.cursor_for(user.caller.user_ref))
    return page_of("actorSummaries", actors, None)


def _has_events(user: Call, head: Head) -> bool:
    events = scan(user.table, EventRecord, events_area(head).everything, size=1, descending=True)
    return any(alive(user, event) and not event.record.ingested for event in events)


def list_actor_sessions(call: Call, memory_id: str, actor_id: ActorId, body: ListSessions) -> Json:
    """A session whose events have all been deleted is listed until it expires, unless the filter asks for events."""
    user = for_actor(call, require_resource(call, memory_id).record, actor_id)

    def show(head: Head) -> Json | None:
        if not alive(user, head) or (body.filter and body.filter.event_filter and not _has_events(user, head)):
            return None
        return {"sessionId": head.record.id, "actorId": actor_id, "createdAt": head.record.cap.renewed_at}

    page = paging.listing(user.table, SessionHead, own_sessions(user), show, body.max_results, body.next_token)
    return page_of("sessionSummaries", page.items, page.next)
