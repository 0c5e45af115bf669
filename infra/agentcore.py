"""The endpoint that speaks AgentCore Memory's protocol."""

from aws_cdk import aws_lambda as lambda_


def agentcore_url(function: lambda_.Function, concurrency: int) -> str:
    """A function URL is the only edge that hands on a signed request whole.

    An HTTP API decodes the path, and a REST API drops an Authorization header that holds a SigV4 signature.
    The function checks the signature itself, and its reserved concurrency is the throttle.
    """
    resource = function.node.default_child
    assert isinstance(resource, lambda_.CfnFunction)
    resource.reserved_concurrent_executions = concurrency
    return function.add_function_url(auth_type=lambda_.FunctionUrlAuthType.NONE).url
