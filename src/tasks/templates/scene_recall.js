// Recall: a point that sees its goal once, waits, and must then find it from memory.

function drawRecall(pen, moment, {wait_steps: [waitSteps], success_radius: [radius]}) {
  const view = pen.fit([-1.2, -1.2], [1.2, 1.2], 12);
  for (const line of [-1, -0.5, 0, 0.5, 1]) {
    const style = {stroke: Math.abs(line) === 1 ? colors.rule : colors.line};
    pen.path([view([line, -1]), view([line, 1])], style);
    pen.path([view([-1, line]), view([1, line])], style);
  }

  const goal = moment.value('goal');
  const glow = Math.max(0.1, 1 - moment.step / 4);
  pen.circle(view(goal), radius * view.scale, {fill: colors.good, alpha: glow});
  pen.circle(view(goal), radius * view.scale, {stroke: colors.good, width: 1.5, dash: [4, 5]});
  pen.circle(view(goal), 2.5, {fill: colors.good});

  const position = moment.value('position');
  pen.path(moment.history('position').map(view), {stroke: colors.accent, width: 2.5, alpha: 0.5});
  pen.circle(view(position), 8, {fill: colors.accent});
  const isWaiting = moment.step < waitSteps;
  if (isWaiting) {
    const left = 2 * Math.PI * (1 - moment.step / waitSteps);
    const ring = sample(0, left, 40, angle => polar(view(position), 15, -Math.PI / 2 - angle));
    pen.path(ring, {stroke: colors.warm, width: 3});
  }
  return [
    ['Distance', `${Math.hypot(...minus(position, goal)).toFixed(2)} m`],
    ['Goal', moment.step < 1 ? 'shown' : 'hidden'],
    ['Point', isWaiting ? 'waiting' : 'free'],
  ];
}

SCENES['recall'] = {
  draw: drawRecall
};
