# Every key of this release. The servers only check it.
cluster:
  redis: redis://127.0.0.1:6379?prefix=game
  store: postgres://tyr@127.0.0.1/game
  secret_file: "tyr.secret"
  lease_ms: 5000
  timeout_ms: 2000
  drain_ms: 15000
  token_ttl_s: 86400
  capacity: 5000
  queue_length: 10000

process:
  name: one
  host: "127.0.0.1"
  advertise: 127.0.0.1
  module_path: [modules]
  service: ""

log:
  level: INFO
  json: false
  console: true
  folder: logs
  file_bytes: 67108864
  old_files: 5
  queue_bytes: 1048576
  lines_per_second: 100

limits:
  connections: 0
  connections_per_address: 500
  logins_per_address_per_minute: 600
  handshakes_per_turn: 10
  handshake_ms: 10000
  ticket_ms: 10000
  clientless_circuits: 65536
  login_ms: 30000
  choose_role_ms: 600000
  silence_ms: 60000
  message_before_login_bytes: 4096
  message_bytes: 262144
  message_to_client_bytes: 4194304
  nesting: 32
  messages_per_second: 200
  frames_per_turn: 100
  unanswered: 256
  send_queue_bytes: 1048576
  replay_bytes: 262144
  resume_ms: 60000
  request_ms: 8000
  link_queue_bytes: 67108864
  state_bytes: 1048576
  parcels: 100
  inbox: 1000
  stored_timers: 1000
  entities: 2000000
  in_sight: 100
  queued_jobs: 256
  hang_ms: 3000
  faults: 2
  quarantine_ms: 600000

http:
  host: 127.0.0.1
  connections: 256
  request_bytes: 65536
  read_ms: 5000
  fetches: 256
  fetch_bytes: 1048576
  fetch_ms: 5000
  ca_file: development.crt

gateway:
  host: "0.0.0.0"
  port: 7000
  admin_port: 7004
  threads: 2
  min_build: 0
  proxies: [127.0.0.1, 127.0.1.0/24]
  tls_port: 7001
  web_port: 7002
  certificate_file: development.crt
  key_file: development.key
  require_encryption: true
  web_folder: .
  origins: ["https://play.example.com"]
  content_security_policy: "default-src 'self'"
  udp_port: 7003
  udp_advertise: 127.0.0.1
  udp_advertise_port: 0

login:
  modules: [account, role, platform]
  link_port: 7010
  admin_port: 7011
  http_port: 0
  threads: 1
  workers: 2
  spawn: []

world:
  modules: [echo, bag, shop, chat, zone, trade, mail, guild, move, combat, npcs, quests, payment, heirloom]
  link_port: 7020
  admin_port: 7021
  http_port: 7022
  threads: 2
  workers: 1
  spawn: [{component: heirloom.Top, count: 2, integers: [7], strings: [seven]}]
  start_zone: 1
  tick_ms: 50
  wake_ms: 250
  save_ms: 2000
  ledger_entries: 10000
  idle_ms: 10000
  balance_ms: 1000

services:
  - {name: elders, modules: [elder], spawn: []}

tables:
  folder: tables
  encoding: "UTF-8"

admin:
  tokens_file: admin.tokens
  request_ms: 3000
  audit_entries: 10000
  grants_per_role: 1000

modules:
  account: {hash_passes: 2, hash_kib: 65536, free_attempts: 5, longest_wait_s: 60}
  role: {per_account: 8}
  platform:
    providers:
      - name: store
        url: https://store.example.com/check?key={key}&token={token}
        key_variable: PAYMENT_SECRET
        user_field: player.id
        require: [{field: game, equals: ours}]
  bag: {start: [{item: 1, count: 1000}], capacity: 1000000000, uniques: 100}
  shop: {currency: 1}
  mail: {return_ms: 86400000, letters: 50}
  guild: {members: 200}
  move: {speed: 5}
  combat: {health: 100, mana: 100, recovery_ms: 1000, revival_ms: 4000, safe_radius: 1}
  payment: {secret_file: "", secret_variable: PAYMENT_SECRET}
  heirloom: {motto: Built to last}
