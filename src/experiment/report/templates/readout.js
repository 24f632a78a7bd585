// The box that follows the pointer over a chart.
'use strict';

function showReadout(pointer, title, rows) {
  const GAP = 14;
  const box = document.getElementById('readout');
  setChildren(box, html('b', {}, title), html('table', {}, rows.map(cells => tableRow(cells))));
  box.hidden = false;
  const place = (at, size, room) =>
      Math.max(4, at + GAP + size > room ? at - GAP - size : at + GAP);
  box.style.left = `${place(pointer.clientX, box.offsetWidth, innerWidth - GAP)}px`;
  box.style.top = `${place(pointer.clientY, box.offsetHeight, innerHeight)}px`;
}

function hideReadout() { document.getElementById('readout').hidden = true; }
