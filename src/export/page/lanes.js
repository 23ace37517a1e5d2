/** The rows of the timeline: the axis, threads, markers and curves. */
import { entryLength } from "./costs.js";
import { drawLabel, themeValue } from "./dom.js";
import { countOf, formatCount, formatDuration, formatMoment, formatReading, formatShare } from "./format.js";

/**
 * @typedef {{from: number, to: number, width: number}} Scale nanoseconds across so many pixels
 * @typedef {{lines: string[], span?: [number, number]}} Finding
 *
 * @typedef {object} Lane
 * @property {string} name
 * @property {string} detail
 * @property {number} height
 * @property {number[]} [tracks] that its label selects
 * @property {(context: CanvasRenderingContext2D, scale: Scale) => void} draw
 * @property {(ns: number, y: number, scale: Scale) => Finding | undefined} [find] under the pointer
 */

const MOST_THREAD_LANES = 48;
const LANE_HEIGHT = 22;
const MARKER_HEIGHT = 15;
const MOST_MARKER_ROWS = 4;
const PIXELS_PER_TICK = 80;
const PIXELS_PER_BAR = 2;

/**
 * @param {Scale} scale
 * @param {number} ns
 */
export function pixelOf({ from, to, width }, ns) {
  return (ns - from) / (to - from) * width;
}

/** @returns {Lane} */
function axisLane() {
  return {
    name: "",
    detail: "",
    height: 18,
    draw(context, scale) {
      const least = (scale.to - scale.from) * PIXELS_PER_TICK / scale.width;
      const decade = 10 ** Math.floor(Math.log10(least));
      const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) || 10);
      context.fillStyle = themeValue("faint");
      for (let ns = Math.ceil(scale.from / step) * step; ns < scale.to; ns += step) {
        const x = Math.round(pixelOf(scale, ns));
        context.fillRect(x, 4, 1, this.height);
        if (x < scale.width - PIXELS_PER_TICK / 1.5) context.fillText(formatMoment(ns, step), x + 4, 9);
      }
    },
  };
}

/**
 * The entries' cost in each of `count` equal parts of the scale.
 * @param {import("./data.js").Data} data
 * @param {number[]} entries
 * @param {Scale} scale
 * @param {boolean} isTime
 */
function activity(data, entries, scale, isTime) {
  const count = Math.ceil(scale.width / PIXELS_PER_BAR);
  const bars = new Float64Array(count);
  const barsPerNs = count / (scale.to - scale.from);
  const slotNs = data.time ? data.time.slotNs : 0;
  for (const entry of entries) {
    const end = ((data.entrySlot[entry] + 1) * slotNs - scale.from) * barsPerNs;
    const length = (isTime ? entryLength(data, entry) : 1) * slotNs * barsPerNs;
    for (let bar = Math.max(0, Math.floor(end - length)); bar < Math.min(end, count); bar++) {
      const overlap = Math.min(end, bar + 1) - Math.max(end - length, bar);
      bars[bar] += data.entryPeriod[entry] * overlap / length;
    }
  }
  return bars;
}

/**
 * @param {import("./store.js").Store} store
 * @param {{name: string, tracks: number[], entries: number[], cost: number}} group
 * @param {number} sum
 * @returns {Lane}
 */
function threadLane({ data, measure }, { name, tracks, entries, cost }, sum) {
  let drawnFor = "";
  let bars = new Float64Array(0);
  return {
    name,
    detail: formatShare(cost, sum),
    height: LANE_HEIGHT,
    tracks,
    draw(context, scale) {
      if (drawnFor !== JSON.stringify(scale)) bars = activity(data, entries, scale, measure.isTime);
      drawnFor = JSON.stringify(scale);
      // Time has a natural top: one thread that never stops.
      const busy = measure.isTime ? (scale.to - scale.from) / bars.length : 0;
      const top = busy && tracks.length === 1 ? busy : Math.max(busy, ...bars);
      const width = scale.width / bars.length;
      context.fillStyle = themeValue(measure.isWait ? "accent" : "activity");
      context.beginPath();
      bars.forEach((bar, i) => {
        const height = bar && Math.max(1, Math.min(1, bar / top) * (LANE_HEIGHT - 4));
        context.rect(i * width, LANE_HEIGHT - height, width, height);
      });
      context.fill();
    },
  };
}

/** @param {number[]} spans three numbers each */
function triples(spans) {
  return Array.from({ length: spans.length / 3 },
    (_, i) => ({ start: spans[3 * i], end: spans[3 * i + 1], value: spans[3 * i + 2] }));
}

/**
 * @param {import("./data.js").MarkedThread} thread
 * @param {string[]} names
 * @returns {Lane}
 */
function markerLane({ tid, spans }, names) {
  /** @type {number[]} */
  const openUntil = [];
  const markers = triples(spans).sort((a, b) => a.start - b.start || b.end - a.end).map((marker) => {
    while (openUntil.length && openUntil[openUntil.length - 1] <= marker.start) openUntil.pop();
    return { ...marker, row: Math.min(openUntil.push(marker.end), MOST_MARKER_ROWS) - 1 };
  });
  return {
    name: `markers ${tid}`,
    detail: formatCount(markers.length),
    height: markers.reduce((rows, { row }) => Math.max(rows, row + 1), 1) * MARKER_HEIGHT + 3,
    draw(context, scale) {
      const [fill, ink] = [themeValue("marker"), themeValue("box-text")];
      const drawnUpTo = new Array(MOST_MARKER_ROWS).fill(0);
      for (const { start, end, value, row } of markers) {
        const left = Math.max(0, pixelOf(scale, start));
        const right = Math.min(scale.width, pixelOf(scale, end));
        if (right < drawnUpTo[row] || left > scale.width) continue;
        const y = 2 + row * MARKER_HEIGHT;
        drawnUpTo[row] = Math.floor(right) + 1;
        context.fillStyle = start === end ? ink : fill;
        context.fillRect(left, y, Math.max(1, right - left - 1), MARKER_HEIGHT - 1);
        context.fillStyle = ink;
        drawLabel(context, names[value], left, y + MARKER_HEIGHT / 2, right - left);
      }
    },
    find(ns, y, scale) {
      const near = markers.filter(({ row }) => row === Math.floor((y - 2) / MARKER_HEIGHT));
      const slack = 2 * (scale.to - scale.from) / scale.width;
      const found = near.find(({ start, end }) => start === end && Math.abs(ns - start) < slack) ||
        near.find(({ start, end }) => ns >= start - slack / 2 && ns <= end + slack / 2);
      if (!found) return undefined;
      const { start, end, value } = found;
      return start === end ? { lines: [names[value]] }
        : { lines: [names[value], formatDuration(end - start)], span: [start, end] };
    },
  };
}

/**
 * A gap between spans is unknown, and stays blank.
 * @param {import("./data.js").Curve} curve
 * @returns {Lane}
 */
function curveLane({ name, unit, spans }) {
  const readings = triples(spans);
  const top = readings.reduce((most, { value }) => Math.max(most, value), unit === "%" ? 100 : 0);
  const bottom = readings.reduce((least, { value }) => Math.min(least, value), 0);
  const height = LANE_HEIGHT + 6;
  return {
    name,
    detail: `≤ ${formatReading(top, unit)}`,
    height,
    draw(context, scale) {
      const [area, line] = [new Path2D(), new Path2D()];
      for (const { start, end, value } of readings) {
        if (end < scale.from || start > scale.to) continue;
        const [left, right] = [pixelOf(scale, start), pixelOf(scale, end)];
        const y = height - 2 - ((value - bottom) / (top - bottom) || 0) * (height - 6);
        area.rect(left, y, right - left, height - y);
        line.rect(left, y, right - left, 1.5);
      }
      context.fillStyle = themeValue("counter");
      context.fill(line);
      context.globalAlpha = 0.25;
      context.fill(area);
    },
    find(ns) {
      const found = readings.find(({ start, end }) => ns >= start && ns < end);
      return { lines: [name, found ? formatReading(found.value, unit) : "not known"] };
    },
  };
}

/**
 * The measure's threads, busiest first.
 * @param {import("./store.js").Store} store
 */
function threadGroups({ data, choices }) {
  const groups = data.tracks.map(({ name, tid }, index) => (
    { name: `${name} ${tid}`, tid, tracks: [index], entries: /** @type {number[]} */ ([]), cost: 0 }));
  data.entryTrack.forEach((track, entry) => {
    if (data.tracks[track].measure !== choices.measure) return;
    groups[track].entries.push(entry);
    groups[track].cost += data.entryPeriod[entry];
  });
  return groups.filter(({ entries }) => entries.length).sort((a, b) => b.cost - a.cost);
}

/**
 * @param {string} name
 * @param {ReturnType<typeof threadGroups>} groups
 */
function joinGroups(name, groups) {
  return {
    name,
    tracks: groups.flatMap(({ tracks }) => tracks),
    entries: groups.flatMap(({ entries }) => entries),
    cost: groups.reduce((sum, { cost }) => sum + cost, 0),
  };
}

/**
 * @param {import("./store.js").Store} store
 * @param {import("./data.js").TimeAxis} time
 * @returns {Lane[]}
 */
export function buildLanes(store, { curves, markers, markerNames }) {
  const groups = threadGroups(store);
  const sum = groups.reduce((total, { cost }) => total + cost, 0);
  const rest = groups.splice(MOST_THREAD_LANES);
  const unplaced = new Map(markers.map((thread) => [thread.tid, thread]));
  const lanes = [axisLane(), ...curves.map(curveLane).sort((a, b) => a.name.localeCompare(b.name))];
  for (const group of groups) {
    const marked = unplaced.get(Number(group.tid));
    lanes.push(threadLane(store, group, sum), ...(marked ? [markerLane(marked, markerNames)] : []));
    unplaced.delete(Number(group.tid));
  }
  if (rest.length) lanes.push(threadLane(store, joinGroups(countOf(rest.length, "other thread"), rest), sum));
  const others = [...unplaced.values()].slice(0, MOST_THREAD_LANES);
  return [...lanes, ...others.map((marked) => markerLane(marked, markerNames))];
}
