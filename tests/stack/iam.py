"""The actions and resources that AWS checks for a call."""

from tests.stack.synthesis import ACCOUNT, REGION

_PLACE = f"{REGION}:{ACCOUNT}"
_TRANSACTION_ACTIONS = {"Put": "PutItem", "Delete": "DeleteItem", "ConditionCheck": "ConditionCheckItem"}

# What each method of the OpenSearch adapter needs from a collection's data access policy.
INDEX_PERMISSIONS = {
    "put": ["aoss:DescribeIndex", "aoss:CreateIndex", "aoss:UpdateIndex", "aoss:WriteDocument"],
    "delete": ["aoss:DescribeIndex", "aoss:WriteDocument"],
    "drop": ["aoss:DeleteIndex"],
    "search": ["aoss:ReadDocument"],
    "revisions": ["aoss:ReadDocument"],
}


def needs(service, operation, parameters):
    match service:
        case "dynamodb":
            return [(f"dynamodb:{action}", _table(table)) for action, table in _dynamodb(operation, parameters)]
        case "sqs":
            queue = parameters["QueueUrl"].rpartition("/")[2]
            return [(f"sqs:{operation.removesuffix('Batch')}", f"arn:aws:sqs:{_PLACE}:{queue}")]
        case "stepfunctions":
            return [(f"states:{operation}", parameters["stateMachineArn"])]
        case "kms":
            return [(f"kms:{operation}", parameters["KeyId"])]
        case "events":
            buses = [entry["EventBusName"] for entry in parameters["Entries"]]
            return [(f"events:{operation}", f"arn:aws:events:{_PLACE}:event-bus/{bus}") for bus in buses]
        case "logs":
            # The results are read with the same groups' permission, which a query's id does not name.
            actions = ("logs:StartQuery", "logs:GetQueryResults")
            return [(action, f"{group}.Arn") for group in parameters.get("logGroupNames", ()) for action in actions]
        case "bedrock-runtime":
            return [("bedrock:InvokeModel", resource) for resource in _model(parameters["modelId"])]
    return [(f"{service}:{operation}", "*")]


def _table(name):
    return f"arn:aws:dynamodb:{_PLACE}:table/{name}"


def _dynamodb(operation, parameters):
    if operation == "TransactWriteItems":
        parts = [part for item in parameters["TransactItems"] for part in item.items()]
        return [
            (_TRANSACTION_ACTIONS[kind], f"{part['TableName']} {(part.get('Item') or part['Key'])['pk']['S']}")
            for kind, part in parts
        ]
    if "RequestItems" in parameters:
        return [(operation, table) for table in parameters["RequestItems"]]
    index = f"/index/{parameters['IndexName']}" if "IndexName" in parameters else ""
    return [(operation, parameters["TableName"] + index)]


def _model(model_id):
    project = f"arn:aws:bedrock:{_PLACE}:project/default"
    if not model_id.startswith("us."):
        return [project, f"arn:aws:bedrock:{REGION}::foundation-model/{model_id}"]
    elsewhere = f"arn:aws:bedrock:us-west-2::foundation-model/{model_id.removeprefix('us.')}"
    return [project, f"arn:aws:bedrock:{_PLACE}:inference-profile/{model_id}", elsewhere]
