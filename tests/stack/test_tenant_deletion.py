"""`--stack` commands: the operator only writes to the tables, and the state machine does the rest."""

import json

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from moto.kms.utils import ECDSAPrivateKey
from typer.testing import CliRunner

from memsteward.cli.commands import erasures
from memsteward.cli.main import build_app
from memsteward.domain.items import Put
from memsteward.domain.receipts import why_invalid
from memsteward.kernel.call import Call
from memsteward.runtime.telemetry import SilentMeter
from memsteward.workflows.erasure import tenants


def command(*words):
    result = CliRunner().invoke(build_app(), [*words, "--stack", "prod", "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def out_of_reach(_):
    raise AssertionError("the operator has no access to the index")


def sign_digest(key, digest, _):
    """moto ignores `MessageType=DIGEST` and hashes the digest again, which KMS does not."""
    return key.private_key.sign(digest, ec.ECDSA(utils.Prehashed(hashes.SHA256())))


def test_a_tenant_is_deleted_and_replayed_within_the_functions_grants(deployment, monkeypatch):
    monkeypatch.setattr(ECDSAPrivateKey, "sign", sign_digest)
    ada = deployment.user("ada")
    ada.remember("locker", "zebrafinch")
    ada.publish("review", "About zebrafinch.", subjects=["ada"])
    deployment.run_jobs()
    deployment.operator.open_index = out_of_reach
    # In this process its metrics would be printed among the command's output.
    deployment.backend_of("erasure_steps").meter = SilentMeter()
    monkeypatch.setattr("memsteward.cli.deployment.open_stack", lambda _: deployment.operator)

    receipt = command("tenants", "delete", "acme", "--yes")
    assert receipt["counts"] == {"documents": 1, "keys": 1, "memories": 1, "passages": 1, "users": 1}
    assert why_invalid(receipt, deployment.operator.signer.public_key_pem()) is None
    assert not deployment.stores("zebrafinch")
    assert command("erasures", "replay")["items"] == [
        {"tenant": "acme", "deleted": True, "table_items": 0, "counts": {}}
    ]
    assert set(deployment.finished_executions().values()) == {"SUCCEEDED"}
    assert all(deployment.template.allows("erasure_steps", *call) for call in deployment.calls["erasure_steps"])


def test_a_restored_table_obeys_the_deletes_before_the_stack_switches_to_it(deployment, monkeypatch):
    ada, operator = deployment.user("ada"), deployment.operator
    ada.remember("locker", "zebrafinch")
    call = tenants.operator_call(operator, "acme")
    partition = Call.internal(operator, call.tenant.id, call.tenant.ref("user", "ada")).areas.user_partition
    backup = operator.table.query(partition.everything).items
    ada.delete("/v1/memories/locker")
    operator.table.delete_many([item.key for item in operator.table.query(partition.everything).items])
    operator.table.write([Put(item) for item in backup])
    assert ada.all("/v1/memories")
    opened = []
    monkeypatch.setattr(erasures, "open_stack", lambda _, data_table: opened.append(data_table) or operator)
    assert command("erasures", "replay", "--before-switching-to", "restored") == {"notes": 2}
    assert (opened, ada.all("/v1/memories")) == (["restored"], [])
    assert all(deployment.template.allows("memories", *call) for call in deployment.calls["memories"])
