/** Whether two costs really differ, by the model of src/profile/noise.c. */
import { formatCost } from "./format.js";

/**
 * After less before, or 0 if that is within noise.
 * @param {import("./data.js").Measure} measure
 * @param {number} before
 * @param {number} after
 */
export function realChange(measure, before, after) {
  if (!measure.noise) return 0;
  const { periods, deviations, drift } = measure.noise;
  const variance = (before + after) / 2 * (Math.max(periods[0] - 1, 0) + Math.max(periods[1] - 1, 0));
  const bound = deviations * Math.sqrt(variance) + drift * Math.min(before, after);
  return Math.abs(after - before) > bound ? after - before : 0;
}

/**
 * @param {import("./data.js").Measure} measure
 * @param {number} before
 * @param {number} after
 */
export function describeVerdict(measure, before, after) {
  if (!realChange(measure, before, after)) return "unchanged";
  if (!before || !after) return after ? "new" : "gone";
  const ratio = Math.max(before, after) / Math.min(before, after);
  const [more, less] = measure.isTime ? ["slower", "faster"] : ["more", "fewer"];
  return `${ratio.toFixed(ratio < 2 ? 2 : 1)}x ${after > before ? more : less}`;
}

/**
 * @param {import("./data.js").Measure} measure
 * @param {number} amount
 */
export function formatChange(measure, amount) {
  return `${amount > 0 ? "+" : ""}${amount < 0 ? "−" : ""}${formatCost(measure, Math.abs(amount))}`;
}
