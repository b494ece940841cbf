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

// Returns a function that calls `make` when it is first needed, and remembers the result.
function once(make) {
  let made;
  return () => (made ??= make());
}

// Sets a canvas to a size in CSS pixels, clears it, and returns its context.
function freshContext(target, width, height) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (target.width !== size.width || target.height !== size.height) Object.assign(target, size);
  const context = target.getContext('2d');
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}
