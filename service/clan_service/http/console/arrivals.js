// Tells of new alerts on whichever page is open: aloud, and to screen readers.

import { MINUTE_MS, heading, isWaiting } from "./words.js";

let heard = null;
let audio = null;
let chimedMs = 0;

function chime(notes) {
  chimedMs = Date.now();
  for (let note = 0; audio && note < notes; note++) {
    const at = audio.currentTime + note * 0.3;
    const [tone, volume] = [new OscillatorNode(audio, { frequency: note % 2 ? 660 : 880 }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.3, at).exponentialRampToValueAtTime(0.001, at + 0.5);
    tone.connect(volume).connect(audio.destination);
    tone.start(at);
    tone.stop(at + 0.5);
  }
}

/** Browsers play sound only after a click, so it is off each time that the page loads. */
export function toggleSound({ currentTarget: button }) {
  audio?.close();
  audio = audio ? null : new AudioContext();
  button.textContent = audio ? "Sound on" : "Sound off";
  button.setAttribute("aria-pressed", Boolean(audio));
  chime(1);
}

// A rise to urgent is news too.
const news = (alert) => `${alert.alert} ${alert.kind} ${alert.severity}`;

export function announce(attention) {
  const waiting = attention.filter(isWaiting);
  const fresh = heard ? waiting.filter((alert) => !heard.has(news(alert))) : [];
  heard = new Set(waiting.map(news));
  if (fresh.length) {
    document.getElementById("arrivals").textContent = fresh.map((alert) => `${heading(alert)} in ${alert.home}.`).join(" ");
  }
  const urgent = waiting.some((alert) => alert.severity === "urgent");
  if (fresh.length || (urgent && Date.now() - chimedMs > MINUTE_MS)) chime(urgent ? 4 : 2);
}
