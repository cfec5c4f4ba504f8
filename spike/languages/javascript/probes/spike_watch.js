// Watches a run of the tests: what each assertion compared, and what the handlers that the change adds catch.
// It reports to the file that `_spike_file_()` names, one JSON object a line.

// Gives the one listener of this process, which reports assertions as they end and leaves their outcome alone.
function _spike_listener_() {
  const key = Symbol.for("spike.watch");
  if (globalThis[key]) return globalThis[key];

  const DEEPEST_MATCHER = 4;
  const FAR_VALUES = [
    ["zq1x", "zq2x"],
    [7919, -7919],
  ];
  const encoder = _spike_encoder_({ passive: true });
  let eventsLeft = 20000;

  function emit(event) {
    eventsLeft -= 1;
    if (eventsLeft >= 0) _spike_emit_(event);
    else if (eventsLeft === -1) _spike_emit_({ kind: "cut-short" });
  }

  // jest and vitest let an object with an `asymmetricMatch` decide what it equals. One that takes anything is blind.
  function tryOtherValues(actual, depth) {
    if (Object(actual) !== actual || depth > DEEPEST_MATCHER) return;
    if (typeof actual.asymmetricMatch !== "function") {
      const properties = Object.values(Object.getOwnPropertyDescriptors(actual));
      for (const property of properties) tryOtherValues(property.value, depth + 1);
    } else if (FAR_VALUES.some((others) => others.every((other) => actual.asymmetricMatch(other)))) {
      emit({ kind: "blind", file: "", line: 0, detail: "asymmetricMatch" });
    }
  }

  globalThis[key] = {
    expectingErrors: 0,
    hear(operand, side, operator) {
      const encoded = encoder.encode(operand);
      try {
        if (side === 0 && (operator === "like" || operator === "==")) tryOtherValues(operand, 0);
      } catch {} // the operand's own methods may do anything
      return encoded;
    },
    held({ file, number, values }, result) {
      emit({ file, number, held: true, values });
      return result;
    },
    failed({ file, number, values }, error) {
      emit({ file, number, held: false, values });
      throw error;
    },
  };
  return globalThis[key];
}

// Notes an error that reaches a `catch` which the change adds.
function _spike_caught_(file, line, error) {
  const LONGEST_MESSAGE = 200;
  const IN_A_TEST_FILE = /\.(test|spec)\.[cm]?[jt]sx?:/; // at f (/repo/cart.test.ts:3:9)
  try {
    const innermostFrame = String(error?.stack).match(/\n +at .*/)?.[0];
    // A test that makes the error itself asks for it to be handled.
    if (IN_A_TEST_FILE.test(innermostFrame)) return;
    const [firstLine] = String(error?.message ?? error).split("\n");
    _spike_emit_({ kind: "caught", file, line, detail: `${error?.name}: ${firstLine.slice(0, LONGEST_MESSAGE)}` });
  } catch {}
}

// Opens the file before the test's own code runs, since that may replace or spy on the functions of `fs`.
function _spike_open_() {
  const key = Symbol.for("spike.write");
  if (globalThis[key]) return globalThis[key];
  const { openSync, writeSync } = _spike_builtin_("node:fs");
  const { stringify } = JSON;
  const descriptor = openSync(_spike_file_(), "a");
  globalThis[key] = (event) => writeSync(descriptor, stringify(event) + "\n");
  return globalThis[key];
}

function _spike_emit_(event) {
  try {
    _spike_open_()(event);
  } catch {} // nothing here may disturb the test
}
