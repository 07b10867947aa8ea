# The demo game, with gold that no run can spend.
login:
  modules: [account, role]

world:
  modules: [echo, bag, shop, chat]

modules:
  bag:
    start:
      - {item: 1, count: 1000000000}
  shop:
    currency: 1
