// Appended to a test file whose inputs are varied, in which it is hoisted. It must load as a script and as a module.
function _spike_state_() {
  const key = Symbol.for("spike.nearby");
  if (globalThis[key]) return globalThis[key];
  const builtin = (name) => process.getBuiltinModule?.(name) ?? require(name);
  const [fs, vm, timers] = ["node:fs", "node:vm", "node:timers"].map(builtin);
  const { stringify, parse } = JSON; // bound now: a test may replace them
  const orders = parse(fs.readFileSync(ORDERS_FILE, "utf8"));
  const now = () => builtin("node:os").uptime() * 1000;

  // A loop that never yields can only be ended from another thread. spike then runs the rest again.
  const deadline = new Float64Array(new SharedArrayBuffer(8));
  const guard = `const { workerData: due } = require("node:worker_threads");
    setInterval(() => {
      const isLate = due[0] && require("node:os").uptime() * 1000 > due[0];
      if (isLate || process.memoryUsage.rss() > 2 ** 31) process.kill(process.pid, "SIGKILL");
    }, 50);`;
  if (orders.variants) new (builtin("node:worker_threads").Worker)(guard, { eval: true, workerData: deadline, execArgv: [], env: {} }).unref();

  const steady = (text) => text.split(`${orders.temporary}/`).map((part, at) => (at ? part.replace(/^[^\s/'"]*/, "") : part)).join("_");
  const kindOf = (value) => Object.prototype.toString.call(value).slice(8, -1);
  const isPlain = (value) => kindOf(value) === "Object" && ["Object", undefined].includes(value.constructor?.name);
  const encoded = (value, depth) => {
    const all = (members) => [...members].slice(0, 1000).map((member) => encoded(member, depth + 1));
    if (typeof value === "string") return steady(value);
    if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (Object(value) !== value) return ["repr", String(value)];
    const kind = kindOf(value), name = value.constructor?.name ?? kind;
    if (depth >= 8 || typeof value === "function") return ["opaque", name];
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return ["list", ...all(value)];
    if (kind === "Set") return ["set", ...all(value).sort()];
    if (kind === "Map" || isPlain(value)) return ["dict", ...all((kind === "Map" ? [...value] : Object.entries(value)).flat())];
    if (kind === "Date") return ["repr", `new Date(${stringify(value)})`];
    if (["Error", "RegExp", "URL"].includes(kind)) return ["repr", steady(String(value))];
    const own = Object.entries(value).filter(([field]) => !field.startsWith("_"));
    return [own.length ? "object" : "opaque", name, ...all(own.flat())];
  };
  const decoded = (data) => {
    if (!Array.isArray(data)) return data;
    const members = data.slice(1).map(decoded);
    return data[0] === "dict" ? Object.fromEntries(members.flatMap((each, at) => (at % 2 ? [] : [[each, members[at + 1]]]))) : members;
  };
  const canMake = (value, depth) =>
    Array.isArray(value) || isPlain(value)
      ? depth < 8 && Object.values(value).every((member) => canMake(member, depth + 1))
      : value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value);
  const script = new vm.Script("body()"), context = vm.createContext({});

  return (globalThis[key] = {
    orders, now, deadline, timers, canMake,
    declared: {},
    hung: new Set(),
    run: undefined,
    emit: (event) => fs.appendFileSync(orders.events, stringify(event) + "\n"),
    read: (text) => decoded(parse(text)),
    limited: (body) => ((context.body = body), script.runInContext(context, { timeout: Math.ceil(orders.limit * 1000) })),
    written(value) {
      try {
        const text = stringify(encoded(value, 0));
        if (text.length <= 8000) return text;
        const digest = builtin("node:crypto").createHash("sha256").update(text).digest("hex").slice(0, 12);
        return stringify(["repr", `${text.slice(0, 80)}... (${digest})`]);
      } catch {
        return '["opaque", ""]';
      }
    },
    described(error) {
      if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { name: "", message: "it does not end" };
      const frame = String(error?.stack).split("\n").find((line) => /^\s+at /.test(line) && line.includes(`${orders.root}/`) && !line.includes("/node_modules/"));
      const place = frame?.split(`${orders.root}/`)[1].match(/^[^:?]*:\d+/)?.[0] ?? "";
      return { name: String(error?.name ?? "Error"), message: steady(String(error?.message ?? error).split("\n")[0].slice(0, 300)), place };
    },
  });
}

// Declares a test once for each run that is asked of it. A table's rows share a declaration, so each run picks its own.
function _spike_runs_(key, declare) {
  const state = _spike_state_(), { orders } = state;
  const own = `${key}[${(state.declared[key] = (state.declared[key] ?? -1) + 1)}.`;
  const asked = Object.entries(orders.variants ?? {}).filter(([test]) => test.startsWith(own));
  const runs = asked.flatMap(([test, all]) => all.flatMap((variant) => Array(orders.times).fill([test, ...variant])));
  for (const [wanted, variant, inputs] of orders.variants ? runs : orders.tests.includes(key) ? [[null, -1, []]] : []) {
    let row = 0;
    declare((body) => {
      if (typeof body !== "function") return body;
      function wrapped(...given) {
        const test = `${own}${row++}]`, began = state.now();
        state.until ??= began + orders.seconds * 1000;
        if ((wanted ?? test) !== test || began > state.until || state.hung.has(`${test} ${variant}`)) return void (given.length === body.length && given.at(-1)?.fail && given.at(-1)());
        state.emit({ test, variant });
        const edits = new Map(inputs.map(([site, turn, value]) => [`${site} ${turn}`, value]));
        const turns = {}, exit = process.exit;
        state.run = { edits, left: edits.size ? 0 : 3000, expectingErrors: 0, turn: (name) => (turns[name] = (turns[name] ?? -1) + 1) };
        state.deadline[0] = orders.variants ? began + orders.limit * 2000 : 0;
        process.exit = (code) => {
          throw new Error(`it ends the process with ${code}`);
        };
        let timer;
        const end = (error) => {
          [state.deadline[0], process.exit] = [0, exit];
          state.timers.clearTimeout(timer);
          // The first few that hang take no time from the others.
          if (error?.name === "" && state.hung.add(`${test} ${variant}`).size <= 3) state.until += state.now() - began;
          state.emit({ error: error ?? null, seconds: (state.now() - began) / 1000 });
        };
        const fail = (error) => end(state.described(error));
        try {
          const result = state.limited(() => body.apply(this, given));
          if (typeof result?.then !== "function") return end();
          const late = new Promise((_, reject) => (timer = state.timers.setTimeout(reject, orders.limit * 1000, { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" })));
          return Promise.race([result, late]).then(() => end(), fail);
        } catch (error) {
          fail(error);
        }
      }
      // Runners read from these whether a test takes a callback or fixtures.
      return Object.defineProperties(wrapped, { length: { value: body.length }, toString: { value: () => String(body) } });
    });
  }
}

function _spike_input_(site, value) {
  const state = _spike_state_(), { run } = state;
  if (!run) return value;
  const turn = run.turn(site), other = run.edits.get(`${site} ${turn}`);
  if (other !== undefined) return (run.left = 40), state.emit({ site, turn, value: "null" }), state.read(other);
  if (!state.orders.variants && state.canMake(value, 0) && run.left-- > 0) state.emit({ site, turn, value: state.written(value) });
  return value;
}

// A failed assertion does not end the test.
function _spike_(file, number, expectsError) {
  const state = _spike_state_(), { run } = state, values = {}, assertion = `${file}:${number}`;
  const operand = (check, side, comparison, value) => ((values[check] ??= []).push(state.written(value)), value);
  const end = (held, thrown) => {
    run.expectingErrors -= expectsError;
    if (run.expectingErrors && !held) throw thrown;
    const said = String(thrown?.message);
    const isOwn = expectsError
      ? /Missing expected|did not throw|to throw an error|resolved.*instead/.test(said)
      : thrown?.matcherResult || /AssertionError/.test(thrown?.name) || /^(expect\(|Snapshot)/.test(said);
    const turn = run.turn(assertion);
    if (run.left-- > 0) state.emit({ assertion, turn, held, values, error: held || isOwn ? null : state.described(thrown) });
  };
  return (body) => {
    if (!run) return body(operand);
    run.expectingErrors += expectsError;
    let result;
    try {
      result = body(operand);
    } catch (error) {
      return end(false, error);
    }
    return typeof result?.then === "function" ? result.then(() => end(true), (error) => end(false, error)) : end(true);
  };
}
