"""States over MQTT, announced to Home Assistant."""
