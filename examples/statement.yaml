document:
  dsl: 1.0.3
  namespace: library
  name: statement
  version: 1.0.0
  summary: Add up a member's late fees, and stop lending once they pass the cap.
input:
  schema:
    document:
      type: object
      required: [member, loans]
      properties:
        member: {type: string}
        loans: {type: array}
do:
  - open:
      set:
        late: ${ .loans | map(select(.daysLate > 0)) }
        cents: 0
      export:
        as: '{member: $input.member}'
  - addFees:
      for:
        each: loan
        in: .late
      while: .cents < 2000
      do:
        - addFee:
            set:
              cents: ${ .cents + $loan.daysLate * ($loan.centsPerDay // 25) }
  - block:
      if: .cents >= 2000
      set:
        cents: 2000
        blocked: true
output:
  as:
    summary: ${ "\($context.member) owes \(.cents) cents" }
    mayBorrow: ${ .blocked | not }
