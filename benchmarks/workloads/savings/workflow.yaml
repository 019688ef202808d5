document:
  dsl: 1.0.3
  namespace: benchmarks
  name: savings
  version: 1.0.0
  summary: Jump back month after month until savings reach a goal, in floating point.
do:
  - start:
      set: {month: 0, balance: '${ .opening }', years: []}
      export: {as: $input}
  - save:
      set:
        month: ${ .month + 1 }
        balance: ${ .balance * (1 + $context.rate / 12) + $context.deposit }
        years: ${ .years }
  - closeYear:
      if: .month % 12 == 0
      set: '${ . + {years: (.years + [.balance | round])} }'
  - check:
      switch:
        - short: {when: .balance < $context.goal, then: save}
