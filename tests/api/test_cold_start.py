import os
import subprocess
import sys

PROGRAM = """
import gc, sys
usual = gc.get_threshold()
from memsteward.entrypoints.aws_lambda import LambdaHandler
deferred = gc.get_threshold() != usual
LambdaHandler(lambda application, event: None)({})
print(deferred, gc.get_threshold() == usual)
"""


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


def test_a_function_collects_garbage_again_after_its_first_event():
    tables = {"MEMSTEWARD_CONTROL_TABLE": "control", "MEMSTEWARD_DATA_TABLE": "data"}
    assert run(PROGRAM, AWS_LAMBDA_FUNCTION_NAME="sessions", **tables) == "True True\n"


def test_the_client_leaves_the_collector_of_a_users_own_function_alone():
    program = "import gc; usual = gc.get_threshold(); import memsteward; print(gc.get_threshold() == usual)"
    assert run(program, AWS_LAMBDA_FUNCTION_NAME="chatbot") == "True\n"
