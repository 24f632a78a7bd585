// Light or dark: as the system is, until the button says otherwise.

const THEME_ICON = 'M8 0a8 8 0 1 0 0 16A8 8 0 0 0 8 0zm0 1.5a6.5 6.5 0 0 1 0 13z';

/** The theme's colours by name, for drawing on a canvas. */
const colors = {};

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  // A variable's light-dark() is resolved only where a property uses it.
  const read = name => {
    document.head.style.color = `var(--${name})`;
    return getComputedStyle(document.head).color;
  };
  for (const name of 'stage line rule text muted accent warm good bad'.split(' ')) {
    colors[name] = read(name);
  }
  colors.series = Array.from({length: SERIES_COLORS}, (_, index) => read(`series-${index}`));
  document.dispatchEvent(new Event('themechange'));
}

function startTheme(button) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  system.addEventListener('change', () => setTheme(system.matches));
  button.append(icon(THEME_ICON));
  button.onclick = () => setTheme(document.documentElement.dataset.theme !== 'dark');
  setTheme(system.matches);
}
