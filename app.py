"""The CDK app. Its options are context keys, listed in docs/reference/cdk.md."""

import os
import sys

from aws_cdk import App, Environment, Validations
from cdk_nag import AwsSolutionsChecks

from infra import MemstewardStack, Options

app = App()
Validations.of(app).add_plugins(AwsSolutionsChecks(app))
try:
    MemstewardStack(
        app,
        options=Options.from_context(app.node.get_all_context()),
        env=Environment(region=os.environ.get("CDK_DEFAULT_REGION")),
    )
except ValueError as error:
    sys.exit(str(error))
app.synth()
