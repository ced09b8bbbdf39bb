"""The cameras as a service: stored recognisers, collection, training and MQTT."""
