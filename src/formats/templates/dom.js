// Building elements. Strings become text nodes and never markup, so users' text stays text.

/** Attributes named on… are listeners; `style` is an object of CSS properties. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) {
      node.addEventListener(name.slice(2), value);
    } else if (name === 'style') {
      for (const [property, text] of Object.entries(value)) node.style.setProperty(property, text);
    } else if (value !== undefined) {
      node.setAttribute(name, value);
    }
  }
  node.append(...children.flat(Infinity).filter(child => child || child === 0));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function setChildren(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function icon(path) {
  return svg('svg', {class: 'icon', viewBox: '0 0 16 16'}, svg('path', {d: path}));
}

function note(...children) { return html('p', {class: 'note'}, children); }

function card(name, title, controls, ...children) {
  const head = html('div', {class: 'card-head'}, html('h2', {}, title), controls);
  return html('section', {class: `card ${name}`}, head, children);
}

/** A drop-down that reports the chosen index; nothing if there is no choice. */
function chooser(label, names, onChoice) {
  if (names.length < 2) return null;
  const onchange = event => onChoice(event.target.selectedIndex);
  return html('select', {'aria-label': label, onchange}, names.map(n => html('option', {}, n)));
}

/** A card that shows `view(group)` for the one of `groups` that is chosen. */
function groupCard(name, title, groups, view) {
  const body = html('div', {style: {display: 'contents'}}, view(groups[0]));
  const show = index => setChildren(body, view(groups[index]));
  return card(name, title, chooser('Settings', groups.map(group => group.label), show), body);
}

function tableRow(cells, attributes = {}) {
  return html('tr', attributes, cells.map(cell => html('td', {}, cell)));
}

function table(headings, rows, attributes = {}) {
  const head = html('thead', {}, html('tr', {}, headings.map(name => html('th', {}, name))));
  return html('div', {class: 'scroll'}, html('table', attributes, head, html('tbody', {}, rows)));
}
