"""The CDK's options and the alarms. They are read from their files, because importing the CDK takes many seconds."""

import ast
import runpy
from collections.abc import Iterator

from memsteward.entrypoints.comments import Assignment, assignments
from scripts.reference.markdown import ROOT, code, sentences, table


def _option(option: Assignment) -> tuple[str, str, str]:
    assert isinstance(option.node, ast.AnnAssign)
    assert option.node.value is not None, "an option needs a default"
    value = option.node.value
    given = {each.arg: each.value for each in value.keywords} if isinstance(value, ast.Call) else {"default": value}
    field = {name: ast.literal_eval(given[name]) for name in ("default", "description", "ge", "le") if name in given}
    default = ",".join(field["default"]) if isinstance(field["default"], tuple) else str(field["default"])
    bounds = f"From {field['ge']:,} to {field['le']:,}." if field.keys() >= {"ge", "le"} else None
    return code(option.name), default and code(default), sentences(field.get("description", option.comment), bounds)


def options() -> Iterator[str]:
    yield "# CDK options"
    yield (
        "Each is a context key for [a deployment](../deploying.md), and a field of `memsteward_cdk.Options`. Lists are "
        "JSON arrays or comma-separated text. An unknown key or a bad value stops the synthesis."
    )
    yield table(("Key", "Default", "Meaning"), map(_option, assignments(ROOT / "infra/options.py", "Options")))


def alarms() -> Iterator[str]:
    yield "# Alarms"
    yield (
        "Alarms publish to the stack's SNS topic, which has no subscribers until you set `alarm_emails` or add one. "
        "This advice follows AWS's documentation, and has not been tried in an AWS account."
    )
    for names, advice in runpy.run_path(str(ROOT / "infra/runbook.py"))["RUNBOOK"].items():
        yield from (f"## {names}", advice.strip())
