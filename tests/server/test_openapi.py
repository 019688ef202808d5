import subprocess
import sys

from tests.server.serving import ASKING, TOKEN, serving, upload, workflow


def test_schemathesis_finds_no_server_error(tmp_path):
    with serving(token=TOKEN) as api:
        # The examples in the document name `greet`, so that some requests get as far as a run.
        upload(api, workflow("greet", "do: [{a: {set: {n: 1}}}]"))
        upload(api, ASKING)
        argv = [sys.executable, "-m", "schemathesis.cli", "run", f"{api.base_url}/openapi.json"]
        argv += ["--header", f"Authorization: Bearer {TOKEN}", "--seed=1", "--max-examples=10"]
        argv += [
            "--checks=not_a_server_error,response_schema_conformance",
            "--phases=examples,fuzzing",
        ]
        argv += ["--request-timeout=60", "--suppress-health-check=all", "--generation-database=none"]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        assert api.get("/runs").json()["total"] > 0
