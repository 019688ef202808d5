document:
  dsl: 1.0.3
  namespace: agents
  name: announce
  version: 1.0.0
  summary: One agent drafts an announcement and another reviews it, for up to three rounds.
do:
  - begin:
      set: {round: 1, advice: {}}
  - draft:
      call: a2a
      with:
        method: message/send
        agentCard:
          endpoint: ${ $workflow.input.writer }
        parameters:
          message:
            parts:
              - kind: data
                data: '${ .advice + {changes: $workflow.input.changes} }'
      output:
        as: '{round: $input.round, text: .artifacts[0].parts[0].text}'
  - review:
      call: a2a
      with:
        method: message/send
        agentCard:
          endpoint: ${ $workflow.input.reviewer }
        parameters:
          message:
            parts:
              - kind: text
                text: ${ .text }
      output:
        as: $input + .artifacts[0].parts[0].data
  - decide:
      switch:
        - approved:
            when: .approved
            then: publish
        - hopeless:
            when: .round == 3
            then: giveUp
        - otherwise:
            then: revise
  - revise:
      set:
        round: ${ .round + 1 }
        advice: ${ .advice }
      then: draft
  - giveUp:
      raise:
        error:
          type: https://example.com/errors/not-approved
          status: 422
          title: The reviewer refused three drafts
  - publish:
      set:
        text: ${ .text }
        rounds: ${ .round }
