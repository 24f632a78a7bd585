// Reads the report's data, and shows one task at a time.

function readReport() {
  const report = JSON.parse(document.getElementById('data').textContent);
  for (const task of report.tasks) {
    task.groups.forEach((group, rank) => {
      group.rank = rank;
      // Maps, because a metric may be called anything, such as "constructor".
      group.curves = new Map(Object.entries(group.curves));
      group.finals = new Map(Object.entries(group.finals));
    });
  }
  return report;
}

function warningsCard(warnings) {
  return warnings.length > 0 &&
      card('warnings', 'Left out', null, warnings.map(text => note(text)));
}

function showTask(report) {
  const address = task => `#${encodeURIComponent(task.name)}`;
  const task = report.tasks.find(each => address(each) === location.hash) ?? report.tasks[0];
  // In a notebook's frame, the link itself would lead to the notebook.
  const follow = event => {
    event.preventDefault();
    location.hash = event.target.getAttribute('href');
  };
  const link = each =>
      html('a', {href: address(each), onclick: follow, 'aria-current': each === task}, each.name);
  setChildren(document.getElementById('tasks'), report.tasks.length > 1 && report.tasks.map(link));
  document.title = `${task.name} · Alula report`;
  hideReadout();

  const selection = new GroupSelection(task.groups);
  setChildren(document.querySelector('main'), [
    headline(task),
    html('div', {class: 'pair'}, learningCard(task, selection), replayCard(task)),
    warningsCard(report.warnings),
    resultsCard(task, selection),
    robustnessCard(task),
    settingsCard(task, selection),
    diagnosticsCard(task, selection),
  ]);
}

const report = readReport();
startTheme(document.getElementById('theme'));
document.querySelector('footer').textContent = `Written by Alula ${report.version}`;
addEventListener('hashchange', () => showTask(report));
showTask(report);
