"""DynamoDB can show one item of a transaction new and another old. No cache may keep what it read then.

A new cache adds its read to `everything`, and the writes that must refresh it to `WRITES`.
"""

from contextlib import suppress
from functools import partial

import pytest

from memsteward.errors import UnavailableError
from memsteward.kernel.backend import WarmCache
from memsteward.testing import Deployment
from tests.support.faults import faulty_table


def say(ada, session, text):
    ada.append_turns(session, [{"role": "user", "content": text}])


def publish(ada, name, team):
    ada.approve_document(name, ada.put_document(name, f"Tea rules of {name}.", metadata={"team": team}).etag)


def everything(ada):
    searches = [ada.search("tea", types=[kind]) for kind in ("memory", "episode", "document")]
    searches.append(ada.search("tea", types=["document"], filter={"team": "red"}))
    found = [sorted((hit.id, hit.text) for hit in search.items) for search in searches]
    store = ada.search_store(["notes"], query="tea")
    return found, store, ada.list_memories().items


WRITES = {
    "a new memory": lambda ada, _: ada.put_memory("cup", "Tea in a blue cup."),
    "a revised memory": lambda ada, _: ada.put_memory("drink", "Black tea."),
    "a forgotten memory": lambda ada, _: ada.forget_memory("drink"),
    "an index catching up": lambda ada, kit: (ada.forget_memory("drink"), ada.put_memory("cup", "Tea."), kit.settle()),
    "a deleted episode": lambda ada, _: ada.delete_episode("monday"),
    "a deleted turn": lambda ada, _: ada.delete_turn("monday", 1, cascade=True),
    "a longer episode": lambda ada, _: (say(ada, "monday", "More tea."), ada.archive_session("monday")),
    "a new document": lambda ada, kit: (publish(ada, "kettle", "red"), kit.settle()),
    "a changed document": lambda ada, kit: (publish(ada, "pantry", "blue"), kit.settle()),
    "a deleted document": lambda ada, _: ada.delete_document("pantry"),
    "a changed store item": lambda ada, _: ada.put_store_item(["notes"], "one", {"text": "Mint tea."}),
    "a deleted store item": lambda ada, _: ada.delete_store_item(["notes"], "one"),
}


@pytest.fixture(params=["read whole", "indexed"])
def kit(request):
    if request.param == "indexed":
        request.getfixturevalue("tiny_indexes")
    with Deployment() as kit:
        ada = kit.client("ada")
        ada.put_consent(memories=True, episodes=True)
        ada.put_memory("drink", "Green tea.")
        ada.put_store_item(["notes"], "one", {"text": "Lemon tea."})
        for day in ("monday", "tuesday"):
            say(ada, day, f"Tea on {day}.")
            say(ada, day, "And tea after that.")
            ada.archive_session(day)
        publish(ada, "pantry", "red")
        kit.settle()
        # The first read asks for the indexes.
        everything(ada)
        kit.settle()
        yield kit


@pytest.mark.parametrize("backwards", [False, True], ids=["forwards", "backwards"])
@pytest.mark.parametrize("write", WRITES)
def test_no_process_keeps_what_it_read_during_a_transaction(kit, write, backwards):
    ada, backend = kit.client("ada"), kit.backend
    reader = partial(everything, type(ada)(ada.url, kit.key, user="ada", retries=0, transport=kit.transport))
    before = reader()
    processes = [backend.cache]

    def read_in_every_process():
        """The warm one, one that starts at this moment, and those that started earlier in the write."""
        processes.append(WarmCache())
        for backend.cache in processes:
            with suppress(UnavailableError):
                reader()

    faulty_table(kit).tear(read_in_every_process, backwards=backwards)
    WRITES[write](ada, kit)
    backend.table.heal()

    backend.cache = WarmCache()
    truth = reader()
    assert truth != before
    assert len(processes) > 1
    for backend.cache in processes:
        assert reader() == truth
