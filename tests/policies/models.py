"""Writes DMN models, with one rule a line."""

from xml.sax.saxutils import escape


def text(tag, content, attributes=""):
    return f"<{tag} {attributes}><text>{escape(content)}</text></{tag}>"


def table(inputs, rules, policy="UNIQUE", outputs=("out",), values=(), defaults=(), allowed=None):
    """An input is `expression` or `expression: type`, and a rule is its cells with ` | ` between them."""
    policy, _, aggregation = policy.partition("/")
    parts = [
        f'<decisionTable hitPolicy="{policy}"' + (f' aggregation="{aggregation}">' if aggregation else ">")
    ]
    for column in inputs:
        expression, _, kind = column.partition(": ")
        limits = text("inputValues", allowed) if allowed else ""
        parts.append(
            "<input>" + text("inputExpression", expression, f'typeRef="{kind}"') + f"{limits}</input>"
        )
    for at, name in enumerate(outputs):
        extras = {"outputValues": values[at : at + 1], "defaultOutputEntry": defaults[at : at + 1]}
        inner = "".join(text(tag, given[0]) for tag, given in extras.items() if given)
        parts.append(f'<output name="{name}">{inner}</output>')
    for rule in rules:
        tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * len(outputs)
        parts.append(f"\n<rule>{''.join(map(text, tags, rule.split(' | ')))}</rule>")
    return "".join(parts) + "</decisionTable>"


def decision(name, logic, needs=()):
    links = (
        f'<informationRequirement><requiredDecision href="#id {each}"/></informationRequirement>'
        for each in needs
    )
    return f'<decision id="id {name}" name="{name}">{"".join(links)}{logic}</decision>'


def model(*parts):
    parts = [
        decision("Result", part) if part.startswith(("<decisionTable", "<literal")) else part
        for part in parts
    ]
    return f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">{"".join(parts)}</definitions>'
