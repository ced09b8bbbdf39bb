# An IR-cut camera board with its own driver and one control pad: high is day, low is night.
filter: ir-cut
switcher:
  kind: level
  pins: [17]
  settle_s: 0.3
