// The running score between the two thresholds. All three come from the daemon, look by look.

// Heights in percent from the top. The thresholds stay put, and the score is placed against them.
const ACCEPT_HEIGHT = 30;
const REJECT_HEIGHT = 70;
const MIDDLE = 50;
const ROOM_BEYOND = 22;

function height({ score, accept_at, reject_at }) {
  const share = (score - reject_at) / (accept_at - reject_at);
  const within = Math.min(1, Math.max(0, share));
  const beyond = Math.tanh(share - within);
  return REJECT_HEIGHT + (ACCEPT_HEIGHT - REJECT_HEIGHT) * within - ROOM_BEYOND * beyond;
}

export function drawChart(chart, allLooks) {
  // An uncalibrated daemon has no thresholds.
  const looks = allLooks.filter(
    (look) => ![look.score, look.accept_at, look.reject_at].includes(null),
  );
  const last = looks.at(-1);
  const seconds = Math.max(3, (last?.audio_seconds ?? 0) * 1.15);
  const points = looks.map((look) => `${(100 * look.audio_seconds) / seconds},${height(look)}`);
  const part = (selector) => chart.querySelector(selector);

  part(".lead-in").setAttribute("d", last ? `M0,${MIDDLE}L${points[0]}` : "");
  part(".score").setAttribute("d", last ? `M${points.join("L")}` : "");
  part(".dots").setAttribute("d", points.map((point) => `M${point}h0`).join(""));
  part("text.accept").textContent = last ? `Accept from ${last.accept_at.toFixed(1)}` : "Accept";
  part("text.reject").textContent = last ? `Reject below ${last.reject_at.toFixed(1)}` : "Reject";

  const reading = last && `Score ${last.score.toFixed(1)} after ${last.audio_seconds.toFixed(1)} s`;
  part(".reading").textContent = reading ?? "";
  chart.setAttribute("aria-label", reading ?? "No score yet");
}
