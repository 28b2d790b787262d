version: "3.1"

rules:
- rule: answer greet
  steps:
  - intent: greet
  - action: utter_greet

- rule: answer goodbye
  steps:
  - intent: goodbye
  - action: utter_goodbye

- rule: answer thank
  steps:
  - intent: thank
  - action: utter_thank

- rule: answer rent_bike
  steps:
  - intent: rent_bike
  - action: utter_rent_bike

- rule: answer return_bike
  steps:
  - intent: return_bike
  - action: utter_return_bike

- rule: answer extend_rental
  steps:
  - intent: extend_rental
  - action: utter_extend_rental

- rule: answer report_problem
  steps:
  - intent: report_problem
  - action: utter_report_problem

- rule: answer ask_price
  steps:
  - intent: ask_price
  - action: utter_ask_price

- rule: answer ask_availability
  steps:
  - intent: ask_availability
  - action: utter_ask_availability

- rule: answer ask_hours
  steps:
  - intent: ask_hours
  - action: utter_ask_hours
