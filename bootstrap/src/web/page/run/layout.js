// Lays out a small graph in rows, so that its edges run downwards and pass between the boxes.
// Across, places are in percent of the width; down, in pixels.

export const ROW_HEIGHT = 48;
const ROW_GAP = 30;
const MOST_IN_ROW = 6;
const LEAST_COLUMNS = 2;
/** The room that a passing edge takes in a row, where a box takes 1. */
const PASSAGE = 0.12;

/**
 * A box, or the point at which the edges from one box pass through a row.
 * @typedef {{ above: Slot[], width: number, x: number, y: number }} Slot
 */

/** @param {number[][]} origins For each box, those that it comes from. */
export function layOut(origins) {
  const ranks = ranksOf(origins);
  /** @type {Slot[][]} */
  const rows = Array.from({ length: Math.max(...ranks) + 1 }, () => []);
  /** @type {(rank: number, width: number) => Slot} */
  const addSlot = (rank, width) => {
    const slot = { above: [], width, x: 0, y: rank * (ROW_HEIGHT + ROW_GAP) };
    rows[rank].push(slot);
    return slot;
  };
  const places = ranks.map((rank) => addSlot(rank, 1));
  // The edges that leave a box share one trunk.
  const trunks = places.map((place) => [place]);
  /** @type {(from: number, to: number) => Slot[]} */
  const route = (from, to) => {
    const [trunk, length] = [trunks[from], ranks[to] - ranks[from]];
    while (trunk.length < length)
      trunk.push(Object.assign(addSlot(ranks[from] + trunk.length, PASSAGE), { above: trunk.slice(-1) }));
    places[to].above.push(trunk[length - 1]);
    return [...trunk.slice(0, length), places[to]];
  };
  const routes = origins.flatMap((own, to) =>
    own.filter((from) => ranks[from] < ranks[to]).map((from) => ({ from, to, slots: route(from, to) })),
  );
  const columns = Math.max(LEAST_COLUMNS, ...rows.map(widthOf));
  for (const row of rows) spread(row, columns);
  const edges = routes.map(({ from, to, slots }) => ({ from, to, path: pathThrough(slots) }));
  return { places, edges, columns, height: rows.length * (ROW_HEIGHT + ROW_GAP) - ROW_GAP };
}

/**
 * A box lies below those that it comes from, but for the edge that closes a cycle.
 * @param {number[][]} origins
 */
function ranksOf(origins) {
  /** @type {number[]} */
  const ranks = [];
  /** @type {number[]} */
  const filled = [];
  /** @type {(box: number) => number} */
  const rank = (box) => {
    if (box in ranks) return ranks[box];
    ranks[box] = -1;
    let row = Math.max(-1, ...origins[box].map(rank)) + 1;
    while (filled[row] === MOST_IN_ROW) row++;
    filled[row] = (filled[row] ?? 0) + 1;
    ranks[box] = row;
    return row;
  };
  // The last box is the end of the picture, so a cycle is cut where it leads away from that.
  for (let box = origins.length - 1; box >= 0; box--) rank(box);
  return ranks;
}

/** @param {Slot[]} row */
function widthOf(row) {
  return row.reduce((sum, slot) => sum + slot.width, 0);
}

/**
 * Each slot goes near the middle of those above it, so that few edges cross.
 * @param {Slot[]} row
 * @param {number} columns
 */
function spread(row, columns) {
  /** @param {Slot} slot */
  const wish = ({ above }) => (above.length > 0 ? above.reduce((sum, { x }) => sum + x, 0) / above.length : 100);
  let left = (columns - widthOf(row)) / 2;
  for (const slot of row.toSorted((a, b) => wish(a) - wish(b))) {
    slot.x = (100 * (left + slot.width / 2)) / columns;
    left += slot.width;
  }
}

/** @param {Slot[]} slots */
function pathThrough(slots) {
  const bends = slots.slice(1).map(({ x, y }, index) => {
    const middle = y - ROW_GAP / 2;
    return `V${y - ROW_GAP} C${slots[index].x},${middle} ${x},${middle} ${x},${y}`;
  });
  return `M${slots[0].x},${slots[0].y + ROW_HEIGHT} ${bends.join(" ")}`;
}
