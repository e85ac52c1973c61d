"""voxgate calibrate"""

from pathlib import Path

import click

from voxgate_tools.cli import options, packs
from voxgate_tools.cli.output import note, print_json, print_line


@click.command()
@click.argument("recordings", type=packs.FOLDER)
@packs.output("site.pack")
@options.preset
@options.pack
@options.model
@options.overrides
@options.as_json
def command(
    recordings: Path,
    output: Path,
    preset: str | None,
    pack: Path | None,
    model: Path | None,
    overrides: dict[str, object],
    as_json: bool,
) -> None:
    """Refit the cohort and thresholds to a site's recordings. Voiceprints stay valid.

    RECORDINGS is a folder per speaker or a Kaldi data directory, with 12 s or more of each
    speaker, recorded as the site records. Ask for a rate with --set target_far=0.001.
    """
    from voxgate_daemon.model_files import find_network
    from voxgate_daemon.scoring import load_preset
    from voxgate_daemon.scoring.verifier import load_pack
    from voxgate_tools.training.material import load_material
    from voxgate_tools.training.site_calibration import calibrate_site

    chosen = load_preset(preset or "default", overrides)
    network = find_network(model, download=True) if chosen.uses_network else None
    if chosen.uses_network and not network:
        chosen = chosen.without_network()
        note(f"There is no neural model, so this calibrates {chosen.name}.")
    with packs.stages() as report:
        material = load_material([recordings])
        made, found = calibrate_site(chosen, load_pack(chosen, pack), network, material, report)
    output.write_bytes(made.to_bytes())
    if not found.enough:
        note(
            f"{found.speakers} speakers are too few to support a false-accept rate of"
            f" {100 * found.target_far:g}%, which needs {found.speakers_needed}. The cohort stays,"
            " and the threshold is raised if these recordings call for it, but never lowered."
        )
    if as_json:
        print_json({"pack": output, "preset": chosen.name, **vars(found)})
        return
    before = "" if found.earlier_accept_at is None else f" (it was {found.earlier_accept_at:.2f})"
    print_line(
        f"{chosen.name} accepts at {found.accept_at:.2f}{before}, on {found.speakers} speakers."
    )
    print_line(f"Use it with: voxgate serve --pack {output}")
