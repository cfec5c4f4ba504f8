// Loaded into every Node process of a run. In the one that is the runner it attaches the probe. It prints nothing.
// The probe reports each test to spike. A clean room is a fresh copy of the project, in which spike runs the tests.
"use strict";
const path = require("node:path");
const events = require("./spike_events.cjs");

const JEST_PROGRAM = /\/(jest(\.js)?|react-scripts\/scripts\/test\.js)$/;
const VITEST_PROGRAM = /\/vitest(\.mjs)?$/;
const VITEST_COMMANDS_FOR_NO_TESTS = ["list", "init", "bench"];
const BAIL_OPTION = /^(--bail(=.*)?|-b)$/;

function attachProbe(runner) {
  const program = process.argv[1] ?? "";
  const words = process.argv.slice(2);
  if (runner === "node") {
    require("./spike_node.cjs");
  } else if (runner === "jest" && JEST_PROGRAM.test(program)) {
    claimWith([`--testResultsProcessor=${path.join(__dirname, "spike_jest.cjs")}`]);
  } else if (runner === "vitest" && VITEST_PROGRAM.test(program) && !VITEST_COMMANDS_FOR_NO_TESTS.includes(words[0])) {
    claimWith(vitestReporters(words));
  }
}

// Builds the options that add spike's reporter. Naming any reporter turns the default one off, so that is named too.
function vitestReporters(words) {
  // It is passed as data, since some versions of Vite load no file from outside the project.
  const source = require("node:fs").readFileSync(path.join(__dirname, "spike_vitest.mjs"), "base64");
  const probe = `--reporter=data:text/javascript;base64,${source}`;
  const namesReporter = words.some((word) => word.startsWith("--reporter"));
  return namesReporter ? [probe] : ["--reporter=default", probe];
}

// Takes this process for the runner, and adds options to its command line before it has read that.
function claimWith(options) {
  if (events.orders.mode === "step") {
    addOptions(options);
  } else {
    // Only a step, which is a run of `spike verify`, may stop at the first failure.
    dropBailOptions();
    addOptions([...options, "--bail=0"]);
  }
  events.claim();
}

function addOptions(options) {
  const endOfOptions = process.argv.indexOf("--", 2);
  process.argv.splice(endOfOptions < 0 ? process.argv.length : endOfOptions, 0, ...options);
}

// Removes `--bail`, `--bail=2`, `--bail 2` and `-b` from the command line.
function dropBailOptions() {
  const kept = process.argv.filter((word, index) => {
    const isItsCount = /^\d+$/.test(word) && BAIL_OPTION.test(process.argv[index - 1] ?? "");
    return !BAIL_OPTION.test(word) && !isItsCount;
  });
  process.argv.splice(0, Infinity, ...kept);
}

// Makes a `require` of a file in the working tree load the clean room's copy of it.
// An installed package that finds the project from its own place, as module-alias does, finds the working tree.
function redirectToTheRoom({ original: workTree, root: room }) {
  const Module = require("node:module");
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, ...rest) {
    const isInWorkTree = request.startsWith(workTree + "/") && !request.includes("/node_modules/");
    return resolve.call(this, isInWorkTree ? room + request.slice(workTree.length) : request, ...rest);
  };
}

if (events.orders?.original) redirectToTheRoom(events.orders);
if (require("node:worker_threads").isMainThread) attachProbe(events.orders?.runner);
