// The mountain car, on a hill whose height is proportional to sin 3x.

function drawMountainCar(pen, moment) {
  const [LEFT_WALL, RIGHT_WALL, FLAG, HEIGHT] = [-1.2, 0.6, 0.45, 0.33];
  const view = pen.fit([LEFT_WALL, -0.42], [RIGHT_WALL, 0.66]);
  const ground = x => [x, HEIGHT * Math.sin(3 * x)];

  const hill = sample(LEFT_WALL, RIGHT_WALL, 90, x => view(ground(x)));
  const base = [view([RIGHT_WALL, -0.42]), view([LEFT_WALL, -0.42])];
  pen.path([...hill, ...base], {fill: colors.line, alpha: 0.7});
  pen.path(hill, {stroke: colors.muted, width: 2});
  const byFlag = (right, up) => view(plus(ground(FLAG), [right, up]));
  pen.path([byFlag(0, 0.22), byFlag(0.11, 0.18), byFlag(0, 0.14)], {fill: colors.good});
  pen.path([byFlag(0, 0), byFlag(0, 0.22)], {stroke: colors.text, width: 2});

  const [position] = moment.value('position');
  const [force] = moment.held('action');
  const slope = Math.atan(3 * HEIGHT * Math.cos(3 * position));
  const onCar = ([ahead, up]) =>
      view(polar(polar(ground(position), ahead, slope), up, slope + Math.PI / 2));
  const outline = [
    [-0.08, 0.025], [0.08, 0.025], [0.08, 0.055], [0.04, 0.065], [0.02, 0.095], [-0.05, 0.095],
    [-0.08, 0.06], [-0.08, 0.025]
  ];
  pen.path(outline.map(onCar), {fill: colors.accent, stroke: colors.accent, width: 3});
  for (const axle of [-0.045, 0.045]) {
    const style = {fill: colors.stage, stroke: colors.text, width: 3};
    pen.circle(onCar([axle, 0.022]), 0.017 * view.scale, style);
  }
  pen.arrow(onCar([0, 0.14]), onCar([0.14 * force, 0.14]), colors.warm);
  return [['Position', position.toFixed(2)], ['Force', force.toFixed(2)]];
}

SCENES['mountain-car'] = {
  draw: drawMountainCar
};
