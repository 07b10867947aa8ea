# The game that the client plays, and that wrote the stored data.
login:
  modules: [account, role, elder]

world:
  modules: [bag, shop, chat, zone, trade, mail, guild, move, combat, npcs, quests, payment, heirloom]
  http_port: 8080 # tyr up picks another

modules:
  bag:
    start:
      - {item: 1, count: 1000}
  shop: {currency: 1}
  move: {speed: 5}
  combat: {health: 100, mana: 100, recovery_ms: 1000, revival_ms: 4000, safe_radius: 10}
  payment: {secret_variable: PAYMENT_SECRET}
  heirloom: {motto: Built to last}
