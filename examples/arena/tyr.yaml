# The demo's world, with two services of the game's own. Each has one module in the service and one in the world.
process:
  module_path: [build/modules]

login:
  modules: [account, role]

world:
  modules: [echo, bag, shop, chat, zone, scores, matches]

services:
  - {name: ranking, modules: [leaderboard]}
  - {name: matching, modules: [matchmaker]}

modules:
  bag:
    start: [{item: 1, count: 1000}]
  shop:
    currency: 1
  matchmaker:
    zone: 5 # the instanced one
    players: 2
    wait_ms: 60000
