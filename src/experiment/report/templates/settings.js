// The settings: those that differ, side by side, and those that all runs share.

function settingOf(task, group, key) {
  return new Map(task.shared).get(key) ?? group.settings[task.differing.indexOf(key)];
}

function differingTable(task, groups) {
  const row = (key, index) => {
    const values = groups.map(group => group.settings[index] ?? MISSING);
    return tableRow([key, ...values].map(text => html('code', {}, text)));
  };
  // A label made of settings would only repeat its column.
  const heading = g => seriesKey(g, g.label.includes(' = ') ? `Rank ${g.rank + 1}` : g.label);
  return table(['Key', ...groups.map(heading)], task.differing.map(row), {class: 'words'});
}

function sharedList(task) {
  const entry = ([key, value]) => html(
      'div', {}, html('dt', {}, html('code', {}, key)), html('dd', {}, html('code', {}, value)));
  const title = task.differing.length ? 'Shared by all' : 'All settings';
  return html(
      'details', {}, html('summary', {}, `${title} (${task.shared.length})`),
      html('dl', {class: 'shared'}, task.shared.map(entry)));
}

function settingsCard(task, selection) {
  if (!task.differing.length) return card('settings', 'Settings', null, sharedList(task));
  const differing = html('div', {class: 'differing'});
  selection.watch(() => setChildren(differing, differingTable(task, selection.shown())));
  return card('settings', 'Settings that differ', null, differing, sharedList(task));
}
