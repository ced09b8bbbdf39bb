# Two filters changed by hand, with a prompt in the terminal before each shot.
filter: nir-pass
switcher:
  kind: manual
  settle_s: 0.5      # after Enter, for the camera to stop shaking
