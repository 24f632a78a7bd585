// The quadrotor's robustness table, as one small table per quantity.
'use strict';

const QUANTITIES = {
  mass: {title: 'Mass', unit: 'Scale', format: value => `${formatNumber(value, 3)}×`},
  thrust: {title: 'Thrust', unit: 'Scale', format: value => `${formatNumber(value, 3)}×`},
  lag: {title: 'Motor lag', unit: 'Scale', format: value => `${formatNumber(value, 3)}×`},
  delay: {title: 'Delay', unit: 'Steps', format: formatNumber},
  wind: {title: 'Wind', unit: 'Force', format: formatShare},
};

function robustnessTables({rows, episodes, run}) {
  const [least, most] = extent(rows.map(row => row.rms_error_m));
  const fixed = value => value?.toFixed(3) ?? MISSING;
  const shaded = (text, tint, heat) =>
      html('span', {class: 'heat', style: {'--tint': `var(--${tint})`, '--heat': heat || 0}}, text);
  const cells = row =>
      [QUANTITIES[row.quantity].format(row.value),
       shaded(formatShare(row.crash_share), 'bad', Math.sqrt(row.crash_share)),
       shaded(
           fixed(row.rms_error_m), 'warm', ((row.rms_error_m ?? least) - least) / (most - least)),
       fixed(row.action_change),
  ];
  const figure = ([quantity, {title, unit}]) => {
    const own = rows.filter(row => row.quantity === quantity);
    const body = own.map(row => tableRow(cells(row), {class: row.is_trained ? 'trained' : ''}));
    const caption = html('figcaption', {}, html('h4', {}, title), html('code', {}, own[0].key));
    return html(
        'figure', {}, caption, table([unit, 'Crashes', 'Error [m]', 'Action change'], body));
  };
  return [
    html('div', {class: 'multiples'}, Object.entries(QUANTITIES).map(figure)),
    note(
        'The policy in ', html('code', {}, `${run}/`),
        `, with one quantity pinned and ${episodes} episodes per row. `,
        'A bar marks the trained range. The error is the RMS distance to the reference in the ',
        'episodes that survive, and the wind’s force a share of the weight.'),
  ];
}

function robustnessCard(task) {
  if (!task.is_quadrotor) return null;
  const groups = task.groups.filter(group => group.robustness);
  const body = html('div', {style: {display: 'contents'}});
  const show = index => setChildren(body, robustnessTables(groups[index].robustness));
  if (groups.length) {
    show(0);
  } else {
    body.append(note('Not measured here. alula eval RUN --robustness does it for any policy.'));
  }
  return card(
      'robustness', 'Robustness', chooser('Settings', groups.map(g => g.label), show), body);
}
