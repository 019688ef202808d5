document:
  dsl: 1.0.3
  namespace: office
  name: approval
  version: 1.0.0
  summary: Wait for the answer to an expense claim, with a reminder every two days.
do:
  - ask:
      emit:
        event:
          with:
            type: office.claim.open
            subject: ${ .claim }
      output:
        as: $input
  - await:
      try:
        - hear:
            timeout:
              after: {days: 2}
            listen:
              to:
                one:
                  with: {type: office.claim.answered}
                  correlate:
                    claim:
                      from: .subject
                      expect: ${ .claim }
            output:
              as: '{claim: $input.claim, approved: .[0].approved}'
      catch:
        errors:
          with: {status: 408}
        then: ask
  - refuse:
      if: .approved | not
      raise:
        error:
          type: https://example.com/errors/refused
          status: 403
          title: The claim was refused
