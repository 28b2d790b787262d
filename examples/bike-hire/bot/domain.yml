version: "3.1"

intents:
- greet
- goodbye
- thank
- rent_bike
- return_bike
- extend_rental
- report_problem
- ask_price
- ask_availability
- ask_hours

entities:
- bike_type
- duration
- part
- station

responses:
  utter_greet:
  - text: "Hello! I can rent you a bike, or help with the one that you have."
  utter_goodbye:
  - text: "Goodbye, and ride safely."
  utter_thank:
  - text: "You are welcome."
  utter_rent_bike:
  - text: "Your bike is reserved."
  utter_return_bike:
  - text: "Lock it at any station, and the rental ends."
  utter_extend_rental:
  - text: "I have extended your rental."
  utter_report_problem:
  - text: "Sorry about that. I have told our mechanic."
  utter_ask_price:
  - text: "Every bike costs 3 euros an hour."
  utter_ask_availability:
  - text: "The map in our app shows the free bikes."
  utter_ask_hours:
  - text: "Our shops are open from 8:00 to 20:00."
