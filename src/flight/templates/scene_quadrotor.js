// The quadrotor in 3D: its reference path, its trail, and the airframe with each of its rotors.

/** The simulation has no floor. This one, and the shadows on it, only give depth. */
function drawFloor(pen, view, height, reach) {
  const step = roundStep(reach / 5);
  const cells = Math.ceil(reach / step);
  for (let line = -cells; line <= cells; ++line) {
    const [at, edge] = [line * step, cells * step];
    const style = {stroke: colors.rule, alpha: line === 0 ? 0.6 : 0.3};
    pen.path([view([at, -edge, height]), view([at, edge, height])], style);
    pen.path([view([-edge, at, height]), view([edge, at, height])], style);
  }
  return step;
}

/** `rotors` are {centre, spin, turned}, and `place` takes a point of the body to the canvas. */
function drawAirframe(pen, place, rotors, arm, enlargement) {
  const gaps = rotors.flatMap(a => rotors.map(b => Math.hypot(...minus(a.centre, b.centre))));
  const radius = Math.min(0.6 * arm, 0.45 * extent(gaps.filter(gap => gap > 0.2 * arm))[0]);
  const centre = place([0, 0, 0]);
  const thickness = 0.11 * arm * enlargement * centre[2];
  const around = (point, size, angle) =>
      place(plus(point, [size * Math.cos(angle), size * Math.sin(angle), 0]));

  const drawRotor = ({centre: foot, spin, turned}) => {
    const hub = plus(foot, [0, 0, 0.16 * arm]);
    const color = foot[0] > 0 ? colors.warm : colors.accent;
    const disc = sample(0, 2 * Math.PI, 28, angle => around(hub, radius, angle));
    pen.path([centre, place(foot), place(hub)], {stroke: colors.text, width: thickness});
    pen.path(disc, {fill: color, alpha: 0.25});
    pen.path(disc, {stroke: color, width: 1.5});
    const blade = [0.85, -0.85].map(share => around(hub, share * radius, -spin * turned));
    pen.path(blade, {stroke: color, width: 0.6 * thickness});
  };
  const drawBody = () => {
    const deck = sample(0, 2 * Math.PI, 6, angle => around([0, 0, 0], 0.26 * arm, angle));
    pen.path(deck, {fill: colors.text, stroke: colors.text, width: thickness});
  };
  const parts = rotors.map(rotor => [place(rotor.centre)[2], () => drawRotor(rotor)]);
  const farthestFirst = [...parts, [centre[2], drawBody]].sort((a, b) => a[0] - b[0]);
  for (const [, draw] of farthestFirst) draw();
}

function drawRotorSpeeds(pen, rotors, speeds) {
  const pitch = Math.min(18, 120 / speeds.length);
  pen.text('Rotor speeds', [pen.width - 14, 22], {align: 'right', size: 11});
  speeds.forEach((speed, i) => {
    const x = pen.width - 18 - pitch * (speeds.length - 1 - i);
    const color = rotors[i].centre[0] > 0 ? colors.warm : colors.accent;
    pen.path([[x, 72], [x, 36]], {stroke: colors.line, width: pitch / 2});
    pen.path([[x, 72], [x, 72 - 36 * speed]], {stroke: color, width: pitch / 2});
  });
}

function drawQuadrotor(pen, moment, constants, camera) {
  const TRAIL_SECONDS = 3;
  const BLADE_RADIANS_PER_SECOND = 30;  // at full speed; slow enough for the eye
  const triples = flat => flat.flatMap((_, i) => i % 3 ? [] : [flat.slice(i, i + 3)]);
  const path = triples(constants.reference_path);
  const speeds = moment.value('rotor_speeds');
  const flown = moment.history('rotor_speeds').reduce(plus);
  const rotors = triples(constants.rotor_positions).map((centre, i) => {
    const turned = (flown[i] + speeds[i] * (moment.frame % 1 - 1)) / moment.frameRate;
    return {centre, spin: constants.rotor_spins[i], turned: BLADE_RADIANS_PER_SECOND * turned + i};
  });
  const arm = extent(rotors.map(rotor => Math.hypot(...rotor.centre)))[1];
  const reach = Math.max(1.3 * extent(path.map(point => Math.hypot(...point)))[1], 0.8, 4 * arm);
  const enlargement = Math.max(1, Math.round(0.13 * reach / arm));
  const floor = -0.36 * reach;
  const view = camera.projection(pen, [0, 0, 0.62 * floor], reach);
  const shadow = ([x, y]) => view([x, y, floor]);

  const position = moment.value('position');
  const reference = moment.value('reference_position');
  const quaternion = moment.value('quaternion');
  const inWorld = point => plus(position, rotate(quaternion, times(point, enlargement)));
  const trail = moment.history('position').slice(-Math.ceil(TRAIL_SECONDS * moment.frameRate));

  const grid = drawFloor(pen, view, floor, 0.9 * reach);
  pen.path(path.map(shadow), {stroke: colors.rule, width: 2, alpha: 0.45});
  for (const {centre} of rotors) {
    const outline = a => shadow(inWorld(plus(centre, [...polar([0, 0], 0.55 * arm, a), 0])));
    pen.path(sample(0, 2 * Math.PI, 16, outline), {fill: colors.rule, alpha: 0.4});
  }
  pen.path([shadow(position), view(position)], {stroke: colors.rule, dash: [2, 4]});
  pen.path(path.map(view), {stroke: colors.good, width: 1.5, dash: [5, 6]});
  pen.trail(trail.map(view), colors.accent, 4);
  pen.path([view(reference), view(position)], {stroke: colors.good});
  drawAirframe(pen, point => view(inWorld(point)), rotors, arm, enlargement);
  pen.circle(view(reference), 4, {fill: colors.good, stroke: colors.stage, width: 1.5});

  drawRotorSpeeds(pen, rotors, speeds);
  const size = enlargement > 1 ? ` · airframe at ${enlargement}× size` : '';
  pen.text(`Drag to turn · ${formatNumber(grid)} m grid${size}`, [14, pen.height - 12], {size: 11});
  return [['Error', `${(100 * Math.hypot(...minus(position, reference))).toFixed(1)} cm`]];
}

SCENES['quadrotor'] = {
  draw: drawQuadrotor,
  hasCamera: true,
  figureTitles: new Map([['rms_error_m', 'RMS error [m]'], ['action_change', 'Action change']]),
  stresses: {
    quantities: {
      mass: {title: 'Mass', unit: 'Scale', format: value => `${formatNumber(value, 3)}×`},
      thrust: {title: 'Thrust', unit: 'Scale', format: value => `${formatNumber(value, 3)}×`},
      lag: {title: 'Motor lag', unit: 'Scale', format: value => `${formatNumber(value, 3)}×`},
      delay: {title: 'Delay', unit: 'Steps', format: formatNumber},
      wind: {title: 'Wind', unit: 'Force', format: formatShare},
    },
    columns: {rms_error_m: 'Error [m]', action_change: 'Action change'},
    remark: 'The error is the RMS distance to the reference in the episodes that survive, and ' +
        'the wind’s force a share of the weight.',
  },
};
