// The JavaScript probes' side of the exchange with spike.
"use strict";
const { openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const path = require("node:path");

const { stringify } = JSON; // bound now: a test may replace it
let orders, descriptor, root;
try {
  orders = JSON.parse(readFileSync(process.env.SPIKE_PROBE, "utf8"));
  root = realpathSync(orders.root);
} catch {
  orders = undefined; // not a run that spike is recording
}

function emit(event, fields) {
  descriptor ??= openSync(orders.events, "a");
  writeSync(descriptor, stringify({ event, ...fields }) + "\n");
}

// This process is the runner. A runner that one of its tests starts is not recorded.
function claim() {
  process[Symbol.for("spike.events")] = module.exports;
  delete process.env.SPIKE_PROBE;
  const rest = (process.env.NODE_OPTIONS ?? "").replace(orders.preload, "").trim();
  if (rest) process.env.NODE_OPTIONS = rest;
  else delete process.env.NODE_OPTIONS;
  emit("started");
}

function relative(file) {
  try {
    return path.relative(root, realpathSync(file));
  } catch {
    return path.relative(root, file);
  }
}

function firstLine(text) {
  const lines = String(text ?? "").replace(/\x1b\[[\d;]*m/g, "").split("\n");
  const telling = lines.map((line) => line.trim()).filter((line) => line && !line.startsWith("●"));
  const end = telling.findIndex((line) => /^(at |>? ?\d+ \|)/.test(line));
  return telling.slice(0, end > 0 ? Math.min(end, 3) : 3).join(" ").slice(0, 300);
}

function result(file, names, outcome, message, more) {
  const fields = { file: relative(file), names, outcome, message: firstLine(message) };
  emit("result", { ...fields, maybe_filtered: orders.filters_unknown, ...more });
}

function loadError(file, message) {
  emit("load-error", { id: relative(file), message: firstLine(message) });
}

module.exports = { orders, claim, emit, loadError, relative, result };
