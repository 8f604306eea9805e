// Unpacks the page's data, which html/columns.c wrote.

/** Reads unsigned LEB128. It multiplies, since JavaScript shifts only 32 bits. */
class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      number += (byte & 127) * scale;
      if (!(byte & 128)) return number;
    }
  }
}

export class Columns {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    /** @type {Map<string, {kind: string, bytes: Uint8Array}>} */
    this.byName = new Map();
    const reader = new NumberReader(bytes);
    while (reader.at < bytes.length) {
      const nameEnd = bytes.indexOf(0, reader.at);
      if (nameEnd < 0) throw new Error("a column has no name");
      const name = new TextDecoder().decode(bytes.subarray(reader.at, nameEnd));
      const kind = String.fromCharCode(bytes[nameEnd + 1]);
      reader.at = nameEnd + 2;
      const size = reader.next();
      this.byName.set(name, { kind, bytes: bytes.subarray(reader.at, reader.at += size) });
    }
  }

  /** @param {string} name */
  numbers(name) {
    const { kind, bytes } = this.byName.get(name) ?? { kind: "n", bytes: new Uint8Array() };
    const reader = new NumberReader(bytes);
    let count = 0;
    for (let at = 0; at < bytes.length; at++) count += Number(bytes[at] < 128);
    const numbers = new Float64Array(count);
    for (let i = 0, last = 0; i < count; i++) {
      const number = reader.next();
      if (kind === "s") numbers[i] = last += number % 2 ? -(number + 1) / 2 : number / 2;
      else numbers[i] = number;
    }
    return numbers;
  }

  /** @param {string} name */
  texts(name) {
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    return decoder.decode(this.byName.get(name)?.bytes).split("\0").slice(0, -1);
  }
}

/** @param {string} base64 */
export async function unpackColumns(base64) {
  const letters = atob(base64);
  const packed = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) packed[i] = letters.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Columns(new Uint8Array(await new Response(stream).arrayBuffer()));
}
