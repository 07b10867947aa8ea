# Laid over the compose stack by hosts.sh: bots that never run out of gold, at a pace that leaves the machine some room.
services:
  world:
    environment:
      TYR_MODULES__BAG__START: "[{item: 1, count: 100000000}]"
  gateway:
    environment:
      TYR_LIMITS__MESSAGES_PER_SECOND: "20"
