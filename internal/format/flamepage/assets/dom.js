// Building elements. Text from a profile enters the document only as text nodes, never as markup.

const byId = id => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(background, className = '') {
  const made = element('span', `swatch ${className}`);
  made.style.background = background;
  return made;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
