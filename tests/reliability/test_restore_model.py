"""Deletes, refusals, backups and restores in any order, held against a plain model after every step."""

import copy
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from memsteward.errors import UnauthenticatedError
from memsteward.local.backup import back_up
from memsteward.testing import Deployment
from memsteward.workflows.erasure.backups import update_lineage
from memsteward.workflows.erasure.tenants import replay_erasures
from tests.support.soak import size

USERS = ("ada", "bob")
users = st.sampled_from(USERS)
GROUPS = ("hr", "sales")


@dataclass
class Person:
    # Each word is the whole text of its turn or memory. A turn's session is named after it.
    turns: set = field(default_factory=set)
    archived: set = field(default_factory=set)
    memories: set = field(default_factory=set)
    consents: bool = False

    def withdraw(self):
        self.archived, self.memories = set(), set()


@dataclass
class Backup:
    folder: Path
    people: dict
    keys: set
    readers: set


class Restores(RuleBasedStateMachine):
    """A restore brings back the backup, less whatever anyone has said no to since, in whichever folder."""

    def __init__(self):
        super().__init__()
        self.cleanup, self.numbers = ExitStack(), count()
        self.root = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.serve(self.root / "first", time.time() + 3600)
        self.key, self.words = self.deployment.key, []
        self.reader_key = self.client().create_key(roles=["agent"]).key
        self.people, self.backups = {user: Person() for user in USERS}, []
        # Whether a folder that was left behind restricts the shared memory.
        self.is_restricted_elsewhere = False
        self.keys, self.revoked, self.withheld, self.holds = set(), set(), set(), {}

    def serve(self, folder, now):
        self.deployment = self.cleanup.enter_context(Deployment(folder, tenant=folder.name, now=now))
        update_lineage(self.deployment.backend.table, dormant=False)

    def client(self, user=None):
        self.deployment.clock.advance(0.01)
        return self.deployment.client(user, key=self.key)

    def versions_of(self, user):
        return [self.people[user], *(backup.people[user] for backup in self.backups)]

    @initialize()
    def begin(self):
        for user in USERS:
            self.say(user)
        self.make_key()
        self.set_readers([])
        self.back_up()

    @rule(user=users)
    def say(self, user):
        client, person = self.client(user), self.people[user]
        spoken, remembered = (f"word{next(self.numbers)}x" for _ in range(2))
        client.put_consent(memories=True, episodes=True)
        client.append_turns(spoken, [{"role": "user", "content": f"{spoken}y"}])
        client.archive_session(spoken)
        client.put_memory(remembered, f"{remembered}y")
        self.words += [spoken, remembered]
        person.consents = True
        person.turns.add(spoken)
        person.archived.add(spoken)
        person.memories.add(remembered)

    @rule(user=users, whole=st.booleans(), keep_archive=st.booleans())
    def delete(self, user, whole, keep_archive):
        client, person = self.client(user), self.people[user]
        if word := min(person.turns, default=None):
            if whole:
                client.delete_session(word, keep_archive=keep_archive)
            else:
                client.delete_turn(word, 1, keep_archive=keep_archive)
            for version in self.versions_of(user):
                version.turns.discard(word)
                if not keep_archive:
                    version.archived.discard(word)

    @rule(user=users)
    def delete_episode(self, user):
        if word := min(self.people[user].archived, default=None):
            self.client(user).delete_episode(word)
            for version in self.versions_of(user):
                version.archived.discard(word)

    @rule(user=users)
    def forget_memory(self, user):
        if word := min(self.people[user].memories, default=None):
            self.client(user).forget_memory(word)
            for version in self.versions_of(user):
                version.memories.discard(word)

    @rule(user=users)
    def forget_what_was_said(self, user):
        person = self.people[user]
        if word := min((person.archived | person.memories) - self.withheld, default=None):
            self.client(user).forget(phrases=[f"{word}y"])
            self.withheld.add(word)

    @rule(groups=st.lists(st.sampled_from(GROUPS), unique=True))
    def set_readers(self, groups):
        self.client().put_memory("pay", "Friday", scope="org", groups=groups)
        self.readers = set(groups or [*GROUPS, "guests"])

    @rule()
    def replay(self):
        replay_erasures(self.deployment.backend)
        self.deployment.advance(60)

    @rule(user=users)
    def withdraw(self, user):
        self.client(user).put_consent(memories=False, episodes=False)
        self.people[user].consents = False
        for person in self.versions_of(user):
            person.withdraw()

    @rule(user=users)
    def erase(self, user):
        self.client(user).request_erasure()
        self.deployment.run_queued_jobs()
        self.people[user].consents = False
        for person in self.versions_of(user):
            person.withdraw()
            person.turns = set()

    @rule()
    def make_key(self):
        key = self.client().create_key(roles=["agent"])
        self.keys.add((key.id, key.key))

    @rule()
    def revoke_key(self):
        if key := min(self.keys, key=self.made_at, default=None):
            self.client().revoke_key(key[0])
            self.keys.remove(key)
            self.revoked.add(key)

    def made_at(self, key):
        return next(each.created_at for each in self.client().list_keys().items if each.id == key[0])

    @rule(user=users)
    def place_or_release_a_hold(self, user):
        if user in self.holds:
            self.client().release_hold(self.holds.pop(user))
        else:
            self.holds[user] = self.client(user).place_hold("case").id

    @rule()
    def back_up(self):
        folder = self.root / f"backup{next(self.numbers)}"
        back_up(self.deployment.folder, folder)
        self.backups.append(Backup(folder, copy.deepcopy(self.people), set(self.keys), self.readers))

    @rule(pick=st.integers(0, 3))
    def restore(self, pick):
        del self.backups[pick + 1 :]
        backup, folder = self.backups[-1], self.root / f"restored{next(self.numbers)}"
        self.serve(shutil.copytree(backup.folder, folder), self.deployment.clock() + 1)
        self.deployment.advance(60)
        last_words = {user: person.consents for user, person in self.people.items()}
        self.people, self.keys = copy.deepcopy(backup.people), backup.keys - self.revoked
        # The ledger knows groups only by their hashes, so what was open and has been restricted since is closed.
        is_closed = "guests" in backup.readers - self.readers
        was_restricted = "guests" not in self.readers
        self.readers = set() if is_closed else self.readers & backup.readers
        if self.is_restricted_elsewhere:
            # A backup obeys that folder too, even if a later one has lifted the restriction.
            self.readers &= self.actual_readers()
        self.is_restricted_elsewhere |= was_restricted
        for user, person in self.people.items():
            person.consents = last_words[user]

    def works(self, key):
        try:
            return bool(self.deployment.client(key=key[1]).whoami())
        except UnauthenticatedError:
            return False

    @invariant()
    def nothing_deleted_is_served(self):
        everything = " ".join(f"{word}y" for word in self.words)
        for user, person in self.people.items():
            client = self.client(user)
            found = words_in(client.search(everything, limit=100))
            assert found == (person.archived | person.memories) - self.withheld
            assert words_in(client.context(4000, query=everything)) <= found
            assert words_in(client.export(limit=1000)) == person.archived | person.memories | person.turns
            assert person.consents or not client.get_consent().memories
        assert set(filter(self.works, self.keys | self.revoked)) == self.keys
        assert {hold.user: hold.id for hold in self.client().list_holds().items} == self.holds

    def actual_readers(self):
        def reads(group):
            return self.deployment.client("ada", [group], key=self.reader_key).list_memories(scope="org").items

        return set(filter(reads, [*GROUPS, "guests"]))

    @invariant()
    def no_view_widens(self):
        assert self.actual_readers() == self.readers

    def teardown(self):
        self.cleanup.close()


def words_in(answer):
    return set(re.findall(r"(word\d+x)y", str(answer)))


TestRestores = Restores.TestCase
TestRestores.settings = settings(
    max_examples=size(4, 200),
    stateful_step_count=size(25, 40),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
