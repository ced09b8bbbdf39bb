# An IR-cut module with a two-wire latching coil, driven through an H-bridge such as a DRV8833.
filter: ir-cut       # nir-pass if you put a long-pass filter in the second position
switcher:
  kind: h-bridge
  pins: [17, 27]     # BCM numbers: pulsed for visible, pulsed for NIR
  pulse_s: 0.1
  settle_s: 0.3      # `nirscene calibrate` measures this, and sets `reversed` if need be
# lamp_pin: 22       # high while NIR is exposed
