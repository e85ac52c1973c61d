"""The page in real Chromium, worked by keyboard alone, with a WAV as its microphone."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.io import wavfile

from consoles import running_console
from enrolled import LENIENT
from needs import program
from voxgate_tools.demo.voices import ADA, BEN, RATE_HZ

pytest_plugins = ["daemons"]

NAME = "<b>Zoë</b> & 李"
NOT_ACCEPTED = re.compile("Rejected|Undecided")


@pytest.fixture
def speak(tmp_path):
    """Chromium reads the file each time that the page opens the microphone."""

    def write(samples):
        wavfile.write(tmp_path / "microphone.wav", RATE_HZ, (samples * 32767).astype(np.int16))

    return write


@pytest.fixture
def page(tmp_path):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"),
            args=[
                "--use-fake-device-for-media-stream",
                "--use-fake-ui-for-media-stream",
                f"--use-file-for-fake-audio-capture={tmp_path / 'microphone.wav'}",
            ],
        )
        yield browser.new_page()
        browser.close()


def tab_to(page, role, name):
    target = page.get_by_role(role, name=name, exact=True)
    expect(target).to_be_visible()
    for _ in range(30):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the Tab key does not reach {name}")


def press(page, button):
    tab_to(page, "button", button)
    page.keyboard.press("Enter")


def test_a_speaker_is_enrolled_tried_locked_out_and_deleted(start_daemon, page, speak):
    daemon = start_daemon(**LENIENT, lockout_failures=1, lockout_seconds=600)
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    speakers, decisions = page.locator("#speakers"), page.locator("#decisions tbody tr")
    verdict = page.locator("#verify .message")

    with running_console(daemon) as link:
        page.goto(link)
        expect(speakers).to_contain_text("Nobody is enrolled")

        speak(np.concatenate(ADA.enrollment()))
        tab_to(page, "textbox", "Name")
        page.keyboard.type(NAME)
        page.keyboard.press("Tab")
        page.keyboard.type("form 17")
        page.keyboard.press("Enter")
        expect(page.get_by_role("checkbox")).to_be_focused()  # no recording without consent
        page.keyboard.press("Space")
        press(page, "Start recording")
        press(page, "Save now")
        expect(page.locator("#enroll .message")).to_have_text(f"{NAME} is enrolled.")
        expect(speakers.locator("bdi")).to_have_text(NAME)
        with daemon.client() as owner:
            assert owner.speaker(NAME).consent == "form 17"

        speak(ADA.enrollment()[0])
        tab_to(page, "combobox", "Claimed name")
        page.keyboard.type(NAME)
        press(page, "Start listening")
        expect(verdict).to_contain_text("Accepted")
        score, threshold = (
            page.locator(part).evaluate("path => path.getBBox().y")
            for part in (".dots", ".edge.accept")
        )
        assert 0 < score <= threshold  # on the screen, up is less

        speak(BEN.test())
        press(page, "Start listening")
        expect(verdict).to_contain_text(NOT_ACCEPTED)
        expect(decisions).to_contain_text([NOT_ACCEPTED, "Accepted"])
        expect(speakers).to_contain_text("Locked")
        press(page, f"Unlock {NAME}")
        expect(speakers).to_contain_text("Ready")

        press(page, f"Delete {NAME}")
        page.keyboard.press("Enter")  # the dialog opens on Cancel
        press(page, f"Delete {NAME}")
        press(page, "Delete")
        expect(speakers).to_contain_text("Nobody is enrolled")

        daemon.stop()
        expect(page.locator("#daemon")).to_have_text("Not connected")

    assert errors == []
    assert all(url.startswith(link) for url in requested)


def test_a_question_asked_right_after_a_cancelled_one_gets_its_own_answer(start_daemon, page):
    with running_console(start_daemon(**LENIENT)) as link:
        page.goto(link)
        page.evaluate(
            """async () => {
                const { confirmed } = await import(document.querySelector("script[type=module]")
                    .src.replace("main.js", "dom.js"));
                const first = confirmed("Delete ada?", "", "Delete");
                document.querySelector("dialog [autofocus]").click();
                window.answers = Promise.all([first, confirmed("Delete ben?", "", "Delete")]);
            }"""
        )
        press(page, "Delete")

        assert page.evaluate("Promise.race([answers, new Promise(r => setTimeout(r, 5000))])") == [
            False,
            True,
        ]
