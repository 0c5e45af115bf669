"""Requests in a fresh process, as a cold function would serve them, on a world's data."""

import json
import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path


def run_cold(world, caller, requests, *, cap_mb=None, jobs=False):
    """Send each `(method, path, body)`, and with `jobs` then do the work that is due.

    Returns the answers' statuses, the most processor seconds that one request or job took, and the peak megabytes.
    """
    task = {"folder": str(world.data_dir), "now": world.clock(), "headers": caller.headers, "requests": requests}
    task |= {"cap_mb": cap_mb, "jobs": jobs}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, "-m", __name__], input=json.dumps(task), env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def _serve(task):
    if task["cap_mb"]:
        # The limit counts whole stacks, of which a thread touches little.
        threading.stack_size(2**20)
        resource.setrlimit(resource.RLIMIT_DATA, (task["cap_mb"] * 2**20,) * 2)

    import httpx

    from memsteward.application import Application
    from memsteward.entrypoints.in_process import URL, InProcessTransport
    from memsteward.kernel import jobs
    from memsteward.local.folder import open_folder
    from memsteward.runtime.settings import Settings
    from memsteward.workflows.retention import due_entries
    from tests.support.fakes import HashEmbedder

    backend = open_folder(Path(task["folder"]), Settings(search_kind="embedded")).backend
    backend.clock = lambda: task["now"]
    backend.open_embedder = lambda spec: None if spec == "none" else HashEmbedder(spec)
    client = httpx.Client(base_url=URL, headers=task["headers"], transport=InProcessTransport(Application(backend)))
    statuses, seconds = [], [0.0]

    def timed(action, *arguments, **options):
        started = time.process_time()
        result = action(*arguments, **options)
        seconds.append(time.process_time() - started)
        return result

    for method, path, body in task["requests"]:
        statuses.append(timed(client.request, method, path, json=body).status_code)
    while task["jobs"] and (due := list(due_entries(backend.table, task["now"]))):
        for _, key in due:
            timed(jobs.run, backend, key)
    # Not `getrusage`, whose peak starts at the parent's.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return {"statuses": statuses, "seconds": max(seconds), "peak_mb": int(peak.split()[1]) / 1024}


if __name__ == "__main__":
    print(json.dumps(_serve(json.load(sys.stdin))), flush=True)
