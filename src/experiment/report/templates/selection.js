// Which groups of runs are shown.

const GROUPS_AT_FIRST = 5;  // more bands than that hide each other

/** At first, the best groups. */
class GroupSelection {
  constructor(groups) {
    this.groups = groups;
    this.chosen = new Set(groups.slice(0, GROUPS_AT_FIRST));
    this.watchers = [];
  }

  shown() { return this.groups.filter(group => this.chosen.has(group)); }

  toggle(group) {
    if (!this.chosen.delete(group)) this.chosen.add(group);
    for (const watcher of this.watchers) watcher();
  }

  /** Calls `watcher` now and after each change. */
  watch(watcher) {
    this.watchers.push(watcher);
    watcher();
  }
}

function legend(selection) {
  const entry = group => {
    const onclick = () => selection.toggle(group);
    const button = html('button', {type: 'button', onclick}, seriesKey(group));
    selection.watch(() => {
      button.setAttribute('aria-pressed', selection.chosen.has(group));
      button.hidden = group.rank >= GROUPS_AT_FIRST && !selection.chosen.has(group);
    });
    return button;
  };
  return html('div', {class: 'legend'}, selection.groups.map(entry));
}
