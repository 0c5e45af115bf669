"""Turns are imported many to a transaction, with the outcome that one at a time would have."""

from tests.support.faults import faulty_table


def exported(world, turns):
    ada = world.user("ada")
    for session in ("s", "t"):
        ada.say(session, *(f"Turn {number} of {session}" for number in range(turns)))
        ada.post(f"/v1/sessions/{session}/archive")
    return ada.all("/v1/export")


def test_turns_share_transactions_and_a_repeat_changes_nothing(world):
    records, bob = exported(world, 20), world.user("bob")
    table = faulty_table(world)
    assert bob.post("/v1/import", {"records": records})["imported"] >= 84
    assert table.calls.count("write") <= 10
    assert bob.post("/v1/import", {"records": records})["imported"] == 0
    assert [bob.get(f"/v1/{kind}/t")["turn_count"] for kind in ("sessions", "episodes")] == [20, 20]
    assert bob.search("Turn 19 of t", types=["episode"])[0]["seq"] == 20


def test_a_bad_or_repeated_turn_costs_only_itself(local_world):
    records, bob = exported(local_world, 10), local_world.user("bob")
    for kind in ("turn", "episode_turn"):
        places = [place for place, record in enumerate(records) if record["type"] == kind]
        records[places[6]]["data"]["role"] = "nobody"
        records.insert(places[2], records[places[2]])
    skipped = bob.post("/v1/import", {"records": records})["skipped"]
    assert sum(count for reason, count in skipped.items() if reason.startswith("invalid_request")) == 2
    for kind in ("sessions", "episodes"):
        assert sorted(each["turn_count"] for each in bob.all(f"/v1/{kind}")) == [9, 10]
