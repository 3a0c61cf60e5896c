// A frame as the server packs it, and its bytes as numbers.

const KINDS = { uint: "u", int: "i", float: "f", complex: "c" };
const GETTERS = {
  u1: "getUint8", u2: "getUint16", u4: "getUint32", u8: "getBigUint64",
  i1: "getInt8", i2: "getInt16", i4: "getInt32", i8: "getBigInt64",
  f4: "getFloat32", f8: "getFloat64",
};
const NATIVE = {
  u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, i1: Int8Array, i2: Int16Array, i4: Int32Array,
  f4: Float32Array, f8: Float64Array,
};

function parseDtype(dtype) {
  if (dtype.startsWith(">")) return { kind: dtype[1], bytes: +dtype.slice(2), isLittle: false };
  const [, name, bits] = dtype.match(/^([a-z]+)(\d+)$/);
  return { kind: KINDS[name], bytes: bits / 8, isLittle: true };
}

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
}

// A complex number becomes its magnitude.
function readerOf(view, { kind, bytes, isLittle }) {
  if (kind === "c") {
    const part = readerOf(view, { kind: "f", bytes: bytes / 2, isLittle });
    return (offset) => Math.hypot(part(offset), part(offset + bytes / 2));
  }
  if (kind + bytes === "f2") return (offset) => fromHalf(view.getUint16(offset, isLittle));
  const get = view[GETTERS[kind + bytes]].bind(view);
  return (offset) => get(offset, isLittle);
}

// It gets `values`, `columns` and `rows` if its bytes are the array that the endpoint says.
export function unpack(buffer) {
  const textBytes = new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, textBytes)));
  const start = Math.ceil((4 + textBytes) / 16) * 16;
  frame.bytes = new Uint8Array(buffer, start);
  if (!frame.dtype) return frame;
  const type = parseDtype(frame.dtype);
  const shape = frame.shape.length ? frame.shape : [Math.floor(frame.bytes.length / type.bytes)];
  const count = shape.reduce((product, length) => product * length);
  if (count === 0 || count * type.bytes > frame.bytes.length) return frame;

  const read = readerOf(new DataView(buffer, start), type);
  const Native = type.isLittle && NATIVE[type.kind + type.bytes];
  frame.values = Native ? new Native(buffer, start, count)
    : Float64Array.from({ length: count }, (_, index) => Number(read(index * type.bytes)));
  frame.exactAt = (index) => read(index * type.bytes);
  frame.isWhole = "ui".includes(type.kind);
  frame.shape = shape;
  frame.columns = shape.findLast((length) => length > 1) ?? 1;
  frame.rows = count / frame.columns;
  frame.isHole = new Uint8Array(frame.holes.length ? count : 0);
  for (const [offset, bytes] of frame.holes) {
    frame.isHole.fill(1, Math.floor(offset / type.bytes), Math.ceil((offset + bytes) / type.bytes));
  }
  return frame;
}

// Some of the values that have come, in order.
export function sample({ values, isHole }) {
  // Odd, so that it does not keep to a few columns.
  const step = Math.floor(values.length / 100000) | 1;
  const taken = [];
  for (let index = 0; index < values.length; index += step) {
    if (!isHole[index] && Number.isFinite(values[index])) taken.push(values[index]);
  }
  return Float64Array.from(taken).sort();
}

// "[0, 12, 340] = 17"
export function describeValue(frame, index) {
  let rest = index;
  const place = frame.shape.toReversed().map((length) => {
    const own = rest % length;
    rest = (rest - own) / length;
    return own;
  }).reverse();
  const value = frame.exactAt(index);
  const text = frame.isWhole ? value : +value.toPrecision(7);
  return `[${place.join(", ")}] ${frame.isHole[index] ? "has no packet" : `= ${text}`}`;
}

export function hexDump({ bytes, length }) {
  const shown = Math.min(bytes.length, 4096);
  const lines = [];
  for (let offset = 0; offset < shown; offset += 16) {
    const row = [...bytes.subarray(offset, offset + 16)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const text = String.fromCharCode(...row.map((byte) => (byte > 31 && byte < 127 ? byte : 46)));
    lines.push(`${offset.toString(16).padStart(6, "0")}  ${hex.padEnd(47)}  ${text}`);
  }
  if (length > shown) lines.push(`and ${length - shown} more bytes`);
  return lines.join("\n");
}
