// Browsers record in formats of their own, so the page decodes its recording and sends WAV.
import { element } from "./elements.js";
import { addTurn } from "./page.js";

const RATE = 16000;
const { available, max_seconds } = await (await fetch("listen")).json();
const button = element("button", { id: "microphone", type: "button" });
const notice = document.getElementById("notice");
let recorder = null;

// A button that is really disabled would lose the keyboard's focus.
function show(label, disabled = false) {
  Object.assign(button, { textContent: label, ariaDisabled: String(disabled), ariaPressed: String(recorder !== null) });
}

async function toWav(recording) {
  const audio = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await recording.arrayBuffer());
  const samples = audio.getChannelData(0).slice(0, max_seconds * RATE);
  const size = samples.byteLength;
  // One channel of 32-bit floats.
  const format = new Uint32Array([16, 3 | (1 << 16), RATE, 4 * RATE, 4 | (32 << 16)]);
  const parts = ["RIFF", new Uint32Array([36 + size]), "WAVEfmt ", format, "data", new Uint32Array([size]), samples];
  return new Blob(parts, { type: "audio/wav" });
}

function send(body, circumstances, signal) {
  const known = Object.entries(circumstances).filter(([, value]) => value !== null);
  const query = new URLSearchParams(known.map(([name, value]) => [name, name === "state" ? JSON.stringify(value) : value]));
  return fetch(`listen?${query}`, { method: "POST", body, signal });
}

async function record() {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  const limit = setTimeout(() => recorder.stop(), 1000 * max_seconds);
  try {
    recorder = new MediaRecorder(stream);
    recorder.start();
    show("Stop");
    return await new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
  } finally {
    clearTimeout(limit);
    recorder = null;
    for (const track of stream.getTracks()) track.stop();
  }
}

button.addEventListener("click", async () => {
  if (recorder) return recorder.stop();
  notice.textContent = available ? "" : "The service needs the speech extra: in a clone, pip install '.[speech]'";
  if (button.ariaDisabled === "true") return;
  show("Speak", true);
  try {
    const body = await toWav(await record());
    const slowly = "Still listening… The first recording also downloads and loads the acoustic model.";
    addTurn("(a recording)", (known, signal) => send(body, known, signal), slowly);
  } catch (error) {
    notice.textContent = navigator.mediaDevices
      ? `Nothing was recorded: ${error.message}`
      : "Browsers give the microphone only to pages on localhost or HTTPS.";
  }
  show("Speak");
});

show("Speak", !available);
document.getElementById("entry").append(button);
