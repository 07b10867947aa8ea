# The demo game, with gold that no run can spend.
limits:
  messages_per_second: 50 # paces the bots, which buy without pause
  logins_per_address_per_minute: 0

login:
  modules: [account, role]

world:
  modules: [echo, bag, shop, chat]
  ledger_entries: 500 # a bot's balances are carried forward every few seconds

modules:
  bag:
    start:
      - {item: 1, count: 1000000000}
  shop:
    currency: 1
