"""Random workflows that work on objects and arrays, with jumps, loops, forks, errors and effects."""

from random import Random

KEYS = ["n", "m", "all", "box", "name"]
DOCUMENT = {"dsl": "1.0.3", "namespace": "tests", "name": "random", "version": "1.0.0"}
SCHEMA = {
    "type": "object",
    "required": ["n", "all"],
    "properties": {"n": {"type": "integer"}, "all": {"type": "array"}, "name": {"type": "string"}},
}
OBJECTS = [
    "{n: N, m: N, all: A, box: B, name: S}",
    "{n: N, m: R.m, all: R.all + [X], box: R.box, name: R.name}",
    "{n: R.m, m: R.n, all: A, box: R.box}",
    "{all: A, n: N, box: B}",
    "{all: (R.all + [X]), n: (R.all | length), box: {all: R.all}}",
    "{n: 1, m: 2, all: [], box: {n: 0, all: []}}",
    "R + {n: N}",
    "R + {all: (R.all + [X])}",
    "R + {all: ((R.all // []) + [X]), n: N}",
    "R + {box: B}",
    "{name: S} + R + {m: N}",
    "R + R",
    "R",
    "R | .all += [X]",
    "R | .all += [X] | .n += N",
    "R | .n |= N | .box.all += [X]",
    "R | .box[S] = X",
    "R | .box[S] += 1",
    "R | .box += {(S): N}",
    "R | .box.n = N | {n, m, all, box}",
    "R.n as $v | R + {m: $v, n: N}",
    "if C then R + {all: (R.all + [X])} else R end",
    "reduce (R.rows // [{n: 1}, {n: 2}, {m: 3}])[] as $r (R; F)",
    "reduce (1, 2, 3 | {n: .}) as $r ({all: R.all, n: 0}; F)",
]
FORMS = {
    "O": OBJECTS,
    "N": [*["R.n", "R.m", "1", "(N + N)", "(R.m // 0)"] * 2, "2.5", "(N - N)", "(N * 2)", "(N / 2 | floor)", "(A | length)", "R.box.n", "(3 * 4)", "(N % 3)", "(if C then N else N end)", "I.n", "(I.m // 0)", "(I.n + I.n)"],
    "A": ["R.all", "R.all", "(R.all + [X])", "(R.all + [X])", "[]", "[X, X]", "R.box.all", "(R.all // [])[:2]", "(R.rows // [] | map({n: (.n + .m), m}) | map(select(.n > 1)) | sort_by(-.n) | map(.m))", "([{n: N}, {n: 1}] | group_by(.n) | map(.[0].n))"],
    "B": ["R.box", "R.box", "{n: N, all: A}", "(R.box + {n: N})", "(R.box + {(S): 1})", "{n: R.box.n, all: (R.box.all + [1])}"],
    "S": ['"a"', '"k\\(N)"', '(R.name // "b")', '("x" + "y")', "(N | tostring)"],
    "X": ["N", "N", "N", "N", "S", "{n: N}", "I", "(R.all | length)", "(R.all | tojson | length)", "R.box.all", "null"],
    "C": ["N > N", "N % 2 == 0", "(A | length) < 3", 'R.name == "a"', "R.box", "(N < 3 and R.n != null)", "I.n > 1", "1 < 2", "R.all == R.box.all"],
    "F": [".all += [$r.n]", ".all += [$r] | .n += 1", "if $r.n then .all += [$r.n] else . end", "{all: (.all + [$r]), n: (.all | length)}", ".box = .all | .all += [1] | {all, n, old: .box}", ".all += [.all]", ".box[$r.n | tostring] += 1", ". + {all: (.all + [$r.m])}", ".all |= . + [1]", ".box[$r | tojson] = .box", "{n: (.all | length), all: (.all + [1]), box: {all}}"],
}  # fmt: skip


def start(random):
    """Data whose parts share one array, and that now and then has the wrong type somewhere."""
    shared = [1, 2]
    data = {"n": 1, "m": 2, "all": shared, "box": {"n": 3, "all": shared}, "name": "a"}
    data["rows"] = [{"n": 1, "m": 1}, {"n": 2, "m": 0}, random.choice([{"n": 3}] * 5 + [None, 7]), {"m": 1.5}]
    if random.random() < 0.4:
        data[random.choice(KEYS)] = random.choice([None, None, "text", 1.0, True, [], {}])
    return data


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.count = 0
        self.effects = self.random.choice([0, 0, 0.15])
        self.jumping = self.random.choice([0, 0.1, 0.25])
        self.roots = self.random.choice([["."], [".", ".", "$input"], [".", ".", "$context", "$input"]])
        # A workflow that repeats a few forms is one whose shapes the passes can follow.
        self.forms = {
            hole: self.random.sample(forms, self.random.randint(2, 5)) for hole, forms in FORMS.items()
        }

    def chance(self, share):
        return self.random.random() < share

    def workflow(self):
        first = {
            "set": "${ "
            + self.random.choice([".", "{n, m, all, box, rows}", "{n: 0, m: 1, all: [], box: {}}"])
            + " }"
        }
        first["export"] = {"as": self.random.choice([".", "{n: 0, m: 0, all, box}", "$context"])}
        workflow = {"document": DOCUMENT, "do": [{"first": first}, *self.tasks(0, ())]}
        if self.chance(0.3):
            workflow["input"] = {"schema": {"document": SCHEMA}}
        outputs = [".", ".", "[., $context]", "{n, all}", "[.all, $context.all, $workflow.input]"]
        return workflow | {"output": {"as": self.random.choice(outputs)}}

    def expression(self, hole, items, roots=None, depth=0):
        if hole == "R":
            return self.random.choice(roots or self.roots)
        if hole == "I":
            return self.random.choice(items) if items else self.expression("R", items, roots) + ".box"
        form = self.random.choice(self.forms[hole] if depth < 3 else FORMS[hole][:1])
        parts = (
            self.expression(each, items, roots, depth + 1) if each in "ONABSXCFRI" else each for each in form
        )
        return "".join(parts).replace("..", ".")

    def tasks(self, depth, items):
        names = [self.name() for _ in range(self.random.randint(1, 3 if depth else 5))]
        return [{name: self.task(names[index + 1 :], depth, items)} for index, name in enumerate(names)]

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def task(self, later, depth, items):
        directives = [*later, *later, "continue", "exit", "end"]
        if depth < 3 and self.chance(0.5 - 0.12 * depth):
            task = self.compound(depth + 1, items)
        elif self.chance(self.effects):
            effects = [{"call": "echo", "with": {"value": "${ .n }"}}, {"emit": {"event": {"with": {"type": "seen", "source": "/tests", "id": "1", "time": "2030-01-01T00:00:00Z", "data": "${ .all }"}}}}]  # fmt: skip
            task = self.random.choice(effects) | {"output": {"as": "$input + {all: ($input.all + [1])}"}}
        elif self.chance(self.jumping):
            task = {
                "switch": [
                    {"case": {"when": self.expression("C", items), "then": self.random.choice(directives)}}
                ]
            }
        elif depth and self.chance(0.2):
            error = {"type": self.random.choice(["low", "low", "high"]), "status": 422, "title": "${ .name }"}
            task = {"if": self.expression("C", items), "raise": {"error": error}}
        else:
            task = {"set": "${ " + self.expression("O", items) + " }"}
        if "$context" in self.roots and self.chance(0.4):
            task["export"] = {"as": self.expression("O", items, ["$context", "$context", "."])}
        if self.chance(0.2):
            task["if"] = self.expression("C", items)
        if self.chance(self.effects / 2):
            task["timeout"] = {"after": "PT1H"}
        if self.chance(self.jumping):
            task["then"] = self.random.choice(directives)
        return task

    def compound(self, depth, items):
        match self.random.choice(["for", "for", "for", "cycle", "try", "try", "fork"]):
            case "for":
                source = self.random.choice(
                    ["$workflow.input.rows", "[{n: 1}, {n: 2}, {n: 3}]", "(.rows // [{}, {}])"]
                )
                loop = {
                    "for": {"each": f"i{depth}", "in": source},
                    "do": self.tasks(depth, (*items, f"$i{depth}")),
                }
                return loop | ({"while": self.expression("C", items)} if self.chance(0.15) else {})
            case "cycle":
                head, tail = self.name(), self.name()
                step = {"set": "${ $input + {all: (.all + [1])} }"}
                again = {"switch": [{"again": {"when": "(.all | length) < 5", "then": head}}]}
                return {"do": [{head: step}, {tail: again}]}
            case "fork":
                branches = [{self.name(): self.task([], depth, items)} for _ in range(2)]
                joins = [".[0] + {m: .[1].n, box: {all: .[1].all}}", ".[1]", "$input + {n: .[0].n}"]
                compete = self.chance(0.15)
                output = "." if compete else self.random.choice(joins)
                return {"fork": {"branches": branches, "compete": compete}, "output": {"as": output}}
        catch = self.random.choice(
            [{}, {"errors": {"with": {"type": "low"}}}, {"errors": {"with": {"status": 422}}}]
        )
        if self.chance(0.6):
            note = {self.name(): {"set": "${ . + {name: $error.instance, why: $error} }"}}
            catch = catch | {"do": [note] * self.chance(0.5) + self.tasks(depth, items)}
        return {"try": self.tasks(depth, items), "catch": catch}
