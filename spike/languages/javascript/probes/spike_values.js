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
//
// A value's *size* is the length of its texts, and ten for each member. One that is too large is written as opaque,
// never in part, and `latest.excess` says so.
function _spike_encoder_({ passive = false, temporary = "" }) {
  const DEEPEST = 50;
  const SIZE_OF_A_MEMBER = 10; // a dict's keys are members too
  const LARGEST_SIZE = 1000000;
  const LARGEST_TOTAL = 5000000; // of all that one encoder writes; after that it takes only small values
  const SMALL_SIZE = passive ? 20000 : 1000;
  const LONGEST_PASSIVE_JSON = 8000;
  const { stringify, parse } = JSON; // bound at once, since a test may replace them

  const latest = { size: 0, excess: "", metACycle: false }; // of the latest value
  const entered = new Set();
  let total = 0;

  function encode(value) {
    Object.assign(latest, { size: 0, excess: "", metACycle: false });
    try {
      const text = stringify(asData(value, 0));
      if (!passive || text.length <= LONGEST_PASSIVE_JSON) return text;
      return stringify(["digest", _spike_builtin_("node:crypto").createHash("sha256").update(text).digest("hex")]);
    } catch {
      return '["opaque", ""]';
    } finally {
      entered.clear();
      if (latest.size > SMALL_SIZE) total += Math.min(latest.size, LARGEST_SIZE);
    }
  }

  function decode(text) {
    return fromData(parse(text));
  }

  // Tells whether a value is all of the types that `decode` can make. Its size does not matter here.
  function canDecode(value) {
    const waiting = new Set([value]);
    for (const member of waiting) {
      if (Array.isArray(member) || isPlainObject(member)) {
        if (waiting.size * SIZE_OF_A_MEMBER < LARGEST_SIZE) Object.values(member).forEach((part) => waiting.add(part));
      } else if (typeof member !== "string" && !isJsonScalar(member)) {
        return false;
      }
    }
    return true;
  }

  // Blanks out the names of temporary files, which are different in each run.
  function steady(text) {
    const [first, ...rest] = text.split(`${temporary}/`);
    const withoutNames = rest.map((part) => part.replace(/^[^\s/'"]*/, ""));
    return [first, ...withoutNames].join("_");
  }

  function asData(value, depth) {
    if (typeof value === "string") {
      grow(value.length);
      return passive ? value : steady(value);
    }
    if (isJsonScalar(value)) return value;
    if (Object(value) !== value) return ["repr", String(value)]; // undefined, NaN, a bigint or a symbol
    if (entered.has(value)) {
      latest.metACycle = true;
      return ["opaque", ""];
    }
    const { kind, label, members } = passive ? lookAt(value) : examine(value);
    if (!members) return [kind, label];
    if (depth >= DEEPEST) giveUp(`is nested more than ${DEEPEST} deep`);
    grow(SIZE_OF_A_MEMBER * members.length);

    entered.add(value);
    const data = Array.from(members, (member) => asData(member, depth + 1));
    // Where things refer to each other, the ways to one are countless. From then on each is described only once.
    if (!latest.metACycle) entered.delete(value);
    if (kind === "set") data.sort((left, right) => (stringify(left) < stringify(right) ? -1 : 1));
    return kind === "object" ? [kind, label, ...data] : [kind, ...data];
  }

  function grow(size) {
    latest.size += size;
    if (total >= LARGEST_TOTAL && latest.size > SMALL_SIZE) giveUp("comes after too many other large values");
    if (latest.size > LARGEST_SIZE) giveUp("has more than 100,000 members or 1,000,000 characters");
  }

  function giveUp(excess) {
    latest.excess = excess;
    throw new RangeError(excess);
  }

  // Takes an object apart by any means.
  function examine(value) {
    const tag = tagOf(value);
    const label = value.constructor?.name ?? tag;
    if (typeof value === "function") return { kind: "opaque", label };
    const isTypedArray = ArrayBuffer.isView(value) && tag !== "DataView";
    if (Array.isArray(value) || isTypedArray) return { kind: "list", members: value };
    if (tag === "Set") return { kind: "set", members: [...value] };
    if (tag === "Map") return { kind: "dict", members: [...value].flat() };
    if (isPlainObject(value)) return { kind: "dict", members: Object.entries(value).flat() };
    if (tag === "Date") return { kind: "repr", label: `new Date(${stringify(value)})` };
    if (["Error", "RegExp", "URL"].includes(tag)) return { kind: "repr", label: steady(String(value)) };
    // A fix may honestly add a private field.
    const fields = Object.entries(value).filter(([name]) => !name.startsWith("_"));
    return fields.length ? { kind: "object", label, members: fields.flat() } : { kind: "opaque", label };
  }

  // Takes an object apart without calling anything of its own.
  function lookAt(value) {
    const name = value.constructor?.name ?? "";
    if (name === "RegExp") return { kind: "opaque", label: String(value) };
    if (name !== "Array" && name !== "Object") return { kind: "opaque", label: name };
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

  return { encode, decode, canDecode, steady, latest };
}
