// Plays recorded episodes. A scene draws one moment, and returns the gauges to show beside it.

const SCENES = {};  // tasks' scripts add {draw, hasCamera, stresses, figureTitles}
const SPEEDS = [1, 0.5, 0.25, 2];
const REST_SECONDS = 1;  // on an episode's last frame
const PLAY_ICON = 'M4 2l10 6-10 6z';
const PAUSE_ICON = 'M3 2h4v12H3zM9 2h4v12H9z';

/** An episode's state at a step, which need not be whole. */
class Moment {
  constructor(replay, episode, step) {
    Object.assign(this, {replay, episode, step: clamp(step, 0, episode.steps)});
    this.frameRate = replay.steps_per_second / replay.stride;
    // The last frame is at the last step, and so may follow sooner than the stride.
    const whole = Math.floor(this.step / replay.stride);
    const start = whole * replay.stride;
    this.frame = whole + (this.step - start) / clamp(episode.steps - start, 1, replay.stride);
  }

  before(seconds) {
    return new Moment(
        this.replay, this.episode, this.step - seconds * this.replay.steps_per_second);
  }

  /** In the latest frame. */
  held(name) { return this.episode.channels[name][Math.floor(this.frame)]; }

  /** Between two frames. */
  value(name) {
    const next = this.episode.channels[name][Math.ceil(this.frame)];
    return plus(this.held(name), times(minus(next, this.held(name)), this.frame % 1));
  }

  history(name) {
    return [...this.episode.channels[name].slice(0, Math.floor(this.frame) + 1), this.value(name)];
  }
}

class Player {
  constructor(replay) {
    Object.assign(this, {replay, index: 0, step: 0, speed: 1, camera: new Camera()});
    this.canvas = html('canvas', {role: 'img', 'aria-label': `Replay of ${replay.run}`});
    this.button = html('button', {type: 'button', onclick: () => this.play(!this.isPlaying)});
    this.slider = html('input', {type: 'range', step: 'any', 'aria-label': 'Time'});
    this.slider.oninput = () => {
      this.play(false);
      this.seek(this.index, this.slider.valueAsNumber);
    };
    this.clock = html('output', {'aria-live': 'off'});
    this.caption = note();
    const names = replay.episodes.map((_, index) => `Episode ${index + 1}`);
    this.episodes = chooser('Episode', names, index => this.seek(index, 0));
    const speeds = chooser('Speed', SPEEDS.map(s => `${s}×`), index => this.speed = SPEEDS[index]);
    const controls = [this.button, this.slider, this.clock, this.episodes, speeds];
    this.elements = [
      html('div', {class: 'stage'}, this.canvas),
      html('div', {class: 'transport'}, controls),
      this.caption,
    ];

    if (SCENES[replay.scene].hasCamera) this.camera.attach(this.canvas, () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    document.addEventListener('themechange', () => this.draw());
    this.seek(0, 0);
    this.play(!matchMedia('(prefers-reduced-motion: reduce)').matches);
  }

  play(isPlaying) {
    this.isPlaying = isPlaying;
    this.button.setAttribute('aria-label', isPlaying ? 'Pause' : 'Play');
    setChildren(this.button, icon(isPlaying ? PAUSE_ICON : PLAY_ICON));
    cancelAnimationFrame(this.request);
    let last;
    const tick = now => {
      if (!this.canvas.isConnected) return;
      this.advance(Math.min((now - (last ?? now)) / 1000, 0.1));
      last = now;
      this.request = requestAnimationFrame(tick);
    };
    if (isPlaying) this.request = requestAnimationFrame(tick);
  }

  advance(seconds) {
    const {episodes, steps_per_second: rate} = this.replay;
    const step = this.step + seconds * rate * this.speed;
    if (step > episodes[this.index].steps + REST_SECONDS * rate * this.speed) {
      this.seek((this.index + 1) % episodes.length, 0);
    } else {
      this.seek(this.index, step);
    }
  }

  seek(index, step) {
    const episode = this.replay.episodes[index];
    if (index !== this.index || !this.caption.textContent) {
      const cut = episode.is_cut ? `, cut off after ${countOf(episode.steps, 'step')}` : '';
      setChildren(
          this.caption, 'The latest policy in ', html('code', {}, `${this.replay.run}/`), cut);
      this.slider.max = episode.steps;
      if (this.episodes) this.episodes.selectedIndex = index;
    }
    Object.assign(this, {index, step});
    this.slider.value = step;
    this.draw();
  }

  draw() {
    if (!this.canvas.clientWidth) return;
    const {replay} = this;
    const moment = new Moment(replay, replay.episodes[this.index], this.step);
    const pen = new Pen(this.canvas);
    const gauges = SCENES[replay.scene].draw(pen, moment, replay.constants, this.camera);
    pen.gauges([['Return', moment.held('return')[0].toFixed(1)], ...gauges]);
    this.clock.textContent = replay.is_real_time ?
        `${(moment.step / replay.steps_per_second).toFixed(2)} s` :
        `step ${Math.floor(moment.step)}`;
  }
}

function videoAddress(hexDigits) {
  const byte = (_, i) => parseInt(hexDigits.slice(2 * i, 2 * i + 2), 16);
  const bytes = new Uint8Array(hexDigits.length / 2).map(byte);
  return URL.createObjectURL(new Blob([bytes], {type: 'video/mp4'}));
}

function replayCard(task) {
  const groups = task.groups.filter(group => group.replay);
  const view = group => new Player(group.replay).elements;
  if (groups.length) return groupCard('replay', 'Replay', groups, view);
  const filmed = task.groups.filter(group => group.video);
  const video = group => html('video', {
    src: videoAddress(group.video),
    controls: '',
    loop: '',
    style: {width: '100%', 'max-height': '420px'},
  });
  if (filmed.length) return groupCard('replay', 'Video', filmed, video);
  if (!task.scene) return null;
  return card('replay', 'Replay', null, html('p', {class: 'empty'}, 'No policy to replay yet'));
}
