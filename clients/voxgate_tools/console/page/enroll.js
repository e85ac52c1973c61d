// The enrollment panel.

import { capitalized, confirmed, say } from "./dom.js";
import { Recorder } from "./recording.js";

const section = document.querySelector("#enroll");
const INVITATION = "Talk until the bar is full. Describe your way to work, or read anything aloud.";
const recorder = new Recorder(section, INVITATION);
const { name, consent, save } = recorder.form.elements;

function showProgress(percent) {
  section.querySelector("progress").value = percent;
  section.querySelector(".percent").textContent = `${Math.round(percent)}%`;
}

async function enroll(replace) {
  let status = "";
  let remark = "";
  showProgress(0);
  const result = await recorder.record(
    { name: name.value, consent: consent.value, replace },
    {
      remark: ({ text }) => (remark = text),
      prompt() {
        status = remark || "Listening…";
        remark = "";
        say(section, status);
      },
      progress({ percent, enough, advice }) {
        showProgress(percent);
        save.hidden = !enough;
        say(section, advice ? capitalized(advice) : status, advice ? "warning" : "");
      },
    },
  );
  if (document.activeElement === save) recorder.form.querySelector(".primary").focus();
  save.hidden = true;
  showProgress(result.type === "enrolled" ? 100 : 0);

  if (result.type === "enrolled") {
    recorder.form.reset();
    say(section, `${result.name} is enrolled.`, "ok");
  } else if (result.code === "already_enrolled") {
    say(section, `${name.value} is already enrolled.`);
    const text =
      "This name is already enrolled. The old voiceprint is erased once the new one is saved.";
    if (await confirmed(`Replace ${name.value}?`, text, "Replace")) await enroll(true);
  } else {
    say(section, result.message, result.code === "cancelled" ? "" : "error");
  }
}

export function setUpEnrollment(onChange) {
  save.onclick = () => recorder.save();
  recorder.form.onsubmit = (event) => {
    event.preventDefault();
    if (recorder.active) recorder.cancel("Cancelled. Nothing was stored.");
    else enroll(false).then(onChange);
  };
}
