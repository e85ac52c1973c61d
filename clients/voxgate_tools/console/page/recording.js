// A panel that streams the microphone to the daemon: its form, level meter and prompt.

import { CONSOLE_GONE, openSocket } from "./api.js";
import { element, say } from "./dom.js";
import { level, openMicrophone } from "./microphone.js";

export class Recorder {
  #socket = null;
  #end = null;

  // The invitation is shown in place of a prompt when the preset has none.
  constructor(section, invitation) {
    this.invitation = invitation;
    this.section = section;
    this.form = section.querySelector("form");
  }

  get active() {
    return this.#end !== null;
  }

  save() {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send("save");
    this.#socket = null;
  }

  cancel(message = "Cancelled.") {
    this.#end?.({ type: "error", code: "cancelled", message });
  }

  // Passes each message to the handler of its type, and returns the first one that has none.
  async record(request, handlers) {
    const ended = new Promise((resolve) => (this.#end = resolve));
    const button = this.form.querySelector(".primary");
    const label = button.textContent;
    let microphone, socket;
    this.#show(true, "Cancel");
    say(this.section, "Opening the microphone…");
    try {
      microphone = await openMicrophone({
        onChunk: (samples) => this.#send(samples),
        onLost: () => this.cancel("The microphone was unplugged."),
      });
      socket = this.#connect({ ...request, rate_hz: microphone.rateHz }, handlers);
      return await ended;
    } catch (error) {
      return { type: "error", message: error.message };
    } finally {
      if (socket) socket.onopen = socket.onmessage = socket.onclose = null;
      socket?.close();
      microphone?.close();
      this.#socket = this.#end = null;
      this.#show(false, label);
    }
  }

  #connect(request, handlers) {
    const socket = openSocket(this.section.id);
    socket.onopen = () => {
      socket.send(JSON.stringify(request));
      this.#socket = socket;
    };
    socket.onclose = () => this.#end({ type: "error", message: CONSOLE_GONE });
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "prompt") this.#showPrompt(message.words);
      (handlers[message.type] ?? this.#end)(message);
    };
    return socket;
  }

  #send(samples) {
    this.form.querySelector("meter").value = level(samples);
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(samples);
  }

  #show(recording, label) {
    const button = this.form.querySelector(".primary");
    button.textContent = label;
    // Focus moves before the fields are disabled, or it would be lost.
    if (recording) button.focus();
    this.form.querySelector("fieldset").disabled = recording;
    this.form.querySelector("meter").hidden = !recording;
    this.section.querySelector(".prompt").replaceChildren();
  }

  #showPrompt(words) {
    const tiles = words.flatMap((word) => [" ", element("b", {}, word)]);
    this.section
      .querySelector(".prompt")
      .replaceChildren(...(words.length ? ["Say ", ...tiles] : [this.invitation]));
  }
}
