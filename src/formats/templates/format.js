// Numbers as people read them.

const MISSING = '–';

function withMinusSign(text) { return text.replace(/^-/, '−'); }

function formatExponent(value, digits) {
  return withMinusSign(Number(value.toPrecision(digits)).toExponential().replace('+', ''));
}

function formatNumber(value, digits = 4) {
  if (!Number.isFinite(value)) return MISSING;
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return formatExponent(value, digits);
  const options =
      size >= 10 ** digits ? {maximumFractionDigits: 0} : {maximumSignificantDigits: digits};
  return withMinusSign((value + 0).toLocaleString('en-US', options));
}

/** Such as 15k and 6.55M. */
function formatCompact(value, digits = 3) {
  const size = Math.abs(value);
  if (size < 1e3 || size >= 1e12) return formatNumber(value, digits);
  const [unit, suffix] = size >= 1e9 ? [1e9, 'G'] : size >= 1e6 ? [1e6, 'M'] : [1e3, 'k'];
  return formatNumber(value / unit, digits) + suffix;
}

function formatShare(value, digits = 3) {
  return Number.isFinite(value) ? `${formatNumber(100 * value, digits)}%` : MISSING;
}

function formatSeconds(seconds) {
  if (!Number.isFinite(seconds)) return MISSING;
  if (seconds < 120) return `${formatNumber(seconds, seconds < 1 ? 2 : 3)} s`;
  if (seconds < 7200) return `${formatNumber(seconds / 60, 3)} min`;
  return `${formatNumber(seconds / 3600, 3)} h`;
}

function countOf(count, noun) { return `${count} ${noun}${count === 1 ? '' : 's'}`; }
