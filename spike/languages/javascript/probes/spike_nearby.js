// Runs tests with other inputs, by declaring each test once for each of its variants.
//
// Its orders are in the file that `_spike_file_()` names. `variants` lists for each test id the variants to run, each
// `times` times. If that is null, the `tests` run once as they are written, and their inputs are recorded. One run may
// take `limit` seconds, and none begins after `seconds`.
//
// spike turns `test("it", BODY)` into `_spike_runs_("it.test.js::it", (_spike_run_) => test("it", _spike_run_(BODY)))`.
// One such call may be reached many times, and may declare a table of tests. So an id is `FILE::TITLE[TIME.ROW]`.

function _spike_runs_(key, declare) {
  const AS_WRITTEN = -1; // in place of a variant's number
  const { orders, declarations } = _spike_state_();
  declarations[key] = (declarations[key] ?? -1) + 1;
  const idPrefix = `${key}[${declarations[key]}.`;

  const variants = [];
  if (!orders.variants && orders.tests.includes(key)) variants.push({ test: null, number: AS_WRITTEN, inputs: [] });
  for (const [test, itsVariants] of Object.entries(orders.variants ?? {})) {
    if (!test.startsWith(idPrefix)) continue;
    for (const [number, inputs] of itsVariants) variants.push(...Array(orders.times).fill({ test, number, inputs }));
  }
  for (const variant of variants) declare((body) => _spike_body_for_(variant, idPrefix, body));
}

// Wraps a test's body so that it runs as this variant. A table's rows share a body, so the others are passed over.
function _spike_body_for_(variant, idPrefix, body) {
  if (typeof body !== "function") return body;
  const state = _spike_state_();
  let row = 0;

  function wrapped(...args) {
    const test = `${idPrefix}${row++}]`;
    const done = _spike_callback_among_(args, body);
    const callBody = (...given) => body.apply(this, given);

    function runBody() {
      if (!done) return callBody(...args);
      return new Promise((resolve, reject) => {
        const ownDone = Object.assign((error) => (error ? reject(error) : resolve()), { fail: reject });
        callBody(...args.slice(0, -1), ownDone);
      });
    }

    function runIfDue() {
      state.deadline ??= state.now() + state.orders.seconds * 1000;
      if (state.now() > state.deadline || state.hung.has(`${test} ${variant.number}`)) return undefined;
      return _spike_run_variant_(test, variant, runBody);
    }

    const isWanted = variant.test === null || variant.test === test;
    const ending = isWanted ? _spike_in_turn_(runIfDue) : undefined;
    if (!done) return ending;
    Promise.resolve(ending).then(() => done());
  }

  // Runners read from these whether a test takes a callback or fixtures.
  return Object.defineProperties(wrapped, { length: { value: body.length }, toString: { value: () => String(body) } });
}

// Finds the `done` that jest and node give to a test which asks for it. Such a test ends by calling it.
function _spike_callback_among_(args, body) {
  const last = args.at(-1);
  const isFromNode = args.length === 2 && typeof args[0]?.diagnostic === "function";
  return typeof last === "function" && args.length === body.length && (last.fail || isFromNode) ? last : undefined;
}

// Begins a run once the earlier ones have ended. The reports of tests that ran at once could not be told apart.
function _spike_in_turn_(run) {
  const state = _spike_state_();
  const ending = state.lastEnding ? state.lastEnding.then(run) : run();
  if (!ending) return undefined;
  state.lastEnding = ending;
  return ending.then(() => {
    if (state.lastEnding === ending) state.lastEnding = undefined;
  });
}

// Runs a test within the time limit, and reports how it ended. To the runner it always passes.
function _spike_run_variant_(test, variant, runTest) {
  const MOST_FREE_HANGS = 3; // whose time is not taken from the other variants
  const state = _spike_state_();
  const limit = state.orders.limit * 1000;
  const began = state.now();
  const usualExit = process.exit;
  let timer;

  function end(error = null) {
    state.killAt[0] = 0;
    const draws = _spike_world_().endARun();
    state.isRunning = false;
    process.exit = usualExit;
    state.timers.clearTimeout(timer);
    if (error?.name === "") {
      state.hung.add(`${test} ${variant.number}`);
      if (state.hung.size <= MOST_FREE_HANGS) state.deadline += state.now() - began;
    }
    state.write({ error, seconds: (state.now() - began) / 1000, draws });
  }
  const fail = (error) => end(_spike_describe_(error));

  state.write({ test, variant: variant.number });
  state.isRunning = true;
  _spike_world_().beginARun(test, variant.number);
  state.run = _spike_variant_run_(variant.inputs);
  state.killAt[0] = state.orders.variants ? began + 2 * limit : 0;
  process.exit = (code) => {
    throw new Error(`it ends the process with ${code}`);
  };
  try {
    const result = state.callWithin(limit, runTest);
    if (typeof result?.then !== "function") return end();
    const tooLate = new Promise((resolve, reject) => {
      timer = state.timers.setTimeout(reject, limit, { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" });
    });
    return Promise.race([result, tooLate]).then(() => end(), fail);
  } catch (error) {
    fail(error);
  }
}

// Gives what all rewritten files of this process share. Times are in milliseconds.
function _spike_state_() {
  const key = Symbol.for("spike.nearby");
  if (globalThis[key]) return globalThis[key];

  const fs = _spike_builtin_("node:fs");
  const vm = _spike_builtin_("node:vm");
  const { stringify } = JSON; // bound at once, since a test may replace it
  const orders = JSON.parse(fs.readFileSync(_spike_file_(), "utf8"));
  const { writeSync } = fs; // likewise
  const descriptor = fs.openSync(orders.events, "a");
  const write = (event) => writeSync(descriptor, stringify(event) + "\n");
  const script = new vm.Script("body()");
  const context = vm.createContext({});
  const killAt = new Float64Array(new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT));
  if (orders.variants) _spike_start_guard_(killAt);

  globalThis[key] = {
    orders,
    encoder: _spike_encoder_({ temporary: orders.temporary }),
    timers: _spike_builtin_("node:timers"),
    declarations: {}, // how often each test was declared before
    hung: new Set(), // the variants that did not end
    deadline: undefined, // after which no run begins
    killAt, // when the guard is to end the process, or 0
    run: undefined, // the latest
    isRunning: false,
    lastEnding: undefined, // a promise, while a run is under way or waits for its turn
    now: () => _spike_builtin_("node:os").uptime() * 1000, // a clock that fake timers leave alone
    write,
    emit: (event) => globalThis[key].isRunning && write(event), // what hooks do between two runs belongs to neither
    callWithin(limit, body) {
      context.body = body;
      return script.runInContext(context, { timeout: Math.ceil(limit) });
    },
  };
  return globalThis[key];
}

// Ends the process once a run is overdue or takes 2 GiB. A loop that never yields can only be ended from another
// thread. spike then runs the rest again.
function _spike_start_guard_(killAt) {
  const guard = `
    const { workerData: killAt } = require("node:worker_threads");
    setInterval(() => {
      const now = require("node:os").uptime() * 1000;
      const due = killAt[0]; // read once, since a run that ends meanwhile sets it to 0
      const isLate = due && now > due;
      if (isLate || process.memoryUsage.rss() > 2 ** 31) process.kill(process.pid, "SIGKILL");
    }, 50);`;
  const { Worker } = _spike_builtin_("node:worker_threads");
  new Worker(guard, { eval: true, workerData: killAt, execArgv: [], env: {} }).unref();
}
