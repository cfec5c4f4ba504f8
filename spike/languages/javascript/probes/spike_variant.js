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
  const MOST_EVENTS = 3000;
  const MOST_EVENTS_AFTER_A_REPLACEMENT = 40;
  // What the runners say when an error that was expected does not come.
  const NOTHING_THROWN = /Missing expected|did not throw|to throw an error|resolved.*instead/;

  const { orders, encoder, emit } = _spike_state_();
  const replacements = new Map(inputs.map(([site, turn, value]) => [`${site} ${turn}`, value]));
  const turns = {};
  // What happens before the first replacement is as it was in the test as written.
  let eventsLeft = replacements.size ? 0 : MOST_EVENTS;

  function nextTurn(key) {
    turns[key] = (turns[key] ?? -1) + 1;
    return turns[key];
  }

  function input(site, value) {
    const turn = nextTurn(site);
    const replacement = replacements.get(`${site} ${turn}`);
    if (replacement !== undefined) {
      eventsLeft = MOST_EVENTS_AFTER_A_REPLACEMENT;
      emit({ site, turn, value: "null" });
      return encoder.decode(replacement);
    }
    if (!orders.variants && encoder.canDecode(value) && eventsLeft-- > 0) {
      emit({ site, turn, value: encoder.encode(value) });
    }
    return value;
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
    if (eventsLeft-- > 0) emit({ assertion, turn, held, values, error });
  }

  return {
    input,
    expectingErrors: 0,
    hear: (operand) => encoder.encode(operand),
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
