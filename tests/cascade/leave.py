"""The leave request example, and what it is run with."""

import runpy
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "examples" / "leave"
FUNCTIONS = runpy.run_path(str(FOLDER / "leave_functions.py"))
INPUT = {"employee": "employee"}
CONTEXT = {"balance": 15, "manager": "manager", "executive": "executive"}


def approved(days, kind="holiday"):
    return {
        "employee": "to employee: Your leave is approved",
        "manager": "to manager: employee will be away",
        "payroll": f"employee: {days} days, {kind}",
    }
