// Runs on the browser's audio thread, and hands the page 16-bit samples, 32 ms at a time.
registerProcessor("samples", class extends AudioWorkletProcessor {
  waiting = [];

  process([[channel = []]]) {
    for (const sample of channel) this.waiting.push(Math.max(-1, Math.min(sample, 1)) * 32767);
    if (this.waiting.length >= 0.032 * sampleRate) this.port.postMessage(Int16Array.from(this.waiting.splice(0)));
    return true;
  }
});
