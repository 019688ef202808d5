"""The activities of the leave request. Real ones would reach a mail server and a payroll system."""


def send_email(to: str, subject: str) -> str:
    return f"to {to}: {subject}"


def record_leave(employee: str, days: int, kind: str) -> str:
    return f"{employee}: {days} days, {kind}"
