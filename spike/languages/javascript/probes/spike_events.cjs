// A JavaScript probe's side of the exchange with spike: it reads its orders, and appends events to a file.
// `spike.languages.runners.probe_events` writes the orders, and lists the kinds of event.
"use strict";
const { openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const path = require("node:path");

const { stringify } = JSON; // a test may replace it

const LONGEST_MESSAGE = 300;
const MOST_MESSAGE_LINES = 3;
const COLOUR = /\x1b\[[\d;]*m/g;
const STACK_OR_SOURCE_LINE = /^(at |>? ?\d+ \|)/; // "at total (cart.js:3:9)", "> 12 | expect(total)"

let orders; // undefined in a process that spike is not recording
let root;
let descriptor;
try {
  orders = JSON.parse(readFileSync(process.env.SPIKE_PROBE, "utf8"));
  root = realpathSync(orders.root);
} catch {
  orders = undefined;
}

// Takes this process for the runner, and hides the probe from its children.
// A runner that one of the tests starts is not recorded.
function claim() {
  process[Symbol.for("spike.events")] = module.exports;
  delete process.env.SPIKE_PROBE;
  const otherOptions = (process.env.NODE_OPTIONS ?? "").replace(orders.preload, "").trim();
  if (otherOptions) {
    process.env.NODE_OPTIONS = otherOptions;
  } else {
    delete process.env.NODE_OPTIONS;
  }
  emit("started");
}

// Appends one event.
function emit(event, fields) {
  descriptor ??= openSync(orders.events, "a");
  writeSync(descriptor, stringify({ event, ...fields }) + "\n");
}

// Reports how a test ended. `names` are its groups and its own name.
function result(file, names, outcome, message, moreFields) {
  emit("result", {
    file: relative(file),
    names,
    outcome,
    message: summaryOf(message),
    maybe_filtered: orders.filters_unknown,
    ...moreFields,
  });
}

// Reports a test file that did not load.
function loadError(file, message) {
  emit("load-error", { id: relative(file), message: summaryOf(message) });
}

// Reports an error that is no test's, such as one in `afterAll`, with the file that it came from if that is known.
function outsideError(file, message) {
  emit("outside-error", { id: file ? relative(file) : ".", message: summaryOf(message) });
}

// Gives a path from the tree's root, with links followed if the file exists.
function relative(file) {
  try {
    return path.relative(root, realpathSync(file));
  } catch {
    return path.relative(root, file);
  }
}

// Joins the first lines of an error into one, without colours, jest's heading, the stack or the quoted source.
function summaryOf(message) {
  const lines = String(message ?? "")
    .replace(COLOUR, "")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith("●"));
  const startOfStack = lines.findIndex((line) => STACK_OR_SOURCE_LINE.test(line));
  const beforeStack = startOfStack > 0 ? lines.slice(0, startOfStack) : lines;
  return beforeStack.slice(0, MOST_MESSAGE_LINES).join(" ").slice(0, LONGEST_MESSAGE);
}

module.exports = { orders, claim, emit, loadError, outsideError, relative, result };
