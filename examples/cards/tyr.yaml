# Roles wait in the demo's first zone, where nothing moves. Matches run in a service of their own.
process:
  module_path: [build/modules]

login:
  modules: [account, role]

world:
  modules: [bag, cards]

services:
  - {name: dealing, modules: [dealer]}

modules:
  bag:
    start: [{item: 1, count: 1000}] # gold
  dealer:
    wait_ms: 60000
    turn_ms: 30000
