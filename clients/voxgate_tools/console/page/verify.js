// The verification panel. It shows the daemon's decision, and makes none.

import { drawChart } from "./chart.js";
import { say } from "./dom.js";
import { Recorder } from "./recording.js";

const section = document.querySelector("#verify");
const chart = section.querySelector(".chart");
const recorder = new Recorder(section, "Say a sentence or two, in your usual voice.");

export const OUTCOMES = { accept: "Accepted", reject: "Rejected", undecided: "Undecided" };

async function verify() {
  const looks = [];
  drawChart(chart, looks);
  const result = await recorder.record(
    { name: recorder.form.elements.name.value },
    {
      prompt: () => say(section, "Listening…"),
      look({ look }) {
        looks.push(look);
        drawChart(chart, looks);
      },
    },
  );
  if (result.type === "decided")
    say(section, `${OUTCOMES[result.outcome]}: ${result.advice}`, result.outcome);
  else say(section, result.message, result.code === "cancelled" ? "" : "error");
}

export function setUpVerification(onChange) {
  drawChart(chart, []);
  recorder.form.onsubmit = (event) => {
    event.preventDefault();
    if (recorder.active) recorder.cancel();
    else verify().then(onChange);
  };
}
