"""From audio to verdicts and voiceprints, with no sockets, clock or store."""

from voxgate_daemon.scoring.attempt import Attempt, Gallery, Running, Verdict
from voxgate_daemon.scoring.preset import Preset, load_preset
from voxgate_daemon.scoring.system import Enrollment, EnrollmentProgress
from voxgate_daemon.scoring.trials import Trial, Trials
from voxgate_daemon.scoring.verifier import Verifier

__all__ = [
    "Attempt",
    "Enrollment",
    "EnrollmentProgress",
    "Gallery",
    "Preset",
    "Running",
    "Trial",
    "Trials",
    "Verdict",
    "Verifier",
    "load_preset",
]
