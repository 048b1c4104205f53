"""The sensors that the Sensor Logger app's readings become, alike for its exports and its pushes."""

_XYZ = ("x", "y", "z")
_VECTORS = (
    "accelerometer",
    "accelerometeruncalibrated",
    "totalacceleration",
    "gravity",
    "gyroscope",
    "gyroscopeuncalibrated",
    "magnetometer",
    "magnetometeruncalibrated",
)
_SENSORS: dict[str, dict[str, tuple[str, ...]]] = {
    **{name: {name: _XYZ} for name in _VECTORS},
    **{
        device: {
            f"{device}.{part.lower()}": tuple(part + axis.upper() for axis in _XYZ)
            for part in ("acceleration", "gravity", "rotationRate")
        }
        for device in ("wristmotion", "headphone")
    },
    "barometer": {"barometer": ("pressure",)},
    "heartrate": {"heartrate": ("bpm",)},
    "light": {"light": ("lux",)},
    "microphone": {"microphone": ("dBFS",)},
    "location": {"latitude": ("latitude",), "longitude": ("longitude",)},
}


def sensors_of(reading: str) -> dict[str, tuple[str, ...]]:
    """Each sensor with the fields that are its axes. A push says `wrist motion` where an export says `WristMotion`."""
    return _SENSORS.get(reading.replace(" ", "").lower(), {})
