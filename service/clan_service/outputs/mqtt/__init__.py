"""Publishes each home's state and alerts to an MQTT broker, in a way that Home Assistant discovers."""
