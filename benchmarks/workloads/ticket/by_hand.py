"""Route a support ticket through switches, after checking it against a schema."""

import re

INPUT = {
    "subject": "Refund for the March invoice",
    "tags": ["email", "eu"],
    "ageHours": 5,
    "customer": {"plan": "business"},
}
BILLING = re.compile("invoice|refund")


async def run(data):
    subject, tags, age, plan = data["subject"], data["tags"], data["ageHours"], data["customer"]["plan"]
    has_texts = (
        isinstance(subject, str) and isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)
    )
    if not (has_texts and type(age) in (int, float) and age >= 0 and plan in ("free", "team", "business")):
        raise ValueError("not a ticket")
    if "spam" in tags:
        return {"status": "closed"}
    text = subject.lower()
    if "down" in text or "outage" in tags:
        team, priority = "operations", 1
    elif BILLING.search(text):
        team, priority = "billing", 3
    else:
        team, priority = "support", 4
    if plan == "business" and priority > 1:
        priority -= 1
    if late := age > 48:
        priority = 1
    return {"status": "open", "queue": f"{team}-{priority}", "late": late, "labels": sorted({*tags, team})}
