from benchmarks.broker import Mosquitto, find_mosquitto  # noqa: F401
