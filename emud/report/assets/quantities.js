// Numbers as people read them.

const FIGURES = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} number */
export function count(number) {
  return WHOLE.format(Math.round(number) || 0);
}

/**
 * Three significant figures, or as many as the whole part has.
 *
 * @param {number} number
 */
export function figure(number) {
  return Math.abs(number) < 100 ? FIGURES.format(number) : count(number);
}

/** @param {number} bytes */
export function size(bytes) {
  const power = [3, 2, 1].find((power) => bytes >= 1024 ** power) ?? 0;
  return `${figure(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {number} bits a second */
export function bitRate(bits) {
  const power = [3, 2, 1].find((power) => bits >= 1000 ** power) ?? 0;
  return `${figure(bits / 1000 ** power)} ${["", "k", "M", "G"][power]}bit/s`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds === 0) return "0 s";
  if (Math.abs(seconds) < 1e-3) return `${figure(seconds * 1e6)} µs`;
  return seconds < 1 ? `${figure(seconds * 1000)} ms` : `${figure(seconds)} s`;
}

/** @param {number} metres */
export function distance(metres) {
  return `${figure(Math.round(metres * 10) / 10)} m`;
}

/** @param {number} share from 0 to 1 */
export function percentage(share) {
  // A share that is short of everything must not read as everything.
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return `${figure(Math.round(share * 10_000) / 100)}%`;
}

/**
 * @param {number | null | undefined} reading
 * @param {(number: number) => string} format
 */
export function orDash(reading, format) {
  return typeof reading === "number" ? format(reading) : "–";
}
