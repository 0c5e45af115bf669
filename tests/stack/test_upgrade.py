"""An upgrade from any release replaces nothing that holds state, and keeps the addresses that others use.

CloudFormation replaces a resource whose logical id or create-only properties change, so the values here must stay.
They are those of the templates that release 0.2 synthesizes.
"""

import pytest

from tests.stack.synthesis import synthesize
from tests.stack.test_options import with_nothing, with_own_domain, with_what_exists

# A change to one of these replaces the resource. On a KMS key, it is refused and the update fails.
FIXED = {
    "DynamoDB::Table": ("TableName", "KeySchema", "LocalSecondaryIndexes", "ImportSourceSpecification"),
    "KMS::Key": ("KeySpec", "KeyUsage", "MultiRegion", "Origin"),
    "SQS::Queue": ("QueueName", "FifoQueue"),
    "StepFunctions::StateMachine": ("StateMachineName", "StateMachineType"),
    "Events::EventBus": ("Name", "EventSourceName"),
    "ApiGatewayV2::Api": ("ProtocolType",),
    "OpenSearchServerless::CollectionGroup": ("Name", "StandbyReplicas", "Generation"),
    "OpenSearchServerless::Collection": ("Name", "Type", "StandbyReplicas", "CollectionGroupName", "EncryptionConfig"),
    "OpenSearchService::Domain": (
        *("DomainName", "EngineMode", "EngineVersion"),
        *("EncryptionAtRestOptions", "AdvancedSecurityOptions", "VPCOptions"),
    ),
}
NAME = "memsteward-prod-cab57d"
TABLE = (
    "DynamoDB::Table",
    {"KeySchema": [{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}]},
)
ALWAYS = {
    "MemoryStorageControl20B05670": TABLE,
    "MemoryErasureSigningKeyFCA427D4": ("KMS::Key", {"KeySpec": "ECC_NIST_P256", "KeyUsage": "SIGN_VERIFY"}),
    "MemoryJobsQueue13628399": ("SQS::Queue", {}),
    "MemoryJobsDeadLettersCD2FCBC3": ("SQS::Queue", {}),
    "MemoryEventsDeadLettersBE2B40DB": ("SQS::Queue", {}),
    "MemoryApiHttp31F242F1": ("ApiGatewayV2::Api", {"ProtocolType": "HTTP"}),
}
DATA = {"MemoryStorageData247A8F99": TABLE}
COLLECTION = {
    "MemorySearchGroup2A7A7046": (
        "OpenSearchServerless::CollectionGroup",
        {"Name": NAME, "StandbyReplicas": "ENABLED", "Generation": "NEXTGEN"},
    ),
    "MemorySearchCollection0AA4B3F4": (
        "OpenSearchServerless::Collection",
        {"Name": NAME, "Type": "VECTORSEARCH", "CollectionGroupName": NAME, "EncryptionConfig": {"AWSOwnedKey": True}},
    ),
}
DOMAIN_AND_KEY = {
    "MemoryEncryptionKey7FF64D19": ("KMS::Key", {}),
    "MemorySearchDomainE39B852D": (
        "OpenSearchService::Domain",
        {
            "EngineVersion": "OpenSearch_3.5",
            "EncryptionAtRestOptions": {"Enabled": True, "KmsKeyId": "MemoryEncryptionKey7FF64D19"},
        },
    ),
}


def named(name):
    """A new state machine would end the erasures that are under way, and a new bus would lose others' rules."""
    return {
        "MemoryErasureMachine1031EAC0": ("StepFunctions::StateMachine", {"StateMachineName": f"{name}-erasure"}),
        "MemoryEventsBusDA8C0B64": ("Events::EventBus", {"Name": name}),
    }


@pytest.mark.parametrize(
    ("deployment", "stack", "released"),
    [
        (synthesize, "memsteward-prod", named(NAME) | ALWAYS | DATA | COLLECTION),
        (with_own_domain, "memsteward-prod", named(NAME) | ALWAYS | DATA | DOMAIN_AND_KEY),
        (with_what_exists, "memsteward-dev", named("memsteward-dev-bfc5fc") | ALWAYS),
        (with_nothing, "memsteward-prod", named(NAME) | ALWAYS | DATA),
    ],
    ids=["default", "own domain", "what exists", "nothing"],
)
def test_an_upgrade_replaces_no_table_key_or_index(deployment, stack, released):
    template = deployment()
    now = {
        logical_id: (kind, {name: properties[name] for name in names if name in properties})
        for kind, names in FIXED.items()
        for logical_id, properties in template.all(kind).items()
    }
    assert template.path.name == f"{stack}.template.json"
    assert {logical_id: now.get(logical_id) for logical_id in released} == released
    for table in template.all("DynamoDB::Table").values():
        types = {key["AttributeName"]: key["AttributeType"] for key in table["AttributeDefinitions"]}
        assert (types["pk"], types["sk"]) == ("S", "S")
