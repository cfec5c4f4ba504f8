// Loaded into every Node process of a run. Where it finds the runner it attaches a recorder, and prints nothing.
"use strict";
const path = require("node:path");
const events = require("./spike_events.cjs");

const script = process.argv[1] ?? "";
const words = process.argv.slice(2);

function addOptions(...options) {
  if (events.orders.mode !== "step") {
    // Only a step may stop at the first failure.
    const isBail = (word = "") => /^(--bail(=.*)?|-b)$/.test(word);
    const kept = process.argv.filter((word, at, all) => !isBail(word) && !(isBail(all[at - 1]) && /^\d+$/.test(word)));
    process.argv.splice(0, Infinity, ...kept);
    options.push("--bail=0");
  }
  const end = process.argv.indexOf("--", 2);
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
  events.claim();
}

// An installed package that finds the project from its own place, as module-alias does, finds the working tree.
function reaimAtTheRoom({ original, root }) {
  const Module = require("node:module");
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, ...rest) {
    const isOriginal = request.startsWith(original + "/") && !request.includes("/node_modules/");
    return resolve.call(this, isOriginal ? root + request.slice(original.length) : request, ...rest);
  };
}

if (events.orders?.original) reaimAtTheRoom(events.orders);
const runner = require("node:worker_threads").isMainThread && events.orders?.runner;
if (runner === "node") {
  require("./spike_node.cjs");
} else if (runner === "jest" && /\/(jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(script)) {
  addOptions(`--testResultsProcessor=${path.join(__dirname, "spike_jest.cjs")}`);
} else if (runner === "vitest" && /\/vitest(\.mjs)?$/.test(script) && !["list", "init", "bench"].includes(words[0])) {
  const usual = words.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  // As data, since some versions of Vite load no file from outside the project.
  const reporter = require("node:fs").readFileSync(path.join(__dirname, "spike_vitest.mjs"), "base64");
  addOptions(...usual, `--reporter=data:text/javascript;base64,${reporter}`);
}
