// Gives each run of a test the same time and the same random numbers, on whichever version of the code it runs.
//
// Its orders are the fields of `Circumstances`, in spike/languages/watching/orders.py. The wall clock is stopped, and
// moves on by as much as the code waits with `setTimeout`. The timers themselves and `performance.now` are left alone.

// Gives the one world of this process, which takes over when it is first asked for.
function _spike_world_() {
  const key = Symbol.for("spike.steady");
  if (globalThis[key]) return globalThis[key];

  const MILLISECONDS_AFTER_THE_IMPORTS = 1000; // when each run begins, so that a time taken too early shows
  const orders = JSON.parse(_spike_builtin_("node:fs").readFileSync(_spike_file_(), "utf8")).circumstances;
  const isSteady = orders.clock !== null;
  const clock = isSteady ? _spike_stopped_clock_() : null;
  const chance = isSteady ? _spike_seeded_chance_() : null;
  const repetitions = {};

  function set(milliseconds, name, nameForUuids) {
    clock?.(Math.round(orders.clock * 1000) + milliseconds);
    chance?.seed(name, nameForUuids);
  }

  globalThis[key] = {
    // Sets the clock and the seeds for a run of the variant with this number.
    beginARun(test, variant) {
      const repetition = (repetitions[`${test} ${variant}`] = (repetitions[`${test} ${variant}`] ?? 0) + 1);
      const seed = { same: 0, "by-variant": variant + 1, "by-run": repetition }[orders.seeds];
      // A uuid has no bounds to try, and one that stays put shows which inputs matter.
      set(MILLISECONDS_AFTER_THE_IMPORTS, `seed ${seed}`, `uuid ${orders.seeds === "by-run" ? seed : 0}`);
    },
    // Tells whether the run drew a random number. The hooks of the next must not depend on which run came before.
    endARun() {
      const hasDrawn = Boolean(chance?.hasDrawn());
      set(0, "outside the runs", "uuid outside the runs");
      return hasDrawn;
    },
  };
  globalThis[key].endARun();
  return globalThis[key];
}

// Stops `Date`. Returns the function that sets it.
function _spike_stopped_clock_() {
  // Code that asks for the time this often, over this many milliseconds, is waiting for it to pass.
  const READS_OF_A_WAIT = 50;
  const MILLISECONDS_OF_A_WAIT = 500;
  const { performance } = _spike_builtin_("node:perf_hooks");
  const monotonic = performance.now.bind(performance); // bound at once, since a test may replace it
  let state;

  function now() {
    state.firstRead ??= monotonic();
    state.reads += 1;
    const passed = monotonic() - state.firstRead;
    const isAwaited = state.reads > READS_OF_A_WAIT && passed > MILLISECONDS_OF_A_WAIT;
    return state.moment + (isAwaited ? Math.round(passed) : 0);
  }

  // Makes a timer's callback move the clock to the end of its wait. Waits that overlap do not add up.
  function movingTheClock(callback, delay) {
    const itsState = state;
    const end = state.moment + Math.ceil(Number(delay) || 0);
    return function (...values) {
      itsState.moment = Math.max(itsState.moment, end);
      return callback.apply(this, values);
    };
  }

  // Fake timers that are in place already are steady by themselves.
  if (!(Date.isFake || Date.clock || Date.name !== "Date")) {
    Date.now = now;
    globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
      construct: (target, values, subclass) => Reflect.construct(target, values.length ? values : [now()], subclass),
      apply: (target) => new target(now()).toString(),
    });
    globalThis.setTimeout = new Proxy(globalThis.setTimeout, {
      apply(target, self, [callback, ...rest]) {
        const moving = typeof callback === "function" ? movingTheClock(callback, rest[0]) : callback;
        return Reflect.apply(target, self, [moving, ...rest]);
      },
    });
  }
  return (moment) => {
    state = { moment, reads: 0, firstRead: undefined };
  };
}

// Makes `Math.random` and the random values of `crypto` follow from the names that `seed` is given.
function _spike_seeded_chance_() {
  const MODULUS = 2 ** 31 - 1; // with the multiplier, this is Park and Miller's generator
  const MULTIPLIER = 48271;
  const crypto = _spike_builtin_("node:crypto");
  const { createHash, randomBytes, randomInt } = crypto;
  let name;
  let draws;
  let nameForUuids;
  let uuids;
  let firstNumber;
  let number;

  const bytesFrom = (text, size) => createHash("shake128", { outputLength: size }).update(text).digest();
  const draw = (size) => bytesFrom(`${name} ${(draws += 1)}`, size);

  function fill(array) {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.set(draw(array.byteLength));
    return array;
  }

  function randomUUID() {
    const digits = bytesFrom(`${nameForUuids} ${(uuids += 1)}`, 16).toString("hex");
    return digits.replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-a$4-");
  }

  Math.random = () => {
    number = (number * MULTIPLIER) % MODULUS;
    return (number - 1) / (MODULUS - 1);
  };
  crypto.randomUUID = randomUUID;
  crypto.randomBytes = (size, callback) => {
    const checked = randomBytes(size); // it throws on a bad size
    return callback ? globalThis.process.nextTick(callback, null, fill(checked)) : fill(checked);
  };
  crypto.randomInt = (...bounds) => {
    const unseeded = randomInt(...bounds); // it throws on bad bounds
    if (unseeded === undefined) return undefined; // it has a callback
    const [least, limit] = bounds[1] === undefined ? [0, bounds[0]] : bounds;
    return least + (draw(6).readUIntBE(0, 6) % (limit - least));
  };
  for (const webCrypto of [crypto.webcrypto, globalThis.crypto].filter(Boolean)) {
    Reflect.set(webCrypto, "randomUUID", randomUUID);
    Reflect.set(webCrypto, "getRandomValues", fill);
  }
  _spike_builtin_("node:module").syncBuiltinESMExports?.();

  return {
    seed(...names) {
      [name, nameForUuids] = names;
      draws = uuids = 0;
      number = firstNumber = 1 + (bytesFrom(name, 4).readUInt32BE() % (MODULUS - 1));
    },
    hasDrawn: () => draws > 0 || number !== firstNumber,
  };
}
