// The probe for `node --test`. It hears the events that node:test sends to its reporters, in the process of the tests.
// A reporter of spike's own would have to be on the command line, where it clashes with the user's.
"use strict";
const { Readable } = require("node:stream");
const { fileURLToPath } = require("node:url");
const events = require("./spike_events.cjs");

const HEARD_EVENTS = new Set(["test:dequeue", "test:start", "test:pass", "test:fail"]);
const LATE_ERROR = /generated asynchronous activity after the test ended/;

// `node --test` usually starts a child for each file, and itself only passes on their events.
const entryFile = process.argv[1];
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const startsChildren = process.execArgv.includes("--test") && !/isolation[= ]none/.test(process.execArgv.join(" "));

// An event has only a test's own name and its depth, so these keep the names around it, outermost first.
// There are two, since tests begin in one order and are reported in another.
const namesAtBegin = [];
const namesAtReport = [];
const running = new Map(); // the "begin" events that have no "end" yet, by `keyOf` their test
let hasClaimed = false;
let hasHeardTest = false;

// Overhears every stream of test events in this process.
function listen() {
  Object.defineProperty(Readable.prototype, "emit", {
    configurable: true,
    writable: true,
    value(type, ...rest) {
      if (HEARD_EVENTS.has(type) && this.constructor.name === "TestsStream") hear(type, rest[0]);
      if (type === "test:diagnostic") hearDiagnostic(rest[0]);
      return Object.getPrototypeOf(Readable.prototype).emit.call(this, type, ...rest);
    },
  });
  // For the canaries, which may be appended to either kind of module.
  globalThis[Symbol.for("spike.tools")] = () => ({ test: require("node:test"), assert: require("node:assert") });
}

function claimOnce() {
  if (!hasClaimed) events.claim();
  hasClaimed = true;
}

// "test:dequeue" comes as a test begins. "test:start" comes only as the reporting of it begins.
function hear(type, test) {
  claimOnce();
  hasHeardTest = true;
  if (type === "test:dequeue") {
    enter(namesAtBegin, test);
    reportBegin(test);
    return;
  }
  enter(namesAtReport, test);
  if (type !== "test:start") reportEnd(test, type === "test:pass");
}

// Node only remarks on an error that comes once its test is over, and then exits with 1.
function hearDiagnostic(diagnostic) {
  if (LATE_ERROR.test(diagnostic?.message)) events.outsideError(fileOf(diagnostic), diagnostic.message);
}

// Makes a test's name the last of the names, in place of any at its depth or deeper.
function enter(names, test) {
  names.splice(test.nesting, Infinity, test.name);
}

function reportBegin(test) {
  const fields = { file: events.relative(fileOf(test)), names: [...namesAtBegin] };
  const alike = running.get(keyOf(test)) ?? [];
  running.set(keyOf(test), [...alike, fields]);
  events.emit("begin", fields);
}

function reportEnd(test, hasPassed) {
  const error = test.details?.error;
  // A hook of the whole file that fails is reported as a test that is named after the file.
  const isTheFile = test.nesting === 0 && test.name === fileOf(test);
  if (error?.failureType === "hookFailed" && (isTheFile || /after hook/.test(error.message))) {
    events.outsideError(fileOf(test), error.cause?.message ?? error.message);
    if (isTheFile && ["suite", "files"].includes(events.orders.mode)) return;
  }
  events.result(fileOf(test), [...namesAtReport], outcomeOf(test, hasPassed), error?.cause?.message ?? error?.message, {
    group: test.details?.type === "suite",
    part: test.nesting > 0,
    retried: test.details?.attempt > 0,
  });
  const begun = running.get(keyOf(test))?.shift();
  if (begun) events.emit("end", begun);
}

function outcomeOf(test, hasPassed) {
  if (isSet(test.todo)) return "xfailed";
  if (isSet(test.skip) && !test.details?.error) return "skipped";
  return hasPassed ? "passed" : "failed";
}

// `skip` and `todo` may hold a reason, even an empty one.
function isSet(directive) {
  return directive !== undefined && directive !== false;
}

// Tells tests apart as far as their events allow. Those that a loop declares may still share a key.
function keyOf(test) {
  return [test.file, test.line, test.column, test.nesting, test.name].join();
}

// In a child every test belongs to the entry file, even one that a helper declares.
function fileOf({ file }) {
  if (isChild || !file) return entryFile;
  return file.startsWith("file:") ? fileURLToPath(file) : file;
}

function reportErrorBeforeTests(error) {
  if (!hasHeardTest) events.loadError(entryFile, `${error?.name}: ${error?.message}`);
}

// Reports where the project's CommonJS modules came from, each named by its folder and file.
function reportModules() {
  if (events.orders.mode !== "pinned") return;
  for (const file of Object.keys(require.cache)) {
    if (!file.includes("/node_modules/") && !file.startsWith(__dirname)) {
      events.emit("module", { id: file.split("/").slice(-2).join("/"), message: file });
    }
  }
}

if (isChild || !startsChildren) listen();
if (isChild) {
  claimOnce();
  process.on("uncaughtExceptionMonitor", reportErrorBeforeTests);
  process.on("exit", reportModules);
}
