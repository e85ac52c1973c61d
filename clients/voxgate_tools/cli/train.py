"""voxgate train"""

from pathlib import Path

import click

from voxgate_tools.cli import options, packs
from voxgate_tools.cli.output import note, print_json, print_line


@click.command()
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True, type=packs.FOLDER)
@packs.output("trained.pack")
@click.option("--noise", type=packs.FOLDER, help="A Kaldi directory of noise clips.")
@click.option("--channels", type=packs.FOLDER, help="A folder of impulse responses, as WAV files.")
@click.option(
    "--hold-out",
    type=packs.FOLDER,
    multiple=True,
    help="A protocol, or a folder of protocols, whose speakers, noises and channels stay out.",
)
@click.option("--preset", "presets", multiple=True, help="Train for this preset; by default, all.")
@options.model
@options.overrides
@click.option(
    "--keep-extractors",
    type=options.EXISTING_FILE,
    metavar="PACK",
    help="Keep what this pack's voiceprints depend on, so that they stay valid.",
)
@click.option(
    "--distill",
    is_flag=True,
    help="Teach a new small network, and new allowances for distortion. Needs PyTorch.",
)
@click.option("--lexicon", metavar="en|ar|FILE", help="Train a pack for these prompted digits.")
@click.option(
    "--words-only",
    type=packs.FOLDER,
    multiple=True,
    help="With --lexicon: more speech that trains only the HMMs, such as synthetic digits.",
)
@click.option(
    "--also-calibrate",
    type=(packs.FOLDER, str),
    metavar="CORPUS LEXICON",
    help="With --lexicon: real digits in another language, spelled in this lexicon's phones.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--effort",
    type=click.FloatRange(0.01, 20),
    default=1.0,
    show_default=True,
    help="Scales how much audio is simulated, and so the time that it takes.",
)
@options.as_json
def command(
    corpora: tuple[Path, ...],
    output: Path,
    noise: Path | None,
    channels: Path | None,
    hold_out: tuple[Path, ...],
    presets: tuple[str, ...],
    model: Path | None,
    overrides: dict[str, object],
    keep_extractors: Path | None,
    distill: bool,
    lexicon: str | None,
    words_only: tuple[Path, ...],
    also_calibrate: tuple[Path, str] | None,
    seed: int,
    effort: float,
    as_json: bool,
) -> None:
    """Build a pack: for free speech or, with --lexicon, for prompted digits.

    Each CORPUS is a Kaldi data directory or a folder per speaker. The same inputs and seed give
    the same pack on the same machine.
    """
    from voxgate_daemon.model_files import find_network
    from voxgate_daemon.scoring import load_preset
    from voxgate_daemon.scoring.verifier import read_pack
    from voxgate_tools.digits.training import train_digit_pack
    from voxgate_tools.training.material import load_material
    from voxgate_tools.training.speech_pack import train_speech_pack

    chosen = [load_preset(name, overrides) for name in presets]
    if overrides and not chosen:
        raise click.UsageError("--set needs --preset, to say whose setting it is")
    if not lexicon and (words_only or also_calibrate or any(each.prompted for each in chosen)):
        raise click.UsageError("prompted digits need --lexicon")
    if lexicon and not all(each.prompted for each in chosen):
        raise click.UsageError("--lexicon trains only the prompted presets")
    if lexicon and distill:
        raise click.UsageError("--distill is for free speech, and --lexicon for digits")
    network = None
    if distill or not chosen or any(each.uses_network for each in chosen):
        network = find_network(model, download=True)
        if network is None:
            note("There is no neural model, so the pack will serve only what runs without it.")
    kept = (
        read_pack(keep_extractors.read_bytes(), str(keep_extractors)) if keep_extractors else None
    )
    material = load_material(corpora, noise, channels, hold_out)
    with packs.stages() as report:
        if lexicon:
            abroad = also_calibrate and (
                load_material([also_calibrate[0]], hold_out=hold_out),
                also_calibrate[1],
            )
            pack = train_digit_pack(
                material,
                lexicon,
                network,
                words_only=load_material(words_only, hold_out=hold_out) if words_only else None,
                abroad=abroad,
                keep_hmms=kept,
                presets=chosen,
                effort=effort,
                seed=seed,
                progress=report,
            )
        else:
            pack = train_speech_pack(
                material,
                network,
                presets=chosen,
                extractors=kept,
                distill=distill,
                seed=seed,
                effort=effort,
                progress=report,
            )
    size = output.write_bytes(pack.to_bytes())
    if as_json:
        print_json({"pack": output, "id": pack.id, "bytes": size, "speakers": len(material.voices)})
    else:
        print_line(
            f"{output}: pack {pack.id}, {size / 1e6:.1f} MB, from {len(material.voices)} speakers"
        )
