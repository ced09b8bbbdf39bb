# A hobby servo swinging an IR-cut and a long-pass filter in front of a NoIR camera.
filter: nir-pass
switcher:
  kind: servo
  pins: [18]
  servo_positions: [-0.6, 0.6]   # visible, NIR; -1 is a 1 ms pulse and 1 is 2 ms
  settle_s: 0.5                  # the servo is driven for this long, then let go
