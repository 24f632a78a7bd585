// Axes with round ticks. An axis has `ticks`, and `share`, which takes its range to [0, 1].

/** The smallest and largest of the finite values; [Infinity, -Infinity] if there are none. */
function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [
    finite.reduce((a, b) => Math.min(a, b), Infinity),
    finite.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
}

/** 1, 2 or 5 times a power of ten, near to `rough`. */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  const leading = rough / power;
  return power * (leading < 1.4 ? 1 : leading < 3 ? 2 : leading < 7 ? 5 : 10);
}

/** With `widen`, the range grows to end on ticks. */
function linearAxis(low, high, tickCount, widen) {
  if (high - low <= 1e-9 * Math.abs(high)) {
    const room = Math.abs(high) / 10;
    [low, high] = room ? [low - room, high + room] : [0, 1];
  }
  const step = roundStep(high / tickCount - low / tickCount);
  if (widen) {
    low = Math.floor(low / step + 1e-9) * step;
    high = Math.ceil(high / step - 1e-9) * step;
  }
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  const ticks = Array.from({length}, (_, index) => (first + index) * step);
  return {ticks, share: value => (value - low) / (high - low)};
}

/** It starts at a power of ten, and with `widen` also ends at one. */
function logAxis(low, high, tickCount, widen) {
  const bottom = Math.floor(Math.log10(low));
  const decades = Math.max(1, (widen ? Math.ceil(Math.log10(high)) : Math.log10(high)) - bottom);
  const step = Math.ceil(decades / (tickCount + 1));
  const length = Math.floor(decades / step) + 1;
  const ticks = Array.from({length}, (_, index) => 10 ** (bottom + index * step));
  return {ticks, share: value => (Math.log10(value) - bottom) / decades, isLog: true};
}

/** Labels in one style for all of an axis's ticks. */
function tickLabels(ticks, isShare) {
  const largest = Math.max(...ticks.map(Math.abs));
  if (isShare) return ticks.map(tick => formatShare(tick, 6));
  if (largest >= 1e4) return ticks.map(tick => formatCompact(tick, 6));
  const isTiny = ticks.some(tick => tick !== 0 && Math.abs(tick) < 1e-3);
  return ticks.map(tick => isTiny && tick ? formatExponent(tick, 6) : formatNumber(tick, 6));
}
