"""A simulated care facility, for the demo and the tests."""

from clan_training.simulation.devices import simulate_kit, simulate_watch
from clan_training.simulation.flats import Facility, simulate

__all__ = ["Facility", "simulate", "simulate_kit", "simulate_watch"]
