"""The tutorial's files are those of examples/shop, and its commands work."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "shop"
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL))


def shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


def copy_to(folder):
    for name in FILES:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(EXAMPLE / name, folder / name)


def test_the_tutorial_shows_the_example():
    assert len(FILES) == 6
    assert {name: (EXAMPLE / name).read_text(encoding="utf-8") for name in FILES} == FILES


def test_the_commands_of_the_tutorial(tmp_path):
    copy_to(tmp_path)
    # The first and the last block install from a package index.
    _, *blocks, last = re.findall(r"^```sh\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)
    done = shell("".join(blocks), tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "A7 cost 0 cents" in done.stdout

    (written,), (kept,) = ((folder / "tests").rglob("*.trace") for folder in (tmp_path, EXAMPLE))
    assert written.read_text() == kept.read_text()
    assert kept.read_text() in TUTORIAL

    command = last.splitlines()[-1].removeprefix("fresh/bin/")
    done = shell(f"PYTHONPATH={re.search(r'shop-.*whl', last)[0]} {command}", tmp_path / "dist")
    assert json.loads(done.stdout) == {"order": "A7", "cents": 0}


def test_the_mistake_of_the_tutorial(tmp_path):
    copy_to(tmp_path)
    name = "workflows/place-order.yaml"
    (tmp_path / name).write_text(FILES[name].replace(".country", ".contry"))
    done = shell("swfc check", tmp_path)
    assert done.returncode == 1
    assert done.stderr.partition("\n\n")[0] in TUTORIAL
