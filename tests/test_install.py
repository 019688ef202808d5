"""swfc works when it is installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture
def project(tmp_path):
    """A copy, so that building leaves nothing in the checkout and takes nothing stale from it."""
    copy = tmp_path / "project"
    for folder in ("swfc", "runtime", "templates"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    return copy


def wheel(project):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", project / "dist", project], check=True)
    return next((project / "dist").glob("*.whl"))


def git_url(project):
    if not shutil.which("git"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("git is not installed")
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Add all"]):
        subprocess.run(["git", *command], cwd=project, check=True, capture_output=True)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("make", [wheel, git_url])
def test_an_installed_copy_is_whole_and_runs_the_example(make, project, tmp_path):
    target = tmp_path / "installed"
    sources = {
        "swfc": project / "swfc",
        "swfc/templates": project / "templates",
        "swfc_runtime": project / "runtime" / "swfc_runtime",
    }
    files = [
        Path(name, path.relative_to(folder))
        for name, folder in sources.items()
        for path in folder.rglob("*.*")
    ]
    subprocess.run([*PIP, "install", *OFFLINE, "--target", target, make(project)], check=True)
    assert [file for file in files if not (target / file).exists()] == []

    # Without `site`, the hook of the editable install is not there to fall back on.
    libraries = Path(pytest.__file__).parents[1]
    command = [sys.executable, "-S", target / "bin" / "swfc", "run", ROOT / "examples" / "triage.yaml"]
    environment = {"PYTHONPATH": os.pathsep.join(map(str, (target, libraries)))}
    output = subprocess.check_output(
        [*command, "--input", "{id: A, total: 5}"], cwd=tmp_path, env=environment
    )
    assert json.loads(output) == {"order": "A", "status": "accepted"}
