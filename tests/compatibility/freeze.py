"""Keeps the examples as this version compiles and builds them. A released version's files stay as they are.

usage: python -m tests.compatibility.freeze
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import swfc
from tests.test_examples import EXAMPLES

RELEASES = Path(__file__).with_name("releases")


def main():
    folder = RELEASES / swfc.__version__
    folder.mkdir(parents=True)
    with ZipFile(folder / "modules.zip", "w") as archive:
        archive.writestr(ZipInfo("kept/__init__.py"), "")
        for path in EXAMPLES:
            for name, text in swfc.compile_file(path).modules.items():
                archive.writestr(ZipInfo(f"kept/{name}.py"), text, ZIP_DEFLATED)
    with tempfile.TemporaryDirectory() as built:
        options = ["--name", "kept", "--version", swfc.__version__, "-o", built]
        subprocess.run([sys.executable, "-m", "swfc", "build", *EXAMPLES, *options], check=True)
        (folder / "package.whl").write_bytes(next(Path(built).glob("*.whl")).read_bytes())


if __name__ == "__main__":
    main()
