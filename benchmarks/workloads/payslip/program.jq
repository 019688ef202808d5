. as {$employee, $month, $rates}
| {base: (($month.weeks | map(.hours) | add) * $employee.hourlyCents),
   extra: (($month.weeks | map(.overtime // 0) | add) * $employee.hourlyCents * 3 / 2 | floor),
   bonus: ($month.bonusCents // 0)}
| .gross = .base + .extra + .bonus
| (if $employee.pension then .gross * $rates.pension / 100 | floor else 0 end) as $pension
| (([.gross - $pension - $rates.allowance, 0] | max) * $rates.tax / 100 | floor) as $tax
| {to: "\($employee.name.first) \($employee.name.last)", reference: "\($month.id)/\($employee.id)",
   pay: ., deductions: {$pension, $tax}, net: (.gross - $pension - $tax)}
