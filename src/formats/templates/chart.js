// A line chart with bands, in SVG, redrawn to fit its box.
//
// A series is {group, x, middle}, and for several seeds also {low, high, seeds}: arrays of one
// length.

const SERIES_COLORS = 8;
const SERIES_DASHES = ['none', '7 4', '2 3'];

function seriesStyle(group) {
  const dashes = SERIES_DASHES[Math.floor(group.rank / SERIES_COLORS) % SERIES_DASHES.length];
  return {'--series': `var(--series-${group.rank % SERIES_COLORS})`, 'stroke-dasharray': dashes};
}

function seriesKey(group, label = group.label) {
  const stroke = svg('line', {x1: 0, x2: 18, y1: 4, y2: 4});
  const swatch = svg('svg', {class: 'swatch', style: seriesStyle(group)}, stroke);
  return html('span', {class: 'key'}, swatch, label);
}

function valueAxis(series, metric, tickCount) {
  const [low, high] = extent(series.flatMap(s => s.middle.concat(s.low ?? [], s.high ?? [])));
  const isWide = /loss|norm|error|^kl$|^alpha$/.test(metric.key) && low > 0 && high > 300 * low;
  if (isWide) return logAxis(low, high, tickCount, true);
  if (metric.isShare && low === high && high <= 1) return linearAxis(0, 1, tickCount, true);
  return linearAxis(low, high, tickCount, true);
}

/** Where things go in a chart of this size: the axes, and `x` and `y`, which give pixels. */
function layOutChart(series, {metric, xTitle, isLog, from = 0}, width, height) {
  const top = 8;
  const bottom = height - (xTitle ? 42 : 20);
  const yAxis = valueAxis(series, metric, Math.max(3, (bottom - top) / 60));
  const yLabels = tickLabels(yAxis.ticks, metric.isShare);
  const left = Math.max(36, 10 + 7 * Math.max(...yLabels.map(label => label.length)));
  const right = width - 10;
  const [first, last] = extent(series.flatMap(s => s.x));
  const xTicks = (right - left) / 80 + 1;
  const xAxis = isLog ? logAxis(first, last, xTicks, false) : linearAxis(from, last, xTicks, false);
  const x = value => left + xAxis.share(value) * (right - left);
  const y = value => bottom - yAxis.share(value) * (bottom - top);
  return {top, bottom, left, right, xAxis, yAxis, yLabels, x, y};
}

function drawAxes(plot, xTitle) {
  const {left, right, bottom} = plot;
  const text = (x, y, anchor, label) => svg('text', {x, y, 'text-anchor': anchor}, label);
  const rule = (name, y) => svg('line', {class: name, x1: left, x2: right, y1: y, y2: y});
  const xLabels = tickLabels(plot.xAxis.ticks);
  return [
    plot.yAxis.ticks.map(tick => rule('grid', Math.round(plot.y(tick)) + 0.5)),
    plot.yAxis.ticks.map((tick, i) => text(left - 8, plot.y(tick) + 4, 'end', plot.yLabels[i])),
    plot.xAxis.ticks.map((tick, i) => text(plot.x(tick), bottom + 17, 'middle', xLabels[i])),
    rule('axis', Math.round(bottom) + 0.5),
    xTitle && text((left + right) / 2, bottom + 38, 'middle', xTitle),
    plot.yAxis.isLog && text(right, plot.top - 3, 'end', 'log scale'),
  ];
}

function drawSeries(plot, series) {
  const points = (s, ys) => ys.map((y, i) => [plot.x(s.x[i]), plot.y(y)].map(v => v.toFixed(1)));
  const opacity = series.length > 3 ? 0.1 : 0.18;
  const band = s => {
    const outline = [...points(s, s.high), ...points(s, s.low).reverse()];
    const style = {...seriesStyle(s.group), opacity};
    return svg('polygon', {class: 'band', style, points: outline.join(' ')});
  };
  const line = s => svg('polyline', {
    class: 'curve',
    style: seriesStyle(s.group),
    points: points(s, s.middle).join(' '),
  });
  const bestOnTop = [...series].reverse();
  return [
    bestOnTop.filter(s => s.low).map(band),
    bestOnTop.map(line),
    bestOnTop.filter(s => s.x.length === 1).map(s => drawPoint(plot, s, 0)),
  ];
}

function drawPoint(plot, series, index) {
  const [cx, cy] = [plot.x(series.x[index]), plot.y(series.middle[index])];
  return svg('circle', {cx, cy, r: 4, style: seriesStyle(series.group)});
}

/** The box that follows the pointer. */
function showReadout(pointer, title, rows) {
  const GAP = 14;
  const box = document.getElementById('readout');
  setChildren(box, html('b', {}, title), html('table', {}, rows.map(cells => tableRow(cells))));
  box.hidden = false;
  const place = (at, size, room) =>
      Math.max(4, at + GAP + size > room ? at - GAP - size : at + GAP);
  box.style.left = `${place(pointer.clientX, box.offsetWidth, innerWidth - GAP)}px`;
  box.style.top = `${place(pointer.clientY, box.offsetHeight, innerHeight)}px`;
}

function hideReadout() { document.getElementById('readout').hidden = true; }

/** Marks the logged point nearest to the pointer, in each series that reaches that far. */
function readChart(plot, series, {metric, formatX}, marks, pointer) {
  const at = pointer.clientX - marks.ownerSVGElement.getBoundingClientRect().left;
  const nearest = (xs, pixel) => {
    const distances = xs.map(x => Math.abs(plot.x(x) - pixel));
    return distances.indexOf(extent(distances)[0]);
  };
  const all = series.flatMap(s => s.x);
  const x = all[nearest(all, at)];
  const pixel = plot.x(x);
  const hits = series.filter(s => plot.x(s.x[0]) - 4 <= pixel && pixel <= plot.x(s.x.at(-1)) + 4)
                   .map(s => [s, nearest(s.x, pixel)])
                   .sort(([a, i], [b, j]) => b.middle[j] - a.middle[i]);
  const cursor =
      svg('line', {class: 'cursor', x1: pixel, x2: pixel, y1: plot.top, y2: plot.bottom});
  setChildren(marks, cursor, hits.map(([s, i]) => drawPoint(plot, s, i)));

  const spread = (s, i) =>
      `${metric.format(s.low[i])} to ${metric.format(s.high[i])}, ${countOf(s.seeds[i], 'seed')}`;
  const row = ([s, i]) => {
    const remarks = [s.low && spread(s, i), s.x[i] !== x && `at ${formatX(s.x[i])}`];
    const value = html('b', {}, metric.format(s.middle[i]));
    return [seriesKey(s.group), value, note(remarks.filter(Boolean).join(', '))];
  };
  showReadout(pointer, `${metric.title} at ${formatX(x)}`, hits.map(row));
}

/** An element with `show(series, {metric, formatX, xTitle, isLog, from})`. */
function lineChart(className = '') {
  const element = html('div', {class: `chart ${className}`});
  let draw = () => {};
  element.show = (series, options) => {
    draw = () => {
      if (!series.length) {
        setChildren(element, html('p', {class: 'empty'}, 'Nothing to show'));
        return;
      }
      if (!element.clientWidth) return;
      const plot = layOutChart(series, options, element.clientWidth, element.clientHeight);
      const marks = svg('g');
      const read = pointer => readChart(plot, series, options, marks, pointer);
      const onpointerleave = () => {
        marks.replaceChildren();
        hideReadout();
      };
      const listeners = {onpointermove: read, onpointerdown: read, onpointerleave};
      const attributes = {role: 'img', 'aria-label': options.metric.title, ...listeners};
      const parts = [drawAxes(plot, options.xTitle), drawSeries(plot, series), marks];
      setChildren(element, svg('svg', attributes, parts));
    };
    draw();
  };
  new ResizeObserver(() => draw()).observe(element);
  return element;
}
