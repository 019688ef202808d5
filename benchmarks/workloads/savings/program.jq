. as $plan
| {month: 0, balance: .opening, years: []}
| until(.month > 0 and .balance >= $plan.goal;
    {month: (.month + 1), balance: (.balance * (1 + $plan.rate / 12) + $plan.deposit), years}
    | if .month % 12 == 0 then .years += [.balance | round] end)
