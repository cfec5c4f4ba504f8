// Hears the events that node:test sends to its reporters, in the process that runs the tests.
// A reporter of our own would have to be on the command line, where it clashes with the user's.
"use strict";
const { Readable } = require("node:stream");
const { fileURLToPath } = require("node:url");
const events = require("./spike_events.cjs");

const entry = process.argv[1];
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const isolates = !/isolation[= ]none/.test(process.execArgv.join(" "));
const onlyRelays = !isChild && isolates && process.execArgv.includes("--test");
const reported = []; // the names around the test being reported, by depth
const dequeued = [];
const running = new Map();
let claimed = false;
let heard = false;

function claim() {
  if (!claimed) events.claim();
  claimed = true;
}

function fileOf({ file }) {
  return isChild || !file ? entry : file.startsWith("file:") ? fileURLToPath(file) : file;
}

function hear(type, test) {
  claim();
  heard = true;
  const key = [test.file, test.line, test.column, test.nesting, test.name].join();
  if (type === "test:dequeue") {
    dequeued.splice(test.nesting, Infinity, test.name);
    const begun = { file: events.relative(fileOf(test)), names: [...dequeued] };
    running.set(key, [...(running.get(key) ?? []), begun]);
    events.emit("begin", begun);
    return;
  }
  reported.splice(test.nesting, Infinity, test.name);
  if (type === "test:start") return;
  const error = test.details?.error;
  const isSet = (directive) => directive !== undefined && directive !== false;
  const ran = type === "test:pass" ? "passed" : "failed";
  const outcome = isSet(test.todo) ? "xfailed" : isSet(test.skip) && !error ? "skipped" : ran;
  const more = { group: test.details?.type === "suite", part: test.nesting > 0, retried: test.details?.attempt > 0 };
  events.result(fileOf(test), [...reported], outcome, error?.cause?.message ?? error?.message, more);
  const begun = running.get(key)?.shift();
  if (begun) events.emit("end", begun);
}

function listen() {
  const HEARD = new Set(["test:dequeue", "test:start", "test:pass", "test:fail"]);
  Object.defineProperty(Readable.prototype, "emit", {
    configurable: true,
    writable: true,
    value(type, ...rest) {
      if (HEARD.has(type) && this.constructor.name === "TestsStream") hear(type, rest[0]);
      return Object.getPrototypeOf(Readable.prototype).emit.call(this, type, ...rest);
    },
  });
  globalThis[Symbol.for("spike.tools")] = () => ({ test: require("node:test"), assert: require("node:assert") });
}

function watchLoading() {
  process.on("uncaughtExceptionMonitor", (error) => {
    if (!heard) events.loadError(entry, `${error?.name}: ${error?.message}`);
  });
  process.on("exit", () => {
    if (events.orders.mode !== "pinned") return;
    for (const file of Object.keys(require.cache)) {
      if (!file.includes("/node_modules/") && !file.startsWith(__dirname)) {
        events.emit("module", { id: file.split("/").slice(-2).join("/"), message: file });
      }
    }
  });
}

if (!onlyRelays) listen();
if (isChild) {
  claim();
  watchLoading();
}
