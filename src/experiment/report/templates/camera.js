// A camera that circles a point, with z up.

class Camera {
  constructor() { this.reset(); }

  reset() { Object.assign(this, {azimuth: -0.45, elevation: 0.5, zoom: 1}); }

  turn(right, down) {
    this.azimuth -= right;
    this.elevation = clamp(this.elevation + down, 0.02, Math.PI / 2);
  }

  magnify(factor) { this.zoom = clamp(this.zoom * factor, 0.4, 4); }

  /** Lets the pointer and the keys move the camera. */
  attach(canvas, onMove) {
    const keys = new Map([
      ['ArrowLeft', () => this.turn(-0.1, 0)],
      ['ArrowRight', () => this.turn(0.1, 0)],
      ['ArrowUp', () => this.turn(0, -0.1)],
      ['ArrowDown', () => this.turn(0, 0.1)],
      ['+', () => this.magnify(1.1)],
      ['-', () => this.magnify(1 / 1.1)],
    ]);
    const listen = (type, wants, act) => canvas.addEventListener(type, event => {
      if (!wants(event)) return;
      event.preventDefault();
      act(event);
      onMove();
    }, {passive: false});

    let last;
    canvas.tabIndex = 0;
    canvas.addEventListener('pointerdown', event => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    });
    listen('pointermove', event => canvas.hasPointerCapture(event.pointerId), event => {
      this.turn((event.clientX - last.clientX) / 150, (event.clientY - last.clientY) / 150);
      last = event;
    });
    // The wheel scrolls the page until the canvas has been clicked.
    const hasFocus = () => document.activeElement === canvas;
    listen('wheel', hasFocus, event => this.magnify(event.deltaY < 0 ? 1.1 : 1 / 1.1));
    listen('keydown', event => keys.has(event.key), event => keys.get(event.key)());
    listen('dblclick', () => true, () => this.reset());
  }

  /**
   * A map from the world to [x, y, pixels per metre there], in perspective, such that `reach`
   * metres around `target` fill the canvas.
   */
  projection(pen, target, reach) {
    const [sine, cosine] = [Math.sin(this.azimuth), Math.cos(this.azimuth)];
    const level = Math.cos(this.elevation);
    const back = [cosine * level, sine * level, Math.sin(this.elevation)];
    const right = [-sine, cosine, 0];
    const up = cross(back, right);
    const distance = 3.5 * reach;
    const focal = this.zoom * distance * Math.min(pen.width / 2.25, pen.height / 1.5) / reach;
    return point => {
      const offset = minus(point, target);
      const scale = focal / Math.max(distance - dot(offset, back), 0.1 * reach);
      const [x, y] = [dot(offset, right), dot(offset, up)];
      return [pen.width / 2 + x * scale, pen.height / 2 - y * scale, scale];
    };
  }
}
