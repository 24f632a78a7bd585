// The flight tasks in 3D: the reference, the trail, and the airframe with each of its rotors.

const triples = flat => flat.flatMap((_, i) => i % 3 ? [] : [flat.slice(i, i + 3)]);
const distanceBetween = (a, b) => Math.hypot(...minus(a, b));

/**
 * The simulation has no floor. This one, and the shadows on it, only give depth. Its lines stand
 * still in the world, and fade out towards its edges.
 */
function drawFloor(pen, view, [x, y, z], reach) {
  const step = roundStep(reach / 5);
  const edge = step * Math.ceil(reach / step);
  const drawLines = (middle, ends) => {
    for (let line = Math.ceil((middle - edge) / step); line * step <= middle + edge; ++line) {
      const inside = Math.min((edge - Math.abs(line * step - middle)) / step, 1);
      const style = {stroke: colors.rule, alpha: inside * (line === 0 ? 0.6 : 0.3)};
      pen.path(ends(line * step).map(view), style);
    }
  };
  drawLines(x, at => [[at, y - edge, z], [at, y + edge, z]]);
  drawLines(y, at => [[x - edge, at, z], [x + edge, at, z]]);
  return step;
}

/** Its longest arm, its rotors' radius, and the rotors as {centre, spin, turned, color, speed}. */
function airframeAt(moment, constants) {
  const BLADE_RADIANS_PER_SECOND = 30;  // at full speed; slow enough for the eye
  const centres = triples(constants.rotor_positions);
  const arm = extent(centres.map(centre => Math.hypot(...centre)))[1];
  const gaps = centres.flatMap(a => centres.map(b => distanceBetween(a, b)));
  const radius = Math.min(0.6 * arm, 0.45 * extent(gaps.filter(gap => gap > 0.2 * arm))[0]);
  const flown = moment.history('rotor_speeds').reduce(plus);
  const rotors = moment.value('rotor_speeds').map((speed, i) => {
    const seconds = (flown[i] + speed * (moment.frame % 1 - 1)) / moment.frameRate;
    const color = centres[i][0] > 0.05 * arm ? colors.warm : colors.accent;
    const turned = BLADE_RADIANS_PER_SECOND * seconds + i;
    return {centre: centres[i], spin: constants.rotor_spins[i], turned, color, speed};
  });
  return {arm, radius, rotors};
}

/** `place` takes a point of the body to the canvas. */
function drawAirframe(pen, place, {arm, radius, rotors}, enlargement) {
  const centre = place([0, 0, 0]);
  const thickness = 0.11 * arm * enlargement * centre[2];
  const around = (point, size, angle) =>
      place(plus(point, [size * Math.cos(angle), size * Math.sin(angle), 0]));

  const drawRotor = ({centre: foot, spin, turned, color}) => {
    const hub = plus(foot, [0, 0, 0.16 * arm]);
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

function drawRotorSpeeds(pen, rotors) {
  const pitch = Math.min(18, 120 / rotors.length);
  pen.text('Rotor speeds', [pen.width - 14, 22], {align: 'right', size: 11});
  rotors.forEach(({speed, color}, i) => {
    const x = pen.width - 18 - pitch * (rotors.length - 1 - i);
    pen.path([[x, 72], [x, 36]], {stroke: colors.line, width: pitch / 2});
    pen.path([[x, 72], [x, 72 - 36 * speed]], {stroke: color, width: pitch / 2});
  });
}

/** Shows `reach` metres around `focus`. `drawPath` gets the maps to the air and to the floor. */
function drawFlight(pen, moment, airframe, camera, {focus, reach, drawPath}) {
  const TRAIL_SECONDS = 3;
  const enlargement = Math.max(1, Math.round(0.13 * reach / airframe.arm));
  const floor = plus(focus, [0, 0, -0.36 * reach]);
  const view = camera.projection(pen, plus(focus, [0, 0, -0.22 * reach]), reach);
  const shadow = ([x, y]) => view([x, y, floor[2]]);

  const position = moment.value('position');
  const reference = moment.value('reference_position');
  const quaternion = moment.value('quaternion');
  const inWorld = point => plus(position, rotate(quaternion, times(point, enlargement)));
  const flown = moment.history('position').slice(-Math.ceil(TRAIL_SECONDS * moment.frameRate));
  const trail = flown.slice(1 + flown.findLastIndex(at => distanceBetween(at, focus) > 2 * reach));

  const grid = drawFloor(pen, view, floor, 0.9 * reach);
  for (const {centre} of airframe.rotors) {
    const outline = a => shadow(inWorld(plus(centre, [...polar([0, 0], airframe.radius, a), 0])));
    pen.path(sample(0, 2 * Math.PI, 16, outline), {fill: colors.rule, alpha: 0.4});
  }
  pen.path([shadow(position), view(position)], {stroke: colors.rule, dash: [2, 4]});
  drawPath(view, shadow);
  pen.trail(trail.map(view), colors.accent, 4);
  pen.path([view(reference), view(position)], {stroke: colors.good});
  drawAirframe(pen, point => view(inWorld(point)), airframe, enlargement);
  pen.circle(view(reference), 4, {fill: colors.good, stroke: colors.stage, width: 1.5});

  drawRotorSpeeds(pen, airframe.rotors);
  const size = enlargement > 1 ? ` · airframe at ${enlargement}× size` : '';
  pen.text(`Drag to turn · ${formatNumber(grid)} m grid${size}`, [14, pen.height - 12], {size: 11});
  return [['Error', `${(100 * distanceBetween(position, reference)).toFixed(1)} cm`]];
}

/** The camera stands still, and sees the whole lap. */
function drawQuadrotor(pen, moment, constants, camera) {
  const airframe = airframeAt(moment, constants);
  const path = triples(constants.reference_path);
  const size = extent(path.map(point => Math.hypot(...point)))[1];
  const drawPath = (view, shadow) => {
    pen.path(path.map(shadow), {stroke: colors.rule, width: 2, alpha: 0.45});
    pen.path(path.map(view), {stroke: colors.good, width: 1.5, dash: [5, 6]});
  };
  const reach = Math.max(1.3 * size, 0.8, 4 * airframe.arm);
  return drawFlight(pen, moment, airframe, camera, {focus: [0, 0, 0], reach, drawPath});
}

/** Midway between vehicle and reference, averaged over the second around a frame. */
function focusAt({position, reference_position: reference}, frame, frameRate) {
  let [sum, total] = [[0, 0, 0], 0];
  position.forEach((point, i) => {
    const weight = 1 - 2 * Math.abs(i - frame) / frameRate;
    if (!(weight > 0)) return;
    sum = plus(sum, times(plus(point, reference[i]), weight / 2));
    total += weight;
  });
  return times(sum, 1 / total);
}

/** Each episode has a path of its own, which may lead far, so the camera goes along. */
function drawMultirotor(pen, moment, constants, camera) {
  const airframe = airframeAt(moment, constants);
  const {channels} = moment.episode;
  const path = channels.reference_position;
  const strays = path.flatMap((point, i) => {
    const then = focusAt(channels, i, moment.frameRate);
    return [point, channels.position[i]].map(each => distanceBetween(each, then));
  });
  const reach = Math.max(2 * extent(strays)[1], 2, 4 * airframe.arm);
  const focus = focusAt(channels, moment.frame, moment.frameRate);

  const reference = moment.value('reference_position');
  const drawPath = (view, shadow) => {
    for (const point of path) {
      const alpha = clamp(2 * (1.5 - distanceBetween(point, focus) / reach), 0, 1);
      pen.circle(shadow(point), 1, {fill: colors.rule, alpha: 0.45 * alpha});
      pen.circle(view(point), 1.3, {fill: colors.good, alpha});
    }
    const ahead = [...polar([0, 0], 0.3 * reach, moment.held('reference_yaw')[0]), 0];
    pen.arrow(view(reference), view(plus(reference, ahead)), colors.good, 2);
  };
  return drawFlight(pen, moment, airframe, camera, {focus, reach, drawPath});
}

function scaleQuantity(title) {
  return {title, unit: 'Scale', format: value => `${formatNumber(value, 3)}×`};
}

function flightScene(draw, ownQuantities, ownRemark) {
  return {
    draw,
    hasCamera: true,
    figureTitles: new Map([['rms_error_m', 'RMS error [m]'], ['action_change', 'Action change']]),
    stresses: {
      quantities: {
        mass: scaleQuantity('Mass'),
        thrust: scaleQuantity('Thrust'),
        lag: scaleQuantity('Motor lag'),
        delay: {title: 'Delay', unit: 'Steps', format: formatNumber},
        ...ownQuantities,
      },
      columns: {rms_error_m: 'Error [m]', action_change: 'Action change'},
      remark: 'The error is the RMS distance to the reference in the episodes that survive, and ' +
          ownRemark,
    },
  };
}

SCENES['quadrotor'] = flightScene(
    drawQuadrotor, {wind: {title: 'Wind', unit: 'Force', format: formatShare}},
    'the wind’s force a share of the weight.');

SCENES['multirotor'] = flightScene(
    drawMultirotor, {
      'wind': {title: 'Wind', unit: 'm/s', format: formatNumber},
      'one motor': scaleQuantity('One motor’s thrust'),
    },
    'gusts come on top of the wind.');
