"""The live loop as a service: stored recognisers, collection, training and MQTT."""
