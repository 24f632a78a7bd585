// The bottleneck: discs that pass a gap from left to right, and are out once they touch anything.

function drawBottleneck(pen, moment, {arena: [arena], gap: [gap], diameter: [diameter]}) {
  const half = arena / 2;
  const view = pen.fit([-half, -half], [half, half], 16);
  const box = left => [[left, -half], [half, -half], [half, half], [left, half], [left, -half]];
  pen.path(box(0).map(view), {fill: colors.good, alpha: 0.08});
  pen.path(box(-half).map(view), {stroke: colors.rule, width: 2});
  for (const side of [-1, 1]) {
    pen.path([view([0, side * gap / 2]), view([0, side * half])], {stroke: colors.text, width: 3});
  }

  const [xs, ys] = [moment.history('x'), moment.history('y')];
  const [headings, alive] = [moment.held('heading'), moment.held('alive')];
  const colorOf = disc => alive[disc] ? colors.series[disc % SERIES_COLORS] : colors.rule;
  const tracks = alive.map((_, disc) => xs.map((x, frame) => view([x[disc], ys[frame][disc]])));
  tracks.forEach((track, disc) => pen.path(track, {stroke: colorOf(disc), width: 2, alpha: 0.4}));

  const radius = diameter / 2 * view.scale;
  tracks.forEach((track, disc) => {
    const rim = (share, turn) => polar(track.at(-1), share * radius, turn - headings[disc]);
    pen.circle(track.at(-1), radius, {fill: colorOf(disc)});
    if (alive[disc]) {
      pen.path(
          [rim(0.75, 0), rim(0.6, 2.3), rim(0.15, Math.PI), rim(0.6, -2.3)], {fill: colors.stage});
    } else {
      for (const turn of [Math.PI / 4, -Math.PI / 4]) {
        pen.path([rim(0.55, turn), rim(-0.55, turn)], {stroke: colors.bad, width: 2.5});
      }
    }
  });
  const across = alive.filter((isIn, disc) => isIn && xs.at(-1)[disc] > diameter / 2).length;
  const out = alive.filter(isIn => !isIn).length;
  return [['Across', `${across} of ${alive.length}`], ['Out', `${out}`]];
}

SCENES['bottleneck'] = {
  draw: drawBottleneck
};
