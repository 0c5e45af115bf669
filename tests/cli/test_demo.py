import os
import re
import subprocess
import sys


def test_the_demo_goes_on_with_keywords_when_the_model_cannot_be_had(tmp_path):
    command = [sys.executable, "-m", "memsteward", "demo", "--embedder", f"onnx:{tmp_path / 'absent'}"]
    environment = os.environ | {"TMPDIR": str(tmp_path), "MEMSTEWARD_KEY": "not the demo's"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)

    assert (run.returncode, run.stderr) == (0, "")
    assert "keyword search alone" in run.stdout
    for line in (r"\d+  memory +package-manager", r"\d+  document +docs/", "memories +1 before, 0 now", "signature "):
        assert re.search(line, run.stdout), run.stdout
    assert re.search(r'"prefer pnpm", true from \S+ until 2', run.stdout)
    assert re.search('as of a month ago: "prefer pnpm"\n.*marked superseded', run.stdout)
    prompt = run.stdout.partition("\n5. ")[2].partition("\n6. ")[0]
    assert "prefer Bun" in prompt
    assert "prefer pnpm" not in prompt
    assert list(tmp_path.iterdir()) == []
