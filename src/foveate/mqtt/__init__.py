"""A site of many boxes, joined by an MQTT broker."""
