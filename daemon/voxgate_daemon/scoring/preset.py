"""A preset: which scorers run, when they are consulted, and at what false-accept rate."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from voxgate.errors import VoxgateError
from voxgate_models.embedding import LARGE
from voxgate_models.pack import Pack
from voxgate_models.selection import Selection

_FOLDER = files("voxgate_configs") / "presets"
_Seconds = Annotated[float, Meta(ge=0.3, le=60)]


class Preset(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    scorers: Annotated[tuple[str, ...], Meta(min_length=1)]
    spare_scorers: tuple[str, ...] = ()  # they join in if the pack was calibrated with them
    shipped_packs: tuple[str, ...] = ("speech",)
    lite_preset: str | None = None  # what runs in its place without the neural model
    protocol_cohort: bool = False  # replay swaps in the protocol's own cohort

    target_far: Annotated[float, Meta(ge=1e-9, le=0.1)] = 0.001
    gate: Literal["voice", "energy", "none"] = "voice"
    selection: Selection = "mean"
    selection_level: Annotated[float, Meta(ge=-5, le=5)] = 0.0

    # Seconds of speech.
    min_enroll_seconds: Annotated[float, Meta(ge=1, le=60)] = 4.0
    min_speech_seconds: _Seconds = 0.5
    first_look_seconds: _Seconds = 1.3
    look_growth: Annotated[float, Meta(ge=1.05, le=10)] = 1.7
    max_speech_seconds: _Seconds = 12.0
    # Seconds without speech.
    look_pause_seconds: _Seconds = 0.4
    end_pause_seconds: _Seconds = 2.0
    wait_seconds: _Seconds = 30.0

    identifies: bool = True
    prompted: bool = False
    prompt_words: Annotated[int, Meta(ge=4, le=12)] = 5
    prompt_seconds: _Seconds = 15.0
    cohort_speakers: Annotated[int, Meta(ge=1, le=40)] = 40  # the paper's components or cohorts
    lexicon: str | None = None  # a shipped name or a file, for a protocol's cohort

    def __post_init__(self) -> None:
        if self.selection == "quantile" and not 0 < self.selection_level < 1:
            raise ValueError("selection=quantile needs a selection_level between 0 and 1")

    @property
    def uses_network(self) -> bool:
        return LARGE in self.scorers

    def without_network(self) -> Preset:
        lite = load_preset(self.lite_preset) if self.lite_preset else self
        scorers = tuple(name for name in lite.scorers if name != LARGE)
        return msgspec.structs.replace(self, name=lite.name, scorers=scorers, spare_scorers=())

    def on(self, pack: Pack) -> Preset:
        """With the scorers that the pack's thresholds were fitted for."""
        joined = (*self.scorers, *self.spare_scorers)
        fitted = joined in map(calibrated_scorers, pack.sections)
        return msgspec.structs.replace(self, scorers=joined, spare_scorers=()) if fitted else self


def calibrated_scorers(section: str) -> tuple[str, ...]:
    """Those whose calibration a pack's section of that name holds."""
    kind, _, recipe = section.partition("/")
    return tuple(re.findall(r"([\w-]+):", recipe)) if kind == "calibration" else ()


def preset_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _FOLDER.iterdir())


def load_preset(name: str, overrides: Mapping[str, object] | None = None) -> Preset:
    if name not in preset_names():
        raise VoxgateError(
            "bad_setting", f"there is no preset {name!r}; choose from {', '.join(preset_names())}"
        )
    fixed = {"name", "shipped_packs", "lite_preset", "prompted", "identifies"} & set(
        overrides or ()
    )
    if fixed:
        raise VoxgateError("bad_setting", f"{min(fixed)} cannot be set; choose another preset")
    values = tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))
    if "scorers" in (overrides or ()):
        values.pop("spare_scorers", None)
    try:
        return msgspec.convert({**values, **(overrides or {}), "name": name}, Preset, strict=False)
    except msgspec.ValidationError as error:
        raise VoxgateError("bad_setting", f"bad setting: {error}".replace("`$.", "`")) from error
