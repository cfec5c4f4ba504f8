// Appended to a watched test file, in which it is hoisted. It must load as a script and as a module alike.
function _spike_(file, number, expectsError) {
  const state = (globalThis[Symbol.for("spike.watch")] ??= { expectingErrors: 0, left: 20000 });
  const values = {};
  const emit = (event) => {
    try {
      const fs = process.getBuiltinModule?.("node:fs") ?? require("node:fs");
      if (state.left-- > 0) fs.appendFileSync(ORDERS_FILE, JSON.stringify(event) + "\n");
    } catch {}
  };
  const plain = (value, depth) => {
    if (typeof value === "bigint") return Number(value);
    if (Object(value) !== value) return typeof value === "symbol" ? {} : (value ?? null);
    const kind = value.constructor?.name;
    if (depth > 7 || (kind !== "Array" && kind !== "Object")) return { object: kind === "RegExp" ? `${value}` : kind };
    const own = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, part]) => part.enumerable);
    return own.flatMap(([key, part]) => [...(kind === "Array" ? [] : [key]), plain(part.value, depth + 1)]);
  };
  const tryOtherValues = (actual, depth) => {
    if (Object(actual) !== actual || depth > 4) return;
    if (typeof actual.asymmetricMatch === "function") {
      const blind = [["zq1x", "zq2x"], [7919, -7919]].some((others) => others.every((o) => actual.asymmetricMatch(o)));
      if (blind) emit({ kind: "blind", file: "", line: 0, detail: "asymmetricMatch" });
    } else {
      for (const part of Object.values(Object.getOwnPropertyDescriptors(actual))) tryOtherValues(part.value, depth + 1);
    }
  };
  const operand = (check, side, comparison, value) => {
    try {
      const written = JSON.stringify(plain(value, 0));
      if (side === 0) values[check] = [];
      values[check].push(written.length > 2000 ? JSON.stringify({ length: written.length }) : written);
      if (side === 0 && (comparison === "like" || comparison === "==")) tryOtherValues(value, 0);
    } catch {}
    return value;
  };
  const end = (held) => {
    state.expectingErrors -= expectsError;
    if (held || !state.expectingErrors) emit({ file, number, held, values });
  };
  const fail = (error) => {
    end(false);
    throw error;
  };
  return (assertion) => {
    state.expectingErrors += expectsError;
    let result;
    try {
      result = assertion(operand);
    } catch (error) {
      fail(error);
    }
    if (typeof result?.then === "function") return result.then((value) => (end(true), value), fail);
    end(true);
    return result;
  };
}

// Called by each `catch` that the change adds.
function _spike_caught_(file, line, error) {
  try {
    const fs = process.getBuiltinModule?.("node:fs") ?? require("node:fs");
    // A test that makes the error itself asks for it to be handled.
    if (/\.(test|spec)\.[cm]?[jt]sx?:/.test(String(error?.stack).match(/\n +at .*/)?.[0])) return;
    const detail = `${error?.name}: ${String(error?.message ?? error).split("\n")[0].slice(0, 200)}`;
    fs.appendFileSync(ORDERS_FILE, JSON.stringify({ kind: "caught", file, line, detail }) + "\n");
  } catch {}
}
