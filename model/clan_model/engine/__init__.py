"""The synchronous core behind every door: events in; results, alerts and rejections out."""

from clan_model.engine.actions import (
    acknowledge,
    close_all,
    configure,
    group_of,
    reset,
    settle,
    settled_with,
    silence,
    undo,
)
from clan_model.engine.checks import Check, CheckState, rule_checks
from clan_model.engine.codec import (
    dump_evidence,
    dump_facility,
    dump_profile,
    dump_state,
    is_current,
    load_evidence,
    load_facility,
    load_home,
    load_profile,
)
from clan_model.engine.engine import Engine
from clan_model.engine.facility import Facility
from clan_model.engine.output import Output
from clan_model.engine.rehearsal import rehearse
from clan_model.engine.results import judge
from clan_model.engine.state import Home, Profile
from clan_model.engine.training_job import Figures, TrainingHome, TrainingJob, TrainingResult
from clan_model.engine.trial import Parcel, Trial

__all__ = [
    "Check",
    "CheckState",
    "Engine",
    "Facility",
    "Figures",
    "Home",
    "Output",
    "Parcel",
    "Profile",
    "TrainingHome",
    "TrainingJob",
    "TrainingResult",
    "Trial",
    "acknowledge",
    "close_all",
    "configure",
    "dump_evidence",
    "dump_facility",
    "dump_profile",
    "dump_state",
    "group_of",
    "is_current",
    "judge",
    "load_evidence",
    "load_facility",
    "load_home",
    "load_profile",
    "rehearse",
    "reset",
    "rule_checks",
    "settle",
    "settled_with",
    "silence",
    "undo",
]
