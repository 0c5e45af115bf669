"""The deployed handlers as Lambda calls them, and a stand-in for Logs Insights over what they log."""

import importlib
import json
import logging
import re
from collections import Counter, defaultdict
from dataclasses import replace

from memsteward.application import Application
from memsteward.entrypoints.aws_lambda import LambdaHandler
from memsteward.kernel.tally import Tally
from memsteward.runtime.telemetry import logger


def cold_start(backend, function, **parts):
    """A new instance of a function."""
    deployed = importlib.import_module(f"memsteward_functions.{function}.handler").handler
    handler = LambdaHandler(deployed._function)
    handler._application = Application(replace(backend, tally=Tally(keeps_counts=False), **parts))
    return handler


class Insights(logging.Handler):
    """It understands only the query for usage."""

    def __init__(self, clock):
        super().__init__()
        self.clock, self.lines = clock, []

    def emit(self, record):
        self.lines.append((self.clock(), json.loads(logger.registered_formatter.format(record))))

    def start_query(self, **request):
        query, totals = request["queryString"], defaultdict(Counter)
        end = int(re.search(r"toMillis\(@timestamp\) < (\d+)", query)[1]) / 1000
        for at, line in self.lines:
            if request["startTime"] <= at < end and "tenant" in line:
                sums = re.findall(r"sum\((\w+)\) as (\w+)", query)
                totals[line["tenant"]].update({alias: line[field] for field, alias in sums if field in line})
        self.rows = [{"tenant": tenant, **sums} for tenant, sums in totals.items()]
        return {"queryId": "only"}

    def get_query_results(self, **_):
        results = [[{"field": name, "value": str(value)} for name, value in row.items()] for row in self.rows]
        return {"status": "Complete", "results": results}
