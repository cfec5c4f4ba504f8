// Reports each marked branch that a run takes, as a line in the file that `_spike_file_()` names.
//
// spike appends this source to each marked file, so that it works in any worker and any child process. It turns
// `return 7` into `_spike_took_(BRANCH); return 7`.

// Reports a branch unless the value is false. Returns the value.
function _spike_took_(branch, value = true) {
  const MOST_REPORTS = 1000; // of one branch, so that a long loop stays quick
  const reports = (_spike_took_.reports ??= {});
  if (value === false || reports[branch] >= MOST_REPORTS) return value;
  reports[branch] = (reports[branch] ?? 0) + 1;
  try {
    const fs = process.getBuiltinModule?.("node:fs") ?? require("node:fs");
    fs.appendFileSync(_spike_file_(), `{"branch": ${branch}}\n`);
  } catch {} // as while the project is built
  return value;
}

// Gives an object or an array in a form that reports each row that is read. `branches` has them by their keys.
function _spike_rows_(branches, table) {
  return new Proxy(table, {
    get(target, key, receiver) {
      if (Object.hasOwn(branches, key)) _spike_took_(branches[key]);
      return Reflect.get(target, key, receiver);
    },
  });
}

// Makes a Map report each row that is read. `branches` has them in the Map's order.
function _spike_map_(branches, map) {
  const byKey = new Map([...map.keys()].map((key, index) => [key, branches[index]]));

  function get(key) {
    if (byKey.has(key)) _spike_took_(byKey.get(key));
    return Map.prototype.get.call(this, key);
  }
  return Object.defineProperty(map, "get", { value: get, configurable: true, writable: true });
}
