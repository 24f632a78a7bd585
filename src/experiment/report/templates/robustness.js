// A task's robustness table, as one small table per quantity.

function robustnessTables({rows, episodes, run}, {quantities, columns, remark}) {
  const [main, ...others] = Object.keys(columns);
  const [least, most] = extent(rows.map(row => row[main]));
  const fixed = value => value?.toFixed(3) ?? MISSING;
  const shaded = (text, tint, heat) =>
      html('span', {class: 'heat', style: {'--tint': `var(--${tint})`, '--heat': heat || 0}}, text);
  const cells = row =>
      [quantities[row.quantity].format(row.value),
       shaded(formatShare(row.terminated_share), 'bad', Math.sqrt(row.terminated_share)),
       shaded(fixed(row[main]), 'warm', ((row[main] ?? least) - least) / (most - least)),
       ...others.map(name => fixed(row[name])),
  ];
  const figure = ([quantity, {title, unit}]) => {
    const own = rows.filter(row => row.quantity === quantity);
    const body =
        own.map(row => tableRow(cells(row), {class: row.in_trained_range ? 'trained' : ''}));
    const caption = html('figcaption', {}, html('h4', {}, title), html('code', {}, own[0].key));
    return html('figure', {}, caption, table([unit, 'Crashes', ...Object.values(columns)], body));
  };
  return [
    html('div', {class: 'multiples'}, Object.entries(quantities).map(figure)),
    note(
        'The policy in ', html('code', {}, `${run}/`),
        `, with one quantity pinned and ${episodes} episodes per row. `,
        'A bar marks the trained range. ', remark),
  ];
}

function robustnessCard(task) {
  const stresses = SCENES[task.scene]?.stresses;
  if (!stresses) return null;
  const groups = task.groups.filter(group => group.robustness);
  const view = group => robustnessTables(group.robustness, stresses);
  if (groups.length) return groupCard('robustness', 'Robustness', groups, view);
  const advice = 'Not measured here. alula eval RUN --robustness does it for any policy.';
  return card('robustness', 'Robustness', null, note(advice));
}
