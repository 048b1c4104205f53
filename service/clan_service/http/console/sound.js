// The chime. Browsers play sound only after a click, so a page that wants it turns it on at the first.

import { MINUTE_MS } from "./times.js";

const WANTED = "clan.sound";
const button = document.getElementById("sound");
let audio = null;
let chimedMs = 0;

export function chime(notes) {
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

export function chimeEachMinute(notes) {
  if (Date.now() - chimedMs > MINUTE_MS) chime(notes);
}

function setSound(isOn) {
  audio?.close();
  audio = isOn ? new AudioContext() : null;
  localStorage.setItem(WANTED, isOn);
  button.textContent = isOn ? "Sound on" : "Sound off";
  button.setAttribute("aria-pressed", isOn);
}

button.onclick = () => {
  setSound(!audio);
  chime(1);
};
addEventListener("click", () => localStorage.getItem(WANTED) === "true" && !audio && setSound(true), { once: true });
