// The learning curve and the diagnostics.

const STEPS_AXIS = {
  name: 'by steps',
  xTitle: 'Environment steps',
  formatX: steps => `step ${formatNumber(steps)}`,
  place: (group, steps) => steps,
};

const LOG_STEPS_AXIS = {
  ...STEPS_AXIS,
  name: 'by log steps',
  isLog: true
};

const TIME_AXIS = {
  name: 'by time',
  xTitle: 'Training time [s]',
  formatX: formatSeconds,
  place(group, steps) {
    const clock = group.curves.get('time/seconds');
    if (!clock) return [];
    return steps.map(step => interpolate([0, ...clock.steps], [0, ...clock.middle], step));
  },
};

/** The first is the default: logarithmic if some runs are much longer than others. */
function horizontalAxes(task) {
  const [shortest, longest] = extent(task.groups.map(group => group.runs[0].planned_steps));
  const bySteps = [STEPS_AXIS, LOG_STEPS_AXIS];
  return [...(longest > 5 * shortest ? bySteps.reverse() : bySteps), TIME_AXIS];
}

/** The polyline through (xs, ys) at x, level beyond its end. */
function interpolate(xs, ys, x) {
  const next = xs.findIndex(each => each >= x);
  if (next <= 0) return ys.at(next);
  const share = (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
  return ys[next - 1] + share * (ys[next] - ys[next - 1]);
}

function seriesOf(groups, key, axis) {
  return groups.filter(group => group.curves.has(key))
      .map(group => {
        const curve = group.curves.get(key);
        return {group, ...curve, x: axis.place(group, curve.steps)};
      })
      .filter(series => series.x.length > 0);
}

function curveNote(task) {
  const hasBands = task.groups.some(group => group.runs.length > 1);
  return [
    hasBands && 'Lines are interquartile means over seeds; bands hold the middle 80% of them. ',
    task.groups.length > GROUPS_AT_FIRST && 'Tick more settings under Results.',
  ];
}

function learningCard(task, selection) {
  const logged = metricKeys(task.groups);
  const choices = [
    {...describeMetric('eval/mean_return', task), title: 'Evaluation return'},
    {...describeMetric('episode_return', task), title: 'Training return'},
    ...taskFigures(task),
  ].filter(metric => logged.includes(metric.key));
  if (!choices.length) {
    return card('learning', 'Learning curve', null, html('p', {class: 'empty'}, 'No return yet'));
  }

  const chart = lineChart('large');
  const axes = horizontalAxes(task);
  const draw = () => {
    const [metric, axis] = [choices[metrics?.selectedIndex ?? 0], axes[places.selectedIndex]];
    chart.show(seriesOf(selection.shown(), metric.key, axis), {metric, ...axis});
  };
  const metrics = chooser('Metric', choices.map(choice => choice.title), draw);
  const places = chooser('Horizontal axis', axes.map(each => each.name), draw);
  selection.watch(draw);
  const controls = [metrics ?? note(choices[0].title), places];
  const remark = note(curveNote(task));
  remark.hidden = !remark.textContent;
  return card('learning', 'Learning curve', controls, chart, legend(selection), remark);
}

function diagnosticsCard(task, selection) {
  const metrics = metricKeys(task.groups).map(key => describeMetric(key, task));
  if (!metrics.length) return null;
  const [axis] = horizontalAxes(task);
  const figure = metric => {
    const chart = lineChart();
    const options = {metric, ...axis, xTitle: null};
    selection.watch(() => chart.show(seriesOf(selection.shown(), metric.key, axis), options));
    const caption =
        html('figcaption', {}, html('h4', {}, metric.title), html('code', {}, metric.key));
    return html('figure', {}, caption, chart);
  };
  const section = name => {
    const members = metrics.filter(m => m.section === name).sort((a, b) => a.place - b.place);
    if (!members.length) return null;
    return [html('h3', {}, name), html('div', {class: 'multiples'}, members.map(figure))];
  };
  return card(
      'diagnostics', 'Diagnostics', note(`Every logged metric, ${axis.name}`),
      task.groups.length > 1 && legend(selection), Object.keys(METRIC_TITLES).map(section));
}
