// Runs on the audio thread: gathers the microphone's samples into chunks of 100 ms.

class Capture extends AudioWorkletProcessor {
  samples = [];

  process([[channel]]) {
    this.samples.push(...(channel ?? []));
    if (this.samples.length >= sampleRate / 10) {
      this.port.postMessage(Float32Array.from(this.samples));
      this.samples = [];
    }
    return true;
  }
}

registerProcessor("capture", Capture);
