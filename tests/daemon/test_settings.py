import pytest

from engines import refused
from voxgate_daemon.settings import load_settings

TEXT = '# Tür\npreset = "lite"\ntarget_far = 0.01\npack = "packs/site.pack"\nworkers = 3\n'


@pytest.mark.parametrize(
    "content", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("3", '"3"')]
)
def test_a_file_as_people_save_it(tmp_path, content):
    (tmp_path / "voxgate.toml").write_bytes(content.encode())
    settings = load_settings(tmp_path)
    assert (settings.preset, settings.workers) == ("lite", 3)
    assert settings.preset_overrides == {"target_far": 0.01}
    assert settings.pack == str(tmp_path / "packs" / "site.pack")
    assert load_settings(tmp_path, None, {"workers": 1, "preset": None}).workers == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"wokers = 2", "'wokers'; did you mean workers"),
        (b"[daemon]\nworkers = 2", "under no .heading."),
        (b"evaluation = true", "no setting is named 'evaluation'"),
        (b"lockout_failures = 0", "lockout_failures"),
        (b"idle_seconds = nan", "idle_seconds"),
        (b'listen = "0.0.0.0:7420"', "tcp://"),
        (b"preset = lite", "line 1"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, content, cause):
    (tmp_path / "site.toml").write_bytes(content)
    with refused("bad_setting", match=f"site.toml.*{cause}"):
        load_settings(tmp_path, tmp_path / "site.toml")
