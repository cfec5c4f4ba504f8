// Loaded into every Node process of a run. Where it finds the runner it attaches a recorder, and prints nothing.
"use strict";
const path = require("node:path");
const events = require("./spike_events.cjs");

const script = process.argv[1] ?? "";
const words = process.argv.slice(2);

function addOptions(...options) {
  const end = process.argv.indexOf("--", 2);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
  events.claim();
}

const runner = require("node:worker_threads").isMainThread && events.orders?.runner;
if (runner === "node") {
  require("./spike_node.cjs");
} else if (runner === "jest" && /\/(jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(script)) {
  addOptions(`--testResultsProcessor=${path.join(__dirname, "spike_jest.cjs")}`);
} else if (runner === "vitest" && /\/vitest(\.mjs)?$/.test(script) && !["list", "init", "bench"].includes(words[0])) {
  const usual = words.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  addOptions(...usual, `--reporter=${path.join(__dirname, "spike_vitest.mjs")}`);
}
