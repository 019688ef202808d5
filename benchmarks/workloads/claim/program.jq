(.items | map(.cents * (100 - .wearPercent) / 100 | floor) | add) as $damage
| (.policy | .limitCents - (.paidCents // 0)) as $limit
| ($damage - .policy.excessCents) as $cents
| if ([.claims[] | select(.year >= 2028)] | length) > 3 then error("Too many claims")
  elif $cents > $limit then {id, status: "capped", cents: $limit, note: "\($cents) is over the limit of \($limit)"}
  else {id, status: "paid", cents: $cents} end
