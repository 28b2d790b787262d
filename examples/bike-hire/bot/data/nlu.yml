version: "3.1"

nlu:
- intent: greet
  examples: |
    - hello
    - hello there
    - good morning
    - good afternoon
    - good evening
    - hi, how are you?
    - hello, is anyone there?
    - hey
    - good morning, how is it going?
    - hello again

- intent: goodbye
  examples: |
    - goodbye
    - see you later
    - see you tomorrow
    - see you soon
    - that is all, bye
    - I have to go
    - have a nice day
    - nothing else, goodbye
    - bye for now
    - until next time

- intent: thank
  examples: |
    - thanks
    - thank you very much
    - thanks for your help
    - great, thank you
    - perfect, thanks
    - that is very kind
    - thanks a million
    - thanks for everything
    - I appreciate it
    - thank you for the information

- intent: rent_bike
  examples: |
    - I want to rent a bike
    - I need a bike
    - can I rent a bike?
    - I would like to book a bicycle
    - I want to rent an [electric bike](bike_type)
    - I want to rent a [cargo bike](bike_type)
    - I need a [mountain bike](bike_type)
    - I need a [city bike](bike_type) for [two hours](duration)
    - book me an [e-bike](bike_type)
    - book a [tandem](bike_type) for [three hours](duration)
    - I want a bike for [one hour](duration)
    - I want a bike for [two days](duration)
    - can I rent a [cargo bike](bike_type) for [four hours](duration)?
    - can I book an [electric bicycle](bike_type) at the [harbour](station)?
    - I would like a [mountain bike](bike_type) for [five days](duration)
    - I would like to rent a [tandem](bike_type)
    - reserve a bike at the [university](station)
    - reserve a [city bike](bike_type) at the [market](station)
    - I need a bike at the [train station](station) for [30 minutes](duration)
    - I want to pick up a bike at the [beach](station)
    - give me an [electric bike](bike_type) for [45 minutes](duration)
    - give me a [normal bike](bike_type), please
    - we want to rent a [tandem](bike_type) at the [park](station)
    - I want to book a [mountain bike](bike_type) for [a week](duration)
    - please reserve a [cargo bike](bike_type) for me
    - I need an [electric bike](bike_type) at the [museum](station)
    - rent a bicycle for [six hours](duration)
    - I want a [city bike](bike_type) for [three days](duration)
    - I want to rent a bike at the [hospital](station)
    - I want to rent an [electric bicycle](bike_type) for [2 hours](duration)
    - can I have a [normal bike](bike_type) for [20 minutes](duration)?
    - I need to book a bike at the [harbour](station)

- intent: return_bike
  examples: |
    - I want to return my bike
    - where can I return the bike?
    - can I leave the bike at the [beach](station)?
    - can I return it at the [train station](station)?
    - I left the bike at the [market](station)
    - I have finished with the bike
    - end my rental
    - I want to end the rental
    - how do I return a [cargo bike](bike_type)?
    - I want to return the [electric bike](bike_type) at the [park](station)
    - I will leave it at the [university](station)
    - where do I leave the [tandem](bike_type)?
    - I returned the bike at the [harbour](station)
    - I need to return the bicycle
    - can I drop it off at the [museum](station)?
    - I am returning the [mountain bike](bike_type)
    - I would like to leave the bicycle at the [hospital](station)
    - how do I end the trip?
    - I do not need the bike any more
    - return the bike at the [port](station)

- intent: extend_rental
  examples: |
    - I want to keep the bike longer
    - can I extend my rental?
    - extend my rental by [one hour](duration)
    - extend it by [two days](duration)
    - I need [30 minutes](duration) more
    - I need more time
    - can I keep it for [two hours](duration) more?
    - add [three hours](duration) to my rental
    - add [15 minutes](duration), please
    - I am going to be late
    - I will be [20 minutes](duration) late
    - I want to extend the rental by [a week](duration)
    - give me [four hours](duration) more
    - I would like to keep the [electric bike](bike_type) for [one day](duration) more
    - can you add more time?
    - I want to extend my booking
    - can I keep the [tandem](bike_type) longer?
    - I want [ten minutes](duration) more

- intent: report_problem
  examples: |
    - my bike is broken
    - there is a problem with my bike
    - the [brakes](part) do not work
    - the [brakes](part) make a noise
    - the [brake](part) is loose
    - the [chain](part) is broken
    - the [chain](part) came off
    - I have a flat [tyre](part)
    - the [tyre](part) has no air
    - the [wheel](part) is bent
    - the [light](part) does not work
    - the [lights](part) do not turn on
    - the [saddle](part) is loose
    - I cannot raise the [seat](part)
    - the [seat](part) is broken
    - the [battery](part) is flat
    - the [battery](part) of my [electric bike](bike_type) does not charge
    - the [lock](part) does not open
    - I cannot close the [lock](part)
    - I have a problem with the [lock](part)
    - I have a problem with the [brakes](part)
    - something is wrong with the [chain](part)
    - I want to report a broken [light](part)
    - there is a broken bike at the [market](station)
    - the [cargo bike](bike_type) has a flat [tyre](part)
    - this bike does not work
    - the [battery](part) does not work
    - the [wheel](part) makes a noise

- intent: ask_price
  examples: |
    - how much does it cost?
    - what are your prices?
    - how much is an [electric bike](bike_type)?
    - how much is a [tandem](bike_type) for [two hours](duration)?
    - how much does a [cargo bike](bike_type) cost?
    - what is the price of a [mountain bike](bike_type)?
    - what is the price for [one day](duration)?
    - how much for [30 minutes](duration)?
    - how much does it cost for [a week](duration)?
    - is it expensive?
    - how much do I have to pay?
    - tell me the price of a [city bike](bike_type)
    - price of an [e-bike](bike_type) for [three hours](duration)
    - what do you charge for [one hour](duration)?
    - which bike is the cheapest?
    - how much does it cost to rent a bike?
    - I want to know the prices
    - how much will I pay for [five days](duration)?
    - what are the rates?
    - how much is a [normal bike](bike_type) for [4 hours](duration)?

- intent: ask_availability
  examples: |
    - are there any bikes at the [harbour](station)?
    - are there bikes available?
    - is there an [electric bike](bike_type) at the [university](station)?
    - how many bikes are left at the [beach](station)?
    - how many bikes are there at the [train station](station)?
    - do you have a [tandem](bike_type)?
    - do you have [cargo bikes](bike_type) at the [market](station)?
    - where can I find a [mountain bike](bike_type)?
    - where is the nearest bike?
    - is there a free bike at the [park](station)?
    - are there [electric bikes](bike_type) near the [museum](station)?
    - any bikes left at the [hospital](station)?
    - is a [city bike](bike_type) available?
    - are there any bikes near me?
    - which bikes are available at the [port](station)?
    - where are there free bikes?
    - is there anything at the [railway station](station)?
    - do you have bicycles at the [university](station)?

- intent: ask_hours
  examples: |
    - when do you open?
    - when do you close?
    - what are your opening hours?
    - what time do you open?
    - what time does the shop at the [harbour](station) close?
    - is the shop open?
    - are you open at night?
    - are you open on holidays?
    - when does the shop at the [market](station) open?
    - until what time are you open?
    - is the shop at the [beach](station) closed?
    - tell me the opening hours

- synonym: electric
  examples: |
    - electric bike
    - electric bikes
    - electric bicycle
    - e-bike

- synonym: cargo
  examples: |
    - cargo bike
    - cargo bikes

- synonym: mountain
  examples: |
    - mountain bike

- synonym: city
  examples: |
    - city bike
    - normal bike

- synonym: harbour
  examples: |
    - port

- synonym: train station
  examples: |
    - railway station

- synonym: brakes
  examples: |
    - brake

- synonym: wheel
  examples: |
    - tyre

- synonym: light
  examples: |
    - lights

- synonym: saddle
  examples: |
    - seat

- lookup: station
  examples: |
    - airport
    - beach
    - harbour
    - hospital
    - market
    - museum
    - park
    - train station
    - university
