// Turns values into the JSON that spike/model/values.py describes, and back.
//
// This file and the probes that use it are appended to a test file. So they must load as a script and as a module
// alike, and hold nothing but function declarations, which are hoisted above the test's own code.

// Loads one of Node's own modules.
function _spike_builtin_(name) {
  return globalThis.process.getBuiltinModule?.(name) ?? require(name);
}

// Makes an encoder. `temporary` is the run's folder for temporary files.
//
// It runs no getter or iterator of the project's that could do anything, since that would then run once more than the
// test meant. A `passive` one is for a run whose outcome counts. It writes out only plain arrays and objects.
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
  // As in `get total() { return this.#total; }`, which is safe to call.
  const PLAIN_GETTER = /^[^{]*\{\s*return this\.([#_][\w$]+);?\s*\}$/;
  const BOOKKEEPING = /cache|memo|hash|^__/i; // in a private field's name
  const HEADERS_THAT_SAY_NOTHING = ["content-length", "date", "server", "connection", "keep-alive", "etag"];
  const UNREAD = Symbol("unread"); // in place of what only a getter or a stream could give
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
        if (waiting.size * SIZE_OF_A_MEMBER >= LARGEST_SIZE) continue;
        const parts = Array.isArray(member) ? Object.values(member) : ownProperties(member).map(([, part]) => part);
        parts.forEach((part) => waiting.add(part));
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
    if (value === UNREAD) return ["opaque", "unread"];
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

  // Takes an object apart by its structure.
  function examine(value) {
    const { types } = _spike_builtin_("node:util");
    if (typeof value === "function") return { kind: "opaque", label: "Function" };
    const tag = tagOf(value);
    const label = value.constructor?.name ?? tag;
    const record = (fields) => ({ kind: "object", label, members: fields.flat() });
    if (Array.isArray(value) || types.isTypedArray(value)) return { kind: "list", members: membersOf(value) };
    if (types.isSet(value)) return { kind: "set", members: [...Set.prototype.values.call(value)] };
    if (types.isMap(value)) return { kind: "dict", members: [...Map.prototype.entries.call(value)].flat() };
    if (types.isAnyArrayBuffer(value)) return record([["bytes", new Uint8Array(value)]]);
    if (types.isDataView(value)) {
      return record([["bytes", new Uint8Array(value.buffer, value.byteOffset, value.byteLength)]]);
    }
    if (types.isDate(value)) return { kind: "repr", label: `new Date(${stringify(value)})` };
    if (types.isNativeError(value)) return record([["message", value.message], ...fieldsOf(value)]);
    if (["RegExp", "URL", "URLSearchParams"].includes(tag)) return { kind: "repr", label: steady(String(value)) };
    if (types.isBoxedPrimitive(value)) return record([["value", value.valueOf()]]);
    if (isPlainObject(value)) return { kind: "dict", members: ownProperties(value).flat() };
    if (tag === "Headers") return { kind: "dict", members: tellingHeaders([...value]).flat() };
    if (tag === "Response") return record(fieldsOfAResponse(value.status, [...value.headers], UNREAD));
    const own = Object.fromEntries(ownProperties(value));
    if (label === "Response" && own.res && own.headers) {
      const body = /json/.test(own.type) ? (own._body ?? own.body ?? own.text) : own.text; // from supertest
      return record(fieldsOfAResponse(own.status, Object.entries(own.headers), body));
    }
    const fields = "next" in value && Symbol.iterator in value ? [] : fieldsOf(value);
    return fields.length ? record(fields) : { kind: "opaque", label };
  }

  // Lists the members of an array by their indexes, since a subclass may have an iterator of its own.
  function membersOf(array) {
    const most = LARGEST_SIZE / SIZE_OF_A_MEMBER + 1;
    return Array.from({ length: Math.min(array.length, most) }, (_, index) => array[index]);
  }

  function ownProperties(value) {
    const properties = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, own]) => own.enumerable);
    return properties.map(([name, property]) => [name, property.get ? UNREAD : property.value]);
  }

  // Lists the fields of a class's instance. A getter that just returns a private field lends that field its name.
  function fieldsOf(value) {
    const fields = new Map(ownProperties(value));
    const computed = [];
    for (const [name, getter] of gettersOf(value)) {
      const [, field] = PLAIN_GETTER.exec(Function.prototype.toString.call(getter)) ?? [];
      if (field?.startsWith("#") || (fields.has(field) && fields.get(field) !== UNREAD)) {
        fields.delete(field);
        fields.set(name, getter.call(value));
      } else if (!fields.has(name)) {
        computed.push(name);
      }
    }
    const isPublic = ([name]) => !name.startsWith("_");
    const hasPublicFields = [...fields].some(isPublic);
    // Beside public fields, a private object is mostly a connection or an index, and no part of the value.
    const counts = ([name, member]) => !BOOKKEEPING.test(name) && !(hasPublicFields && Object(member) === member);
    const kept = [...fields].filter((field) => isPublic(field) || counts(field));
    return kept.length && computed.length ? [...kept, ["__computed__", computed.sort()]] : kept;
  }

  function prototypesOf(value) {
    const prototype = Object.getPrototypeOf(value);
    return prototype && Object.getPrototypeOf(prototype) ? [prototype, ...prototypesOf(prototype)] : [];
  }

  function gettersOf(value) {
    const properties = prototypesOf(value).flatMap((each) => Object.entries(Object.getOwnPropertyDescriptors(each)));
    return properties.filter(([name, { get }]) => get && !name.startsWith("_")).map(([name, { get }]) => [name, get]);
  }

  // Describes a response by what a client gets. Its request and its connection are no part of that.
  function fieldsOfAResponse(status, headers, body) {
    return Object.entries({ status, body, headers: Object.fromEntries(tellingHeaders(headers)) });
  }

  function tellingHeaders(headers) {
    return headers.filter(([name]) => !HEADERS_THAT_SAY_NOTHING.includes(name));
  }

  // Takes only a plain array or object apart.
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
