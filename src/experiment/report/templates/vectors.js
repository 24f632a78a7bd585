// Vectors, as arrays of numbers.

const plus = (a, b) => a.map((value, i) => value + b[i]);
const minus = (a, b) => a.map((value, i) => value - b[i]);
const times = (a, factor) => a.map(value => value * factor);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** `vector` turned by the quaternion (w, x, y, z), which need not have unit length. */
function rotate(quaternion, vector) {
  const [w, ...axis] = times(quaternion, 1 / Math.hypot(...quaternion));
  const twice = times(cross(axis, vector), 2);
  return plus(plus(vector, times(twice, w)), cross(axis, twice));
}
