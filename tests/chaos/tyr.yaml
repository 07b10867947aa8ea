# The demo game, with gold that no run can spend.
limits:
  messages_per_second: 50 # paces the bots, which buy without pause
  logins_per_address_per_minute: 0

login:
  modules: [account, role]

world:
  modules: [echo, bag, shop, chat, zone, trade, mail, guild, move, combat, npcs, quests]
  ledger_entries: 500 # those who only buy have their balances carried forward every few seconds
  balance_ms: 500 # zones move to a restarted world while the next fault strikes
  idle_ms: 1000 # guilds, instances and roles without a player come and go

modules:
  bag:
    start:
      - {item: 1, count: 1000000000}
  shop:
    currency: 1
  mail:
    return_ms: 1000 # so that stored timers fire
  move:
    speed: 30 # a life is short, and the NPCs are far
  combat:
    health: 100
    mana: 100
    recovery_ms: 200
    revival_ms: 500
    safe_radius: 5
