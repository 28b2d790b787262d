// Speech goes to the service as it is spoken, and the service says when the turn is over.
import { element } from "./elements.js";
import { addTurn } from "./page.js";

const { available, max_seconds } = await (await fetch("listen")).json();
const button = element("button", { id: "microphone", type: "button" });
const notice = document.getElementById("notice");
let current = null;

// A button that is really disabled would lose the keyboard's focus.
function show(label, disabled = false) {
  Object.assign(button, { textContent: label, ariaDisabled: String(disabled), ariaPressed: String(current !== null) });
}

// A recording keeps its messages, so that it can wait for earlier turns, or be sent again.
async function record() {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
  const context = new AudioContext();
  const recording = { rate: context.sampleRate, messages: [], onmessage() {}, stop };
  let length = 0;

  function add(message) {
    recording.messages.push(message);
    recording.onmessage(message);
  }

  function stop() {
    if (recording.messages.at(-1) === "end") return;
    add("end");
    for (const track of stream.getTracks()) track.stop();
    context.close();
    current = null;
    show("Speak");
  }

  try {
    await context.audioWorklet.addModule("static/samples.js");
    const node = new AudioWorkletNode(context, "samples", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
    node.port.onmessage = ({ data }) => {
      length += data.length;
      if (length > max_seconds * recording.rate) stop();
      else if (current === recording) add(data);
    };
    context.createMediaStreamSource(stream).connect(node);
  } catch (error) {
    stop();
    throw error;
  }
  return recording;
}

function send(recording, circumstances, signal, retitle) {
  const known = Object.entries({ ...circumstances, rate: recording.rate }).filter(([, value]) => value !== null);
  const query = new URLSearchParams(known.map(([name, value]) => [name, name === "state" ? JSON.stringify(value) : value]));
  const socket = new WebSocket(new URL(`listen/stream?${query}`, location.href.replace("http", "ws")));
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", reject);
    socket.onclose = reject;
    socket.onopen = () => {
      recording.onmessage = (message) => socket.readyState === WebSocket.OPEN && socket.send(message);
      recording.messages.forEach(recording.onmessage);
    };
    socket.onmessage = ({ data }) => {
      const { final, text, status } = JSON.parse(data);
      if (final === false) retitle(`${text}…`);
      else resolve(new Response(data, { status }));
    };
  }).finally(() => {
    recording.stop();
    socket.close();
  });
}

button.addEventListener("click", async () => {
  if (current) return current.stop();
  notice.textContent = available ? "" : "The service needs the speech extra: in a clone, pip install '.[speech]'";
  if (button.ariaDisabled === "true") return;
  show("Speak", true);
  try {
    const recording = (current = await record());
    const slowly = "Listening… The first recording also downloads and loads the acoustic model.";
    show("Stop");
    addTurn("(a recording)", (...rest) => send(recording, ...rest), slowly).addEventListener("abort", recording.stop);
  } catch (error) {
    notice.textContent = navigator.mediaDevices
      ? `Nothing was recorded: ${error.message}`
      : "Browsers give the microphone only to pages on localhost or HTTPS.";
    show("Speak");
  }
});

show("Speak", !available);
document.getElementById("entry").append(button);
