// Shows an identification: its figures, what is open, and the fit against each log.

const FITTED = {
  rank: 1,
  label: 'Fit'
};
const LOGGED = {
  rank: 0,
  label: 'Log'
};

function fitHeadline({result}) {
  const measured = result.figures.filter(figure => figure.source === 'log').length;
  const figure = (name, text) => html('div', {}, html('dt', {}, name), html('dd', {}, text));
  return html(
      'div', {class: 'headline'}, html('h1', {}, result.file), html('dl', {class: 'figures'}, [
        figure('In the air', formatSeconds(result.airborne_seconds)),
        figure('Figures measured', `${measured} of ${result.figures.length}`),
      ]));
}

function figuresCard({result, rows, options}) {
  const row = (cells, index) => {
    const style = result.figures[index].source === 'log' ? {} : {color: 'var(--warm)'};
    return tableRow(cells, {style});
  };
  return card('fitted', 'Figures', note('± is one standard deviation'), [
    table(['Figure', 'Unit', 'Source', 'Value'], rows.map(row), {class: 'words'}),
    options && note('To train with the measured delay and noise:', html('code', {}, options)),
  ]);
}

/** The first and the end index of each stretch, so that no line crosses what was left out. */
function stretchesOf(times) {
  const GAP_SECONDS = 0.25;
  const firsts = [...times.keys()].filter(i => i === 0 || times[i] - times[i - 1] > GAP_SECONDS);
  return firsts.map((first, i) => [first, firsts[i + 1] ?? times.length]);
}

function fitFigure(plot) {
  const misfits = plot.measured.map((value, i) => (value - plot.modelled[i]) ** 2);
  const misfit = Math.sqrt(misfits.reduce((a, b) => a + b, 0) / misfits.length);
  const chart = lineChart();
  chart.style.height = '220px';
  const series = stretchesOf(plot.times).flatMap(([first, end]) => {
    const x = plot.times.slice(first, end);
    return [
      {group: FITTED, x, middle: plot.modelled.slice(first, end)},
      {group: LOGGED, x, middle: plot.measured.slice(first, end)},
    ];
  });
  chart.show(series, {
    metric: {key: '', title: plot.quantity, format: value => formatNumber(value)},
    formatX: seconds => `${formatNumber(seconds, 6)} s`,
    xTitle: 'Seconds',
    from: plot.times[0],
  });
  const caption = html('figcaption', {}, [
    html('h4', {}, `${plot.quantity}, in ${plot.unit}`),
    note(
        `Fit and log differ by ${formatNumber(misfit, 2)} ${plot.unit} (root mean square), ` +
        'once their means are matched every 2 s'),
  ]);
  return html('figure', {style: {margin: 0}}, caption, chart);
}

function logCards({plots}) {
  const drawn = plots.filter(plot => plot.times.length > 1);
  return [...new Set(drawn.map(plot => plot.log))].map(log => {
    const legend = html('div', {class: 'legend'}, seriesKey(LOGGED), seriesKey(FITTED));
    const figures = drawn.filter(plot => plot.log === log).map(fitFigure);
    return card('log', log, legend, html('div', {class: 'pair'}, figures));
  });
}

const data = JSON.parse(document.getElementById('data').textContent);
const {warnings} = data.result;
startTheme(document.getElementById('theme'));
document.querySelector('footer').textContent = `Written by Alula ${data.version}`;
setChildren(document.querySelector('main'), [
  fitHeadline(data),
  warnings.length > 0 &&
      card('warnings', 'To check', null, warnings.map(text => html('p', {}, text))),
  figuresCard(data),
  logCards(data),
]);
