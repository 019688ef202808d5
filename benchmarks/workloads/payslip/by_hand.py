"""Work out one payslip in a chain of small steps."""

INPUT = {
    "employee": {
        "id": "E17",
        "name": {"first": "Test", "last": "Employee"},
        "hourlyCents": 2350,
        "pension": True,
    },
    "month": {
        "id": "2030-03",
        "weeks": [{"hours": 38}, {"hours": 40, "overtime": 3}, {"hours": 36}, {"hours": 40}],
    },
    "rates": {"pension": 5, "allowance": 104_000, "tax": 22},
}


async def run(data):
    employee, month, rates = data["employee"], data["month"], data["rates"]
    base = sum(week["hours"] for week in month["weeks"]) * employee["hourlyCents"]
    extra = sum(week.get("overtime", 0) for week in month["weeks"]) * employee["hourlyCents"] * 3 // 2
    bonus = month.get("bonusCents", 0)
    gross = base + extra + bonus
    pension = gross * rates["pension"] // 100 if employee["pension"] else 0
    tax = max(gross - pension - rates["allowance"], 0) * rates["tax"] // 100
    return {
        "to": f"{employee['name']['first']} {employee['name']['last']}",
        "reference": f"{month['id']}/{employee['id']}",
        "pay": {"base": base, "extra": extra, "bonus": bonus, "gross": gross},
        "deductions": {"pension": pension, "tax": tax},
        "net": gross - pension - tax,
    }
