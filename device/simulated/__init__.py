"""Stand-ins for picamera2 and the GPIO pins, so that the rig's own code runs without a Pi."""
