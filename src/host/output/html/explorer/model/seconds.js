// Times as exact decimal seconds, the way that --time takes them.

/** @param {number | bigint} nanoseconds */
export function secondsText(nanoseconds) {
  const digits = String(BigInt(nanoseconds)).replace("-", "").padStart(10, "0");
  const fraction = digits.slice(-9).replace(/0+$/, "");
  return `${nanoseconds < 0 ? "-" : ""}${digits.slice(0, -9)}${fraction && "."}${fraction}`;
}

/**
 * Gives nanoseconds, or NaN.
 * @param {string} text
 */
export function parseSeconds(text) {
  const parts = /^(-?\d{1,11})(?:\.(\d{1,9}))?$/.exec(text);
  return parts ? Number(parts[1] + (parts[2] ?? "").padEnd(9, "0")) : NaN;
}
