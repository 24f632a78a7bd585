// Final results: the headline, the ranked groups, and the list of runs.

const SCORE_SOURCES = {
  'sweep score': 'The sweep’s score of each final policy',
  'eval/mean_return': 'The last evaluation of each run',
  'episode_return': 'The last training episodes of each run',
};

function scoreTitle(task) {
  return task.score_metric === 'episode_return' ? 'Final training return' : 'Final return';
}

/** A few episodes say little about rare events, so the headline tells how many there were. */
function sampleNote(task, group) {
  const episodes = Number(settingOf(task, group, 'eval_episodes'));
  if (task.score_metric !== 'eval/mean_return' || !group.score || !episodes) return null;
  return note(`From the last evaluation, of ${countOf(episodes, 'episode')}`);
}

function headline(task) {
  const best = task.groups[0];
  const figure = (name, text) =>
      text !== MISSING && html('div', {}, html('dt', {}, name), html('dd', {}, text));
  const figures = [
    figure(scoreTitle(task), formatNumber(best.score?.value)),
    taskFigures(task).slice(0, 2).map(m => figure(m.title, m.format(best.finals.get(m.key), 3))),
    figure('Steps', formatCompact(extent(best.runs.map(run => run.steps))[1])),
    figure('Training time', formatSeconds(best.finals.get('time/seconds'))),
  ];
  const runs = task.groups.flatMap(group => group.runs);
  const unfinished = runs.filter(run => !run.is_finished).length;
  const facts = [
    task.summary,
    countOf(runs.length, 'run') + (unfinished ? `, ${unfinished} unfinished` : ''),
    task.groups.length > 1 && best.score && `best of ${task.groups.length} settings: ${best.label}`,
  ];
  const title = html('div', {}, html('h1', {}, task.name), note(facts.filter(Boolean).join(' · ')));
  const results = html('div', {}, html('dl', {class: 'figures'}, figures), sampleNote(task, best));
  return html('div', {class: 'headline'}, title, results);
}

/** A dot for each seed, over the group's interval, on an axis that all groups share. */
function spreadPlot(group, axis) {
  const x = value => 4 + 212 * axis.share(value);
  const {value, low, high, values} = group.score;
  const dot = (each, i) => svg('circle', {cx: x(each), cy: 10 + 3 * ((i + 1) % 3 - 1), r: 2.5});
  return svg(
      'svg', {class: 'spread', style: {'--series': seriesStyle(group)['--series']}},
      values.length > 1 &&
          svg('rect', {x: x(low), width: x(high) - x(low), y: 2, height: 16, rx: 3}),
      values.map(dot), svg('line', {x1: x(value), x2: x(value), y1: 1, y2: 19}));
}

function groupToggle(group, selection) {
  const box = html('input', {type: 'checkbox', onchange: () => selection.toggle(group)});
  selection.watch(() => box.checked = selection.chosen.has(group));
  return html('label', {class: 'key'}, box, seriesKey(group));
}

function seedCount(group) {
  const finished = group.runs.filter(run => run.is_finished).length;
  return finished === group.runs.length ? finished : `${finished} of ${group.runs.length} finished`;
}

function runsTable(task) {
  const row = (group, run) => tableRow([
    run.name,
    seriesKey(group),
    run.seed,
    formatNumber(run.steps) + (run.is_finished ? '' : ` of ${formatNumber(run.planned_steps)}`),
    formatNumber(run.score),
    formatSeconds(run.seconds),
  ]);
  const rows = task.groups.flatMap(group => group.runs.map(run => row(group, run)));
  const headings = ['Run', 'Settings', 'Seed', 'Steps', scoreTitle(task), 'Time'];
  return html(
      'details', {class: 'runs'}, html('summary', {}, `Each run (${rows.length})`),
      table(headings, rows, {class: 'words'}));
}

function resultsCard(task, selection) {
  const scores = task.groups.flatMap(group => group.score?.values ?? []);
  const axis = scores.length > 1 && linearAxis(...extent(scores), 4, false);
  const hasSeeds = task.groups.some(group => group.score?.values.length > 1);
  const interval = ({score}) => score?.values.length > 1 ?
      `${formatNumber(score.low)} to ${formatNumber(score.high)}` :
      MISSING;
  const figureColumn = metric => [metric.title, g => metric.format(g.finals.get(metric.key), 3)];
  const columns = [
    ['Settings', group => groupToggle(group, selection)],
    ['Seeds', seedCount],
    [scoreTitle(task), group => html('b', {}, formatNumber(group.score?.value))],
    hasSeeds && ['95% interval', interval],
    axis && ['Each seed', group => group.score && spreadPlot(group, axis)],
    ...taskFigures(task).map(figureColumn),
    ['Time per run', group => formatSeconds(group.finals.get('time/seconds'))],
  ].filter(Boolean);
  const rows = task.groups.map(group => tableRow(columns.map(([, cell]) => cell(group))));
  const method =
      note(SCORE_SOURCES[task.score_metric], hasSeeds && '; interquartile means over seeds');
  const caution =
      task.differing.some(key => key.startsWith('env.')) &&
      note(
          'These settings differ in the task’s parameters, so their returns may not be comparable.');
  return card(
      'results', 'Results', method, table(columns.map(([n]) => n), rows), caution, runsTable(task));
}
