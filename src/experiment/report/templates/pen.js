// Drawing on the replay's canvas. Points are [x, y] in CSS pixels.

class Pen {
  /** Clears the canvas, at the screen's resolution. */
  constructor(canvas) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.isNarrow = this.width < this.height + 130;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.context = canvas.getContext('2d');
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineCap = this.context.lineJoin = 'round';
    this.font = getComputedStyle(canvas).fontFamily;
  }

  /** A map from the world, with y up, that centres this box on the canvas. It has a `scale`. */
  fit([left, bottom], [right, top], margin = 24) {
    const header = this.isNarrow ? 44 : 0;
    const [across, down] = [this.width - 2 * margin, this.height - header - 2 * margin];
    const scale = Math.min(across / (right - left), down / (top - bottom));
    const centre = [this.width / 2, (this.height + header) / 2];
    const toPixels = ([x, y]) =>
        plus(centre, times([x - (left + right) / 2, (bottom + top) / 2 - y], scale));
    return Object.assign(toPixels, {scale});
  }

  paint({fill, stroke, width = 1, alpha = 1, dash = []}) {
    const context = this.context;
    context.globalAlpha = alpha;
    if (fill) {
      context.fillStyle = fill;
      context.fill();
    }
    if (stroke) {
      context.strokeStyle = stroke;
      context.lineWidth = width;
      context.setLineDash(dash);
      context.stroke();
    }
  }

  path(points, style) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
    this.paint(style);
  }

  circle([x, y], radius, style) {
    this.context.beginPath();
    this.context.arc(x, y, Math.max(radius, 0), 0, 2 * Math.PI);
    this.paint(style);
  }

  arrow(from, to, color, width = 3) {
    const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (length < 0.5) return;
    this.path([from, to], {stroke: color, width});
    this.arrowhead(from, to, color, Math.min(3 * width, length));
  }

  arrowhead(from, to, color, size) {
    const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
    const corner = turn => polar(to, turn === 0 ? 0.7 * size : 0.8 * size, angle + turn);
    this.path([corner(0), corner(2.2), corner(-2.2)], {fill: color});
  }

  /** A line that thins and fades towards its first point. */
  trail(points, color, width) {
    this.context.lineCap = 'butt';
    for (let i = 1; i < points.length; ++i) {
      const share = i / (points.length - 1);
      const style = {stroke: color, width: width * (0.4 + 0.6 * share), alpha: 0.1 + 0.8 * share};
      this.path([points[i - 1], points[i]], style);
    }
    this.context.lineCap = 'round';
  }

  text(text, [x, y], {color = colors.muted, align = 'left', size = 12, weight = 400} = {}) {
    const font = `${weight} ${size}px ${this.font}`;
    Object.assign(this.context, {font, fillStyle: color, textAlign: align, globalAlpha: 1});
    this.context.fillText(withMinusSign(text), x, y);
  }

  /** Names over their values: down the left edge, or along the top where there is no room. */
  gauges(entries) {
    entries.forEach(([name, value], index) => {
      const [x, y] = this.isNarrow ? [14 + 72 * index, 22] : [14, 22 + 40 * index];
      this.text(name, [x, y], {size: 11});
      this.text(value, [x, y + 17], {color: colors.text, size: 14, weight: 600});
    });
  }
}

function polar([x, y], radius, angle) {
  return [x + radius * Math.cos(angle), y + radius * Math.sin(angle)];
}

/** f at `segments` + 1 even places from `from` to `to`. */
function sample(from, to, segments, f) {
  return Array.from({length: segments + 1}, (_, i) => f(from + (to - from) * i / segments));
}
