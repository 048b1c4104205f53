"""Events from an MQTT broker: our own, zigbee2mqtt's, and those of Home Assistant's `mqtt_statestream`."""
