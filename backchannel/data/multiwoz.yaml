# MultiWOZ's schema. Its rows come from a db/ folder in MultiWOZ's layout, or from the town.
# A change of anything here but the wording is a change of behaviour, and needs a new version of the environment.
#
# Orderings and combinations are counts among 5,000 goals drawn by ConvLab-2, whose own figures come from MultiWOZ's
# training goals. Booking and refusal rates are MultiWOZ's shares within each domain. The failure rates leave a first
# attempt that fails in 11% of attraction goals, 19% of hotel goals and 25% of restaurant goals.

missing:
  ["?", none, unknown, any, not mentioned, dontcare, dont care, don't care, do n't care, do not care]
empty_cells_match: true
one_spelling: true
same_values: {center: centre}

slots:
  name: {label: Name, role: name, spelling: words, phrases: ["called {}"], written_as: {adc theatre: ADC Theatre}}
  area:
    label: Area
    spelling: words
    synonyms: {city centre: centre, town centre: centre, central: centre}
    phrases: ["in the {}", "in the {} of town"]
  pricerange:
    label: Price
    noun: price range
    spelling: words
    synonyms: {moderately priced: moderate, moderately: moderate, inexpensive: cheap}
    phrases: ["in the {} price range", "{} ..."]
  type:
    label: Type
    spelling: words
    phrases: ["a {}"]
    written_as:
      architecture: architecture attraction
      boat: boat attraction
      concerthall: concert hall
      entertainment: entertainment venue
      multiple sports: multiple sports venue
      swimmingpool: swimming pool
  food:
    label: Food
    noun: cuisine
    spelling: words
    phrases: ["serving {} food", "that serves {} food", "{} ..."]
  stars: {label: Stars, noun: star rating, spelling: count, phrases: ["with {} stars", "{}-star ..."]}
  internet: {label: Internet, noun: wifi, amenity: true, spelling: words}
  parking: {label: Parking, amenity: true, spelling: words}
  department: {label: Department, spelling: words, phrases: ["with the {} department"]}
  departure:
    label: Depart
    noun: starting point
    spelling: words
    phrases: ["from {}"]
  destination: {label: Dest, spelling: words, phrases: ["to {}"]}
  leaveAt:
    label: Leave
    noun: departure time
    match: at_least
    spelling: time
    phrases: ["leaving after {}", "leaving no earlier than {}", "departing after {}"]
  arriveBy:
    label: Arrive
    noun: arrival time
    match: at_most
    spelling: time
    phrases: ["arriving by {}", "getting there by {}", "arriving no later than {}"]
  day:
    label: Day
    values: [monday, tuesday, wednesday, thursday, friday, saturday, sunday]
    spelling: words
    phrases: ["on {}"]
  people:
    label: People
    noun: number of people
    range: {first: 1, last: 8}
    spelling: count
    phrases: ["for {} people"]
  stay:
    label: Stay
    noun: number of nights
    range: {first: 1, last: 5}
    spelling: count
    phrases: ["for {} night(s)", "staying {} night(s)"]
  time: {label: Time, range: {first: "10:00", last: "20:45", step: 15}, spelling: time, phrases: ["at {}"]}
  address: {label: Addr, spelling: words}
  phone: {label: Phone, noun: phone number, spelling: phone}
  postcode: {label: Post, spelling: code}
  entrance fee: {label: Fee, spelling: pounds, synonyms: {free of charge: free, free entry: free, free admission: free}}
  trainID: {label: Id, noun: train ID, role: identifier, spelling: code}
  price: {label: Ticket, noun: fare, spelling: pounds}
  duration: {label: Time, noun: travel time, spelling: duration}
  car type: {label: Car, noun: make of car, spelling: words}

domains:
  attraction:
    label: Attraction
    thing: something to visit
    table: db/attraction_db.json
    key: name
    constraints: [name, area, type]
    requests: [area, type, address, phone, postcode, entrance fee]
    columns: [pricerange]
    goals:
      failure_rate: 0.27
      requests:
        entrance fee: 0.42
        type: 0.142
        address: 0.415
        postcode: 0.449
        phone: 0.448
        area: 0.145
      combinations:
        area, type: 666
        area: 342
        name: 328
        type: 308

  hospital:
    label: Hospital
    thing: the hospital
    table: db/hospital_db.json
    key: department
    constraints: [department]
    requests: [address, phone, postcode]
    goals:
      failure_rate: 0
      requests:
        address: 0.648
        phone: 0.648
        postcode: 0.683
      combinations:
        department: 1

  hotel:
    label: Hotel
    thing: a place to stay
    table: db/hotel_db.json
    key: name
    constraints: [name, area, pricerange, type, stars, internet, parking]
    requests: [area, pricerange, type, stars, internet, parking, address, phone, postcode]
    booking: [people, {day: {phrases: ["starting on {}", "checking in on {}"]}}, stay]
    goals:
      booking_rate: 0.601
      failure_rate: 0.28
      refusals: [{slot: stay, shift: 1}, {slot: day, shift: -1}]
      requests:
        address: 0.126
        postcode: 0.13
        internet: 0.06
        phone: 0.118
        parking: 0.056
        type: 0.059
        pricerange: 0.059
        stars: 0.055
        area: 0.051
      combinations:
        name: 435
        area, type: 1
        area, parking, pricerange: 56
        area, parking, stars: 49
        parking, stars, type: 48
        area, stars, type: 48
        area, internet, stars: 45
        internet, parking, type: 45
        parking, pricerange, stars: 42
        area, parking, type: 41
        internet, pricerange, type: 41
        internet, pricerange, stars: 38
        area, internet, pricerange: 36
        area, pricerange, type: 36
        area, internet, parking: 34
        internet, parking, stars: 34
        pricerange, stars, type: 34
        parking, pricerange, type: 33
        area, pricerange, stars: 33
        area, internet, type: 31
        internet, parking, pricerange: 28
        internet, stars, type: 28
        area, parking, stars, type: 67
        area, parking, pricerange, type: 64
        internet, parking, pricerange, stars: 64
        parking, pricerange, stars, type: 63
        area, internet, parking, stars: 57
        area, pricerange, stars, type: 56
        area, internet, pricerange, stars: 55
        internet, parking, pricerange, type: 53
        area, internet, parking, pricerange: 53
        area, internet, stars, type: 50
        area, internet, parking, type: 49
        internet, pricerange, stars, type: 48
        internet, parking, stars, type: 41
        area, parking, pricerange, stars: 38
        area, internet, pricerange, type: 34

  police:
    label: Police
    thing: the police station
    table: db/police_db.json
    key: name
    requests: [address, phone, postcode]
    goals:
      failure_rate: 0
      requests:
        postcode: 0.669
        address: 0.641
        phone: 0.678

  restaurant:
    label: Restaurant
    table: db/restaurant_db.json
    key: name
    constraints: [name, area, pricerange, food]
    requests: [area, pricerange, food, address, phone, postcode]
    booking: [people, day, time]
    goals:
      booking_rate: 0.555
      failure_rate: 0.39
      refusals: [{slot: time, shift: 60}, {slot: day, shift: 1}, {slot: day, shift: -1}]
      requests:
        phone: 0.286
        postcode: 0.18
        address: 0.283
        pricerange: 0.044
        food: 0.046
        area: 0.046
      combinations:
        area, food, pricerange: 749
        area, pricerange: 396
        food, pricerange: 375
        name: 366
        area, food: 319

  taxi:
    label: Taxi
    constraints:
      departure: {required: true, places: [attraction, hotel, restaurant]}
      destination: {required: true, places: [attraction, hotel, restaurant]}
      leaveAt: {range: {first: "01:00", last: "23:45", step: 15}}
      arriveBy: {range: {first: "01:00", last: "23:45", step: 15}}
    requests:
      phone: {digits: 11}
      car type: [car]  # each database has its own makes
    goals:
      combinations:
        departure, destination, leaveAt: 116
        departure, destination, arriveBy: 103

  train:
    label: Train
    table: db/train_db.json
    constraints:
      departure: {required: true}
      destination: {required: true}
      leaveAt: {round_to: 15}
      arriveBy: {round_to: 15, after: leaveAt}
      day: {required: true}
    requests: [leaveAt, arriveBy, trainID, price, duration]
    booking: [people]
    books_by_inform: true
    match_counts: {name: trains, lowest: [0, 1, 3, 6, 11, 41]}
    goals:
      booking_rate: 0.534
      failure_rate: 0
      refusal_rate: 0
      requests:
        arriveBy: 0.121
        duration: 0.253
        price: 0.249
        trainID: 0.257
        leaveAt: 0.134
      combinations:
        departure, destination, day, arriveBy: 989
        departure, destination, day, leaveAt: 895

orderings:
  restaurant: 661
  hotel: 322
  taxi: 219
  hospital: 154
  train: 153
  police: 153
  attraction: 71
  restaurant, train: 369
  train, hotel: 325
  hotel, train: 308
  train, attraction: 303
  attraction, train: 291
  attraction, hotel: 183
  restaurant, hotel: 174
  train, restaurant: 135
  attraction, restaurant: 134
  hotel, restaurant: 120
  restaurant, attraction: 110
  hotel, attraction: 66
  restaurant, hotel, taxi: 168
  attraction, hotel, taxi: 167
  attraction, restaurant, taxi: 139
  restaurant, attraction, taxi: 100
  hotel, restaurant, taxi: 95
  hotel, attraction, taxi: 80

links:
  - {source: attraction.area, target: restaurant.area, chance: 0.5, adjacent: true}
  - {source: hotel.day, target: restaurant.day}
  - {source: hotel.people, target: restaurant.people, chance: 0.5}
  # A train from the town's own station leaves when the stay is over.
  - {source: hotel.day, target: train.day, plus: {slot: stay, when: departure, is_commonest: destination}}
  - {source: restaurant.time, target: taxi.arriveBy, adjacent: true, replaces: true}

acts:
  Attraction-Inform: Addr:3 Area:3 Choice:3 Fee:2 Name:4 Phone Post Type:5
  Attraction-NoOffer: Area Type none
  Attraction-Recommend: Addr:2 Area Fee Name Phone Post Type
  Attraction-Request: Area Name Price Type
  Attraction-Select: Type:2 none
  Booking-Book: Day Name People Ref Stay Time none
  Booking-Inform: Day Name People none
  Booking-NoBook: Day Name Time none
  Booking-Request: Day People Stay Time
  Hospital-Inform: Addr Department Phone Post
  Hospital-Request: Department
  Hotel-Inform: Addr:2 Area:2 Choice:3 Internet Name:3 Parking Phone Post Price:2 Stars:2 Type:2
  Hotel-NoOffer: Area Price Stars Type none
  Hotel-Recommend: Addr Area Internet Name Parking Price Stars Type
  Hotel-Request: Area Internet Name Parking Price Stars Type
  Hotel-Select: Area Name Price:2 Type:2 none
  Police-Inform: Addr Name Phone Post
  Restaurant-Inform: Addr:2 Area:2 Choice:3 Food:4 Name:4 Phone Post:2 Price:2 Ref
  Restaurant-NoOffer: Area Food Price none
  Restaurant-Recommend: Addr Area Food Name Phone Post Price
  Restaurant-Request: Area Food Name Price
  Restaurant-Select: Area:2 Food:3 Name Price:2 none
  Taxi-Inform: Arrive Car Depart Dest Leave Phone
  Taxi-Request: Arrive Depart Dest Leave
  Train-Inform: Arrive:2 Choice:2 Day Depart Dest Id Leave:3 Ref Ticket Time
  Train-OfferBook: Arrive Id Leave none
  Train-OfferBooked: Arrive Day Depart Dest Id Leave People Ref Ticket
  Train-Request: Arrive Day Depart Dest Leave People
  Train-Select: Leave none
  general-bye: none
  general-greet: none
  general-reqmore: none
  general-welcome: none

demonstrator:
  adds: [Attraction-Inform-Area-1, Hotel-Inform-Area-1, Restaurant-Inform-Area-1]
  neglects:
    - Booking-NoBook-none-none
    - Train-Inform-Time-1
    - Attraction-Inform-Post-1
    - Restaurant-Inform-Post-1
    - Police-Inform-Post-1
