// The browser's microphone as a stream of float32 chunks.

const PROBLEMS = {
  NotAllowedError: "The browser may not use the microphone. Allow it in the address bar.",
  NotFoundError: "No microphone was found. Plug one in and try again.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

// A door hears the voice unprocessed, so the console must too.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

export async function openMicrophone({ onChunk, onLost }) {
  const stream = await navigator.mediaDevices
    .getUserMedia({ audio: UNPROCESSED })
    .catch((error) => {
      throw new Error(PROBLEMS[error.name] ?? `The microphone failed: ${error.message}`);
    });
  const [track] = stream.getAudioTracks();
  track.onended = onLost;

  const context = new AudioContext();
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const capture = new AudioWorkletNode(context, "capture", {
    numberOfOutputs: 0,
    channelCount: 1,
    channelCountMode: "explicit",
  });
  capture.port.onmessage = ({ data }) => onChunk(data);
  context.createMediaStreamSource(stream).connect(capture);

  return {
    rateHz: context.sampleRate,
    close() {
      capture.port.onmessage = null;
      track.stop();
      context.close();
    },
  };
}

// The peak level on a scale where -60 dB is 0 and full scale is 1.
export function level(samples) {
  const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1e-3);
  return 1 + Math.log10(peak) / 3;
}
