# The demo game. docs/configuration.md lists every key.
login:
  modules: [account, role]

world:
  modules: [echo, bag, shop, chat, zone, trade, mail, guild, move, combat, npcs, quests]

modules:
  bag:
    capacity: 1000000000
    start:
      - {item: 1, count: 1000} # gold
  shop:
    currency: 1 # prices are in the table `items`
  move:
    speed: 5 # tiles a second
  combat:
    health: 100
    mana: 100
    recovery_ms: 1000
    revival_ms: 4000
    safe_radius: 10
