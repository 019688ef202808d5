apiVersion: cascade.io/v1
kind: Application
metadata: {name: leave, namespace: people}
spec:
  policies:
    - {name: leave_route, engine: dmn, file: route.dmn}
  ui:
    - name: leave_form
      schema:
        type: object
        required: [days, kind]
        additionalProperties: false
        properties:
          days: {type: integer, minimum: 1, title: Days off}
          kind: {enum: [holiday, sick, unpaid], default: holiday, title: Kind of leave}
          note: {type: string, title: Note for the reviewer}
    - name: review_form
      schema:
        type: object
        required: [approved]
        properties:
          approved: {type: boolean, title: Approve}
  workflows:
    - name: leave_request
      description: Ask for leave, have it approved by whom the policy says, and tell everyone.
      start: Request
      states:
        - name: Request
          type: HumanTask
          description: Ask for leave
          assignee: $.input.employee
          ui: {schema: "urn:cascade:schema:leave_form"}
          next: CheckBalance

        - name: CheckBalance
          type: Choice
          choices:
            - and:
                - {variable: $.state.kind, stringEquals: holiday}
                - {variable: $.state.days, numericGreaterThan: $.context.balance}
              next: TooFewDays
            - default: Route

        - name: TooFewDays
          type: Task
          resource: urn:cascade:activity:send_email
          parameters: {to: $.input.employee, subject: You have too few days left}
          resultPath: $.result.refusal
          end: true

        - name: Route
          type: EvaluatePolicy
          policy: urn:cascade:policy:leave_route
          parameters: {days: $.state.days, kind: $.state.kind}
          resultPath: $.route
          next: NeedsReview

        - name: NeedsReview
          type: Choice
          choices:
            - {variable: $.route, stringEquals: automatic, next: Notify}
            - default: ChooseReviewer

        - name: ChooseReviewer
          type: Choice
          choices:
            - {variable: $.route, stringEquals: manager, next: ManagerReview}
            - default: ExecutiveReview

        - name: ManagerReview
          type: HumanTask
          description: "Approve {{ $.state.days }} days off"
          assignee: $.context.manager
          ui: {schema: "urn:cascade:schema:review_form"}
          resultPath: $.review
          timeout: 72h
          catch:
            - {error: TimeoutError, next: Lapse}
          next: CheckReview

        - name: Lapse
          type: Task
          resource: urn:cascade:activity:send_email
          parameters: {to: $.input.employee, subject: Nobody answered in time}
          resultPath: $.result.refusal
          end: true

        - name: ExecutiveReview
          type: HumanTask
          description: "Approve {{ $.state.days }} days off"
          assignee: $.context.executive
          ui: {schema: "urn:cascade:schema:review_form"}
          resultPath: $.review
          next: CheckReview

        - name: CheckReview
          type: Choice
          choices:
            - {variable: $.review.approved, booleanEquals: true, next: Notify}
            - default: Refuse

        - name: Refuse
          type: Task
          resource: urn:cascade:activity:send_email
          parameters: {to: $.input.employee, subject: Your leave was not approved}
          resultPath: $.result.refusal
          end: true

        - name: Notify
          type: Parallel
          branches:
            - name: TellEmployee
              type: Task
              resource: urn:cascade:activity:send_email
              parameters: {to: $.input.employee, subject: Your leave is approved}
              resultPath: $.result.employee
            - name: TellManager
              type: Task
              resource: urn:cascade:activity:send_email
              parameters:
                to: $.context.manager
                subject: "{{ $.input.employee }} will be away"
              resultPath: $.result.manager
            - name: TellPayroll
              type: Task
              resource: urn:cascade:activity:record_leave
              parameters: {employee: $.input.employee, days: $.state.days, kind: $.state.kind}
              retry: {maxAttempts: 3, initialInterval: 1s, backoffMultiplier: 2}
              resultPath: $.result.payroll
          end: true
