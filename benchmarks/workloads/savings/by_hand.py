"""Jump back month after month until savings reach a goal, in floating point."""

INPUT = {"opening": 1000.5, "rate": 0.031, "deposit": 120.25, "goal": 100_000}


async def run(data):
    month, balance, years = 0, data["opening"], []
    while True:
        month += 1
        balance = balance * (1 + data["rate"] / 12) + data["deposit"]
        if month % 12 == 0:
            years.append(round(balance))
        if balance >= data["goal"]:
            return {"month": month, "balance": balance, "years": years}
