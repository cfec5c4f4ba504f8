// One run of one test with some of its inputs replaced. It reports each input and each assertion.
//
// spike turns an input such as the 7 of `f(7)` into `f(_spike_input_("it.test.js:52", (7)))`. That name is its *site*.
// A *turn* counts how often a site or an assertion has run before, as in a loop.

function _spike_input_(site, value) {
  const run = _spike_listener_();
  return run ? run.input(site, value) : value;
}

// Gives the run of the latest test, which is the listener of its assertions.
function _spike_listener_() {
  return _spike_state_().run;
}

// Begins a run. `inputs` lists the site, the turn and the JSON of each value to give in place of the test's.
// A failed assertion does not end the test, so that the later ones are heard too.
function _spike_variant_run_(inputs) {
  const MOST_INPUTS = 20000;
  const MOST_ASSERTIONS = 3000;
  // Once the test has gone on to other inputs, which have variants of their own, each assertion is heard only so often.
  const MOST_LATER_TURNS = 40;
  const MOST_STRETCHES = 100; // between two inputs or assertions, in which a variant's arrivals are reported
  // What the runners say when an error that was expected does not come.
  const NOTHING_THROWN = /Missing expected|did not throw|to throw an error|resolved.*instead/;

  const { orders, emit } = _spike_state_();
  const encoder = _spike_encoder_({ temporary: orders.temporary });
  const replacements = new Map(inputs.map(([site, turn, value]) => [`${site} ${turn}`, value]));
  const arrivals = _spike_arrivals_(emit, encoder.steady);
  const turns = {};
  let stretches = 0;
  let inputCount = 0;
  let assertionCount = 0;
  // What happens before the first replacement is as it was in the test as written.
  let awaitsAReplacement = replacements.size > 0;
  let hasAsserted = false; // since the latest replacement
  let laterTurns = null;
  let excessOfAnOperand = "";
  let hasLeftOut = false;

  function nextTurn(key) {
    turns[key] = (turns[key] ?? -1) + 1;
    return turns[key];
  }

  // Has the next arrivals reported: all through a recording, and in a variant from its first replacement on.
  function awaitArrivals() {
    if (orders.variants && (!replacements.size || awaitsAReplacement)) return;
    stretches += 1;
    if (stretches <= (orders.variants ? MOST_STRETCHES : MOST_INPUTS)) arrivals.awaitMore();
  }

  function input(site, value) {
    const turn = nextTurn(site);
    const replacement = replacements.get(`${site} ${turn}`);
    if (replacement !== undefined) {
      awaitsAReplacement = false;
      hasAsserted = false;
      laterTurns = null;
      emit({ site, turn, value: "null" });
      awaitArrivals();
      return encoder.decode(replacement);
    }
    if (replacements.size && hasAsserted) laterTurns ??= {};
    if (!orders.variants && encoder.canDecode(value)) recordInput(site, turn, value);
    awaitArrivals();
    return value;
  }

  function recordInput(site, turn, value) {
    inputCount += 1;
    if (inputCount > MOST_INPUTS) return leaveOut(site, "input", "comes after 20,000 others");
    const encoded = encoder.encode(value);
    if (encoder.latest.excess) leaveOut(site, "input", encoder.latest.excess);
    else if (!encoder.latest.metACycle) emit({ site, turn, value: encoded });
  }

  function hear(operand) {
    if (awaitsAReplacement || assertionCount > MOST_ASSERTIONS) return "null";
    const encoded = encoder.encode(operand);
    excessOfAnOperand ||= encoder.latest.excess;
    return encoded;
  }

  // Counts a run of an assertion, and tells whether to report it.
  function isToBeHeard(assertion) {
    if (awaitsAReplacement) return false;
    hasAsserted = true;
    if (laterTurns) {
      laterTurns[assertion] = (laterTurns[assertion] ?? 0) + 1;
      if (laterTurns[assertion] > MOST_LATER_TURNS) return false;
    }
    assertionCount += 1;
    if (assertionCount > MOST_ASSERTIONS) leaveOut(assertion, "assertion", "comes after 3,000 others");
    return assertionCount <= MOST_ASSERTIONS;
  }

  // Reports the first input, operand or assertion of the test as written that is past a limit.
  function leaveOut(key, what, excess) {
    if (orders.variants || hasLeftOut) return;
    hasLeftOut = true;
    emit({ left_out: what, key, excess });
  }

  // Tells whether the assertion itself threw this, and not the code under test.
  function isPlainFailure(assertion, error) {
    const message = String(error?.message);
    if (assertion.expectsError) return NOTHING_THROWN.test(message);
    return error?.matcherResult || /AssertionError/.test(error?.name) || /^(expect\(|Snapshot)/.test(message);
  }

  function report({ file, number, values }, held, error) {
    const assertion = `${file}:${number}`;
    const turn = nextTurn(assertion);
    if (excessOfAnOperand) leaveOut(assertion, "operand", excessOfAnOperand);
    if (isToBeHeard(assertion)) emit({ assertion, turn, held, values, error });
    awaitArrivals();
  }

  awaitArrivals();
  return {
    input,
    expectingErrors: 0,
    hear,
    held(assertion) {
      report(assertion, true, null);
    },
    failed(assertion, error) {
      report(assertion, false, isPlainFailure(assertion, error) ? null : _spike_describe_(error));
    },
  };
}

// Gives an error's name, its message, and the innermost line of the project that it passed through.
function _spike_describe_(error) {
  const LONGEST_MESSAGE = 300;
  if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { name: "", message: "it does not end" };

  const { orders, encoder } = _spike_state_();
  const root = `${orders.root}/`;
  const isInTheProject = (line) => /^\s+at /.test(line) && line.includes(root) && !line.includes("/node_modules/");
  const frame = String(error?.stack).split("\n").find(isInTheProject);
  const place = frame?.split(root)[1].match(/^[^:?]*:\d+/)?.[0] ?? "";
  const [firstLine] = String(error?.message ?? error).split("\n");
  return { name: String(error?.name ?? "Error"), message: encoder.steady(firstLine.slice(0, LONGEST_MESSAGE)), place };
}
