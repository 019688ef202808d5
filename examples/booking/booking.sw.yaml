id: booking
version: "1.0"
specVersion: "0.8"
name: Book a room
description: Holds a room and charges for it. If the card is declined, the room is released.
start: Hold

constants:
  nightly: 80

errors:
  - {name: busy, code: "503"}
  - {name: declined, code: "402"}

retries:
  - {name: patiently, delay: PT1S, multiplier: 2, maxAttempts: 4}

functions:
  - {name: hold, type: custom, operation: "rest:post:/rooms/{room}/holds"}
  - {name: release, type: custom, operation: "rest:delete:/holds/{hold}"}
  - {name: charge, type: custom, operation: "rest:post:/charges"}
  - {name: price, type: expression, operation: "{amount: (.nights * $CONST.nightly)}"}

states:
  - name: Hold
    type: operation
    actions:
      - functionRef:
          refName: hold
          arguments: {room: "${ .room }", nights: "${ .nights }"}
        actionDataFilter: {results: "${ .id }", toStateData: "${ .hold }"}
    compensatedBy: Release
    transition: Pay

  - name: Pay
    type: operation
    actions:
      - functionRef: price
      - functionRef:
          refName: charge
          arguments: {amount: "${ .amount }"}
        retryRef: patiently
        retryableErrors: [busy]
        actionDataFilter: {useResults: false}
    onErrors:
      - errorRef: declined
        transition: {nextState: Decline, compensate: true}
    transition: Confirm

  - name: Confirm
    type: inject
    data: {status: booked}
    end: true

  - name: Decline
    type: inject
    data: {status: declined}
    end: true

  - name: Release
    type: operation
    usedForCompensation: true
    actions:
      - functionRef:
          refName: release
          arguments: {hold: "${ .hold }"}
        actionDataFilter: {useResults: false}
