// Reports when a run comes to one of the changed statements, with a digest of the arguments of its function.
//
// Such a moment is an *arrival*. spike puts `Reflect.get(globalThis, "_spike_arrive_")?.(() => [a, b]);` before the
// statement. Two arrivals with one digest brought the same values, as far as those can be read without running the
// project's code. An empty digest says nothing.

// Begins to listen, for one run. It reports nothing before `awaitMore` is called.
function _spike_arrivals_(emit, steady) {
  const MOST_IN_A_ROW = 8; // arrivals between one input or assertion and the next
  const MOST_VALUES = 400; // in one digest
  const LONGEST_TEXT = 2000;
  let arrivalsLeft = 0;
  let digestsLeft = 300;

  // Sums up some values, and what they hold, the nearest first.
  function digestOf(values) {
    const texts = [];
    const entered = new Set();
    for (const value of values) {
      if (Object(value) !== value) {
        const text = String(value);
        texts.push(steady(text.slice(0, LONGEST_TEXT)) + text.slice(LONGEST_TEXT).slice(-LONGEST_TEXT));
      } else if (typeof value !== "function" && !entered.has(value)) {
        entered.add(value);
        const members = membersOf(value, Math.max(MOST_VALUES - values.length, 0));
        texts.push(members.length);
        values.push(...members);
      }
    }
    return _spike_builtin_("node:crypto").createHash("sha256").update(texts.join("\0")).digest("hex").slice(0, 16);
  }

  function membersOf(value, most) {
    const { types } = _spike_builtin_("node:util");
    if (types.isProxy(value)) return [];
    if (types.isDate(value)) return [Date.prototype.getTime.call(value)];
    if (types.isMap(value)) return [...Map.prototype.entries.call(value)].slice(0, most);
    if (types.isSet(value)) return [...Set.prototype.values.call(value)].slice(0, most);
    if (Array.isArray(value) || types.isTypedArray(value)) return Array.prototype.slice.call(value, 0, most);
    const properties = Object.entries(Object.getOwnPropertyDescriptors(value));
    return properties.flatMap(([name, property]) => [name, property.value]).slice(0, most);
  }

  globalThis._spike_arrive_ = (readArguments) => {
    if (arrivalsLeft <= 0) return;
    arrivalsLeft -= 1;
    digestsLeft -= 1;
    let digest = "";
    try {
      if (digestsLeft >= 0) digest = digestOf(readArguments());
    } catch {} // a variable of the same name may hide an argument, and have no value yet
    emit({ arrival: digest });
  };

  return {
    awaitMore() {
      arrivalsLeft = MOST_IN_A_ROW;
    },
  };
}
