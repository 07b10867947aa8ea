# The demo game, with gold that no run can spend, and players who start in the lobby.
process:
  module_path: [../tests/modules]

login:
  modules: [account, role]

world:
  modules: [echo, bag, shop, chat, zone, move, combat, npcs, quests, stage]
  start_zone: 4

modules:
  bag:
    start:
      - {item: 1, count: 1000000000}
  shop:
    currency: 1
  move:
    speed: 5
  combat: {health: 100, mana: 100, recovery_ms: 1000}
