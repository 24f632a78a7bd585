// The pendulum: a rod that is upright at theta = 0, and the torque on it.

function drawPendulum(pen, moment) {
  const MAX_TORQUE = 2;
  const view = pen.fit([-1.12, -1.12], [1.12, 1.12], 16);
  const at = (angle, radius = 1) => view([-radius * Math.sin(angle), radius * Math.cos(angle)]);
  const pivot = view([0, 0]);
  const [theta] = moment.value('theta');
  const [torque] = moment.held('action');

  pen.circle(pivot, view.scale, {stroke: colors.line, width: 1.5});
  for (let hour = 1; hour < 12; ++hour) {
    const angle = hour * Math.PI / 6;
    pen.path([at(angle, 0.97), at(angle, 1.03)], {stroke: colors.rule});
  }
  pen.path([pivot, at(0, 1.12)], {stroke: colors.good, width: 1.5, dash: [4, 6]});

  const recent = sample(0.5, 0, 30, seconds => at(moment.before(seconds).value('theta')[0]));
  pen.trail(recent, colors.accent, 0.04 * view.scale);
  pen.path([pivot, at(theta)], {stroke: colors.accent, width: 0.09 * view.scale});
  pen.circle(pivot, 0.075 * view.scale, {fill: colors.stage, stroke: colors.text, width: 3});

  if (Math.abs(torque) > 0.02) {
    const end = theta + Math.PI + 1.3 * torque / MAX_TORQUE;
    const arc = sample(2 * (theta + Math.PI) - end, end, 24, angle => at(angle, 0.22));
    pen.path(arc, {stroke: colors.warm, width: 3});
    pen.arrowhead(arc.at(-2), arc.at(-1), colors.warm, Math.min(10, 4 + 20 * Math.abs(torque)));
  }
  const degrees = Math.atan2(Math.sin(theta), Math.cos(theta)) * 180 / Math.PI;
  return [['Angle', `${Math.round(degrees)}°`], ['Torque', `${torque.toFixed(2)} N m`]];
}

SCENES['pendulum'] = {
  draw: drawPendulum
};
