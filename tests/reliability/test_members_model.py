"""Members and a maintainer write, confirm and take back a project's memories at random, beside a plain model."""

import random
from dataclasses import dataclass, field

import pytest

from tests.support.soak import size

MEMBERS, KEYS, SCOPE = ("ada", "bob", "cy"), ("database", "region"), "project:acme"


@dataclass
class Version:
    value: str
    # Members' names, and "maintainer".
    stated_by: set = field(default_factory=set)


class Story:
    def __init__(self, world, seed):
        self.world, self.random, self.count = world, random.Random(seed), 0
        world.owner.put("/v1/projects/acme", {"members_write": "direct"})
        self.support = world.with_roles("support")
        self.members = {name: self.join(name) for name in MEMBERS}
        self.history = {key: [] for key in KEYS}
        self.removed = 0

    def join(self, name):
        self.world.user(name)
        return self.world.with_roles("user", user=name, projects=["acme"])

    def statement(self, who):
        key = self.random.choice(KEYS)
        versions = self.history[key]
        if not versions or self.random.random() < 0.6:
            self.count += 1
            versions.append(Version(f"word{self.count}x"))
        versions[-1].stated_by.add(who)
        return key, versions[-1].value

    def give(self):
        name = self.random.choice(MEMBERS)
        key, value = self.statement(name)
        self.members[name].say("chat", "Let me see.")
        body = {"key": key, "value": value, "scope": SCOPE, "sources": [{"session_id": "chat"}]}
        self.members[name].post("/v1/proposals", body)
        for item in self.support.all("/v1/review"):
            assert "maintainer" in self.history[key][-2].stated_by
            self.support.post(f"/v1/review/{item['id']}/approve")

    def maintain(self):
        self.world.owner.remember(*self.statement("maintainer"), SCOPE)

    def take_back(self):
        name, way = self.random.choice(MEMBERS), self.random.choice(["erasure", "cascade", "consent"])
        member, before = self.members[name], sum(map(len, self.history.values()))
        for key, versions in self.history.items():
            for version in versions:
                version.stated_by.discard(name)
            self.history[key] = [version for version in versions if version.stated_by]
        gone = before - sum(map(len, self.history.values()))
        self.removed += gone
        if way == "erasure":
            assert self.world.erase(member)["receipt"]["counts"].get("project_memories", 0) == gone
        elif way == "cascade":
            member.send("DELETE", "/v1/sessions/chat?cascade=true")
        else:
            member.put("/v1/consent", {"memories": False})
        self.world.settle()
        self.members[name] = self.join(name)

    def check(self):
        for key, versions in self.history.items():
            stored = self.members["ada"].send("GET", f"/v1/memories/{key}/history?scope={SCOPE}").json()
            assert [each["value"] for each in stored.get("items", [])] == [each.value for each in reversed(versions)]
        name = self.random.choice(MEMBERS)
        exported = {r["data"]["value"] for r in self.members[name].all("/v1/export") if r["type"] == "contribution"}
        own = [version for versions in self.history.values() for version in versions if name in version.stated_by]
        # Repeating what a maintainer has stated gives nothing.
        assert {v.value for v in own if "maintainer" not in v.stated_by} <= exported <= {v.value for v in own}


@pytest.mark.parametrize("seed", range(size(2, 100)))
def test_a_version_lasts_exactly_as_long_as_someone_stands_behind_it(local_world, seed):
    story = Story(local_world, seed)
    for step in range(100):
        # By chance, the first thirty steps may take nothing back.
        if step >= 30 and story.removed:
            break
        story.random.choices([story.give, story.maintain, story.take_back], [6, 1, 3])[0]()
        local_world.clock.advance(1)
        story.check()
    assert story.removed
