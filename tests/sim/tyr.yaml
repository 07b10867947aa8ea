# Times are short, so that one schedule sees leases end, saves come due and instances go.
cluster:
  lease_ms: 400
  timeout_ms: 200
  drain_ms: 1500

limits:
  request_ms: 600
  resume_ms: 700
  hang_ms: 0

world:
  modules: [deeds]
  save_ms: 80
  wake_ms: 100
  idle_ms: 60
  balance_ms: 200
  ledger_entries: 8

tables:
  folder: tables
