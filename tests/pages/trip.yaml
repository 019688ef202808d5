apiVersion: cascade.io/v1
kind: Application
metadata: {name: trips, namespace: tests}
spec:
  ui:
    - name: trip
      schema:
        type: object
        required: [purpose, leaves, traveller, urgent]
        $defs:
          person:
            type: object
            required: [name]
            properties:
              name: {type: string, minLength: 2}
              email: {type: string, format: email}
              deputy: {$ref: "#/$defs/person"}
        properties:
          purpose: {type: string, maxLength: 2000, description: What the trip is for.}
          leaves: {type: string, format: date, title: Leaves on}
          meeting: {type: string, format: date-time}
          budget: {type: number, minimum: 0, default: 250.5}
          urgent: {type: boolean}
          office: {enum: [Accra, Berlin, Cusco, Delhi, Essen, Fez]}
          needs: {type: array, uniqueItems: true, items: {enum: [hotel, car, visa]}}
          traveller: {$ref: "#/$defs/person"}
          stops: {type: array, items: {type: string, minLength: 3}}
          extra: {description: Anything else.}
  workflows:
    - name: trip
      start: Plan
      states:
        - name: Plan
          type: HumanTask
          description: Plan the trip
          ui: {schema: "urn:cascade:schema:trip"}
          resultPath: $.trip
          end: true
