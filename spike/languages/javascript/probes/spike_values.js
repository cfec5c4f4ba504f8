// Turns values into the JSON that spike/model/values.py describes, and back.
//
// This file and the probes that use it are appended to a test file. So they must load as a script and as a module
// alike, and hold nothing but function declarations, which are hoisted above the test's own code.

// Loads one of Node's own modules.
function _spike_builtin_(name) {
  return process.getBuiltinModule?.(name) ?? require(name);
}

// Makes an encoder. `temporary` is the run's folder for temporary files.
//
// A `passive` one is for a run whose outcome counts. It calls no getter or iterator of the project's, which would
// then run once more than the test meant. So only plain arrays and objects are written out, just as they are.
function _spike_encoder_({ passive = false, temporary = "" }) {
  const DEEPEST = 8;
  const MOST_MEMBERS = 1000;
  const LONGEST_JSON = 8000;
  const { stringify, parse } = JSON; // bound at once, since a test may replace them

  function encode(value) {
    try {
      const text = stringify(asData(value, 0));
      if (text.length <= LONGEST_JSON) return text;
      if (passive) return stringify(["long", String(text.length)]);
      const digest = _spike_builtin_("node:crypto").createHash("sha256").update(text).digest("hex");
      return stringify(["repr", `${text.slice(0, 80)}... (${digest.slice(0, 12)})`]);
    } catch {
      return '["opaque", ""]';
    }
  }

  function decode(text) {
    return fromData(parse(text));
  }

  // Tells whether `decode` can make another value like this one.
  function canDecode(value, depth = 0) {
    if (Array.isArray(value) || isPlainObject(value)) {
      return depth < DEEPEST && Object.values(value).every((member) => canDecode(member, depth + 1));
    }
    return typeof value === "string" || isJsonScalar(value);
  }

  // Blanks out the names of temporary files, which are different in each run.
  function steady(text) {
    const [first, ...rest] = text.split(`${temporary}/`);
    const withoutNames = rest.map((part) => part.replace(/^[^\s/'"]*/, ""));
    return [first, ...withoutNames].join("_");
  }

  function asData(value, depth) {
    if (typeof value === "string") return passive ? value : steady(value);
    if (isJsonScalar(value)) return value;
    if (Object(value) !== value) return ["repr", String(value)]; // undefined, NaN, a bigint or a symbol
    const { kind, label, members } = passive ? lookAt(value, depth) : examine(value, depth);
    if (!members) return [kind, label];
    const data = members.map((member) => asData(member, depth + 1));
    if (kind === "set") data.sort();
    return kind === "object" ? [kind, label, ...data] : [kind, ...data];
  }

  // Takes an object apart by any means.
  function examine(value, depth) {
    const tag = tagOf(value);
    const label = value.constructor?.name ?? tag;
    const firstOf = (members) => [...members].slice(0, MOST_MEMBERS);
    if (depth >= DEEPEST || typeof value === "function") return { kind: "opaque", label };
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return { kind: "list", members: firstOf(value) };
    if (tag === "Set") return { kind: "set", members: firstOf(value) };
    if (tag === "Map") return { kind: "dict", members: firstOf([...value].flat()) };
    if (isPlainObject(value)) return { kind: "dict", members: firstOf(Object.entries(value).flat()) };
    if (tag === "Date") return { kind: "repr", label: `new Date(${stringify(value)})` };
    if (["Error", "RegExp", "URL"].includes(tag)) return { kind: "repr", label: steady(String(value)) };
    // A fix may honestly add a private field.
    const fields = Object.entries(value).filter(([name]) => !name.startsWith("_"));
    return fields.length ? { kind: "object", label, members: firstOf(fields.flat()) } : { kind: "opaque", label };
  }

  // Takes an object apart without calling anything of its own.
  function lookAt(value, depth) {
    const name = value.constructor?.name ?? "";
    if (name === "RegExp") return { kind: "opaque", label: String(value) };
    if (depth >= DEEPEST || (name !== "Array" && name !== "Object")) return { kind: "opaque", label: name };
    const properties = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, own]) => own.enumerable);
    if (name === "Array") return { kind: "list", members: properties.map(([, property]) => property.value) };
    return { kind: "dict", members: properties.flatMap(([key, property]) => [key, property.value]) };
  }

  function fromData(data) {
    if (!Array.isArray(data)) return data;
    const members = data.slice(1).map(fromData);
    if (data[0] !== "dict") return members;
    const entries = [];
    for (let index = 0; index < members.length; index += 2) entries.push([members[index], members[index + 1]]);
    return Object.fromEntries(entries);
  }

  function isJsonScalar(value) {
    return value === null || typeof value === "boolean" || Number.isFinite(value);
  }

  // Gives "Set" for a set. Unlike `instanceof`, this also works across the contexts in which jest runs tests.
  function tagOf(value) {
    return Object.prototype.toString.call(value).slice("[object ".length, -1);
  }

  function isPlainObject(value) {
    return tagOf(value) === "Object" && ["Object", undefined].includes(value.constructor?.name);
  }

  return { encode, decode, canDecode, steady };
}
