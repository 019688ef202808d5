document:
  dsl: 1.0.3
  namespace: benchmarks
  name: payslip
  version: 1.0.0
  summary: Work out one payslip in a chain of small steps.
do:
  - read:
      set: '${ {employee, month, rates} }'
      export: {as: .}
  - countHours:
      input: {from: .month.weeks}
      set:
        regular: ${ map(.hours) | add }
        overtime: ${ map(.overtime // 0) | add }
  - payHours:
      set:
        base: ${ .regular * $context.employee.hourlyCents }
        extra: ${ .overtime * $context.employee.hourlyCents * 3 / 2 | floor }
  - addBonus:
      set: '${ . + {bonus: ($context.month.bonusCents // 0)} }'
  - findGross:
      set: ${ .gross = .base + .extra + .bonus }
      export: {as: '$context + {pay: .}'}
  - deductPension:
      set:
        pension: ${ if $context.employee.pension then .gross * $context.rates.pension / 100 | floor else 0 end }
      output: {as: '. + {taxable: ($input.gross - .pension)}'}
  - deductTax:
      set:
        pension: ${ .pension }
        tax: ${ if .taxable > $context.rates.allowance then (.taxable - $context.rates.allowance) * $context.rates.tax / 100 | floor else 0 end }
  - write:
      set:
        to: ${ "\($context.employee.name.first) \($context.employee.name.last)" }
        reference: ${ "\($context.month.id)/\($context.employee.id)" }
        pay: ${ $context.pay }
        deductions: ${ . }
        net: ${ $context.pay.gross - .pension - .tax }
