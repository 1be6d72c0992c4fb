# A made-up town's cafes. One domain and few columns keep the dialogs short enough for a CPU.
domains:
  cafe:
    table: cafes.csv
    key: name
    constraints:
      food: {}
      area: {}
      price: {}
    requests: [phone, address]
    booking:
      people: [2, 3, 4, 5, 6]
      day: [Monday, Tuesday, Wednesday, Thursday, Friday]
