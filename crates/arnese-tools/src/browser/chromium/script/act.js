// Reaching an element, and filling it in.

const nextTask = () => scheduler.postTask(() => {});
const nextFrame = () => new Promise((resolve) => {
  requestAnimationFrame(() => resolve());
  // A frame that is out of sight is not painted.
  AbortSignal.timeout(100).onabort = () => resolve();
});
const nextPaint = () => nextFrame().then(nextFrame);
const centre = (element) => element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });

function elementAt(x, y) {
  let hit = plain(document.elementFromPoint(x, y));
  for (let inner; (inner = plain(hit?.shadowRoot?.elementFromPoint(x, y))) && inner !== hit;) hit = inner;
  return hit;
}

/** The node and all that it is drawn in. */
function* outwards(node) {
  for (; node; node = plain(node.assignedSlot ?? node.parentNode ?? node.host)) yield node;
}

function reaches({ x, y }, target) {
  for (const node of outwards(elementAt(x, y))) {
    if (node === target || node.control === target) return true;
  }
  // Text in a slot is hit as its host.
  return elementAt(x, y) === target.getRootNode().host;
}

/** The first of `points` where a click reaches `target`, after scrolling if need be. */
async function reach(target, points, scrolled = nextPaint) {
  const open = () => points().find((point) => reaches(point, target));
  if (!open()) {
    centre(target);
    await scrolled();
  }
  if (open()) return open();
  const [point] = points();
  const cover = point && elementAt(point.x, point.y);
  if (!cover) throw "The element is not visible, so it can't be clicked.";
  throw `The element is covered by <${cover.localName}> ${quote(tidy(contentOf(cover)), 80)}. Deal with that first.`;
}

function locate(input) {
  const target = element(input);
  const boxes = () => [target, ...target.labels ?? [], ...Array.from(target.children, plain)].slice(0, 20)
    .flatMap((part) => Array.from(part.getClientRects())).filter(({ width, height }) => width && height);
  const middle = (from, to, size) => from < size && to > 0 ? (Math.max(from, 0) + Math.min(to, size)) / 2 : -1;
  // The page hears of a scroll before the next frame. The browser, which sends each click to the
  // process that was painted there, only after it.
  const scrolled = input.hasRemoteFrames ? nextPaint : nextFrame;
  return reach(target, () => boxes().map(({ left, top, right, bottom }) =>
    ({ x: middle(left, right, innerWidth), y: middle(top, bottom, innerHeight) })), scrolled);
}

const frameAt = ({ x, y }) => elementAt(x, y);

/** Whether an element, or what is at a point, takes clicks. For a point of a frame, where to ask next. */
function ability(input) {
  const start = input.ref ? element(input) : elementAt(input.x, input.y);
  if (!input.ref && isFrame(start)) {
    const { left, top, scale } = viewportOf(start);
    return { at: input, point: { x: (input.x - left) / scale, y: (input.y - top) / scale } };
  }
  for (const node of outwards(start)) {
    if (node.nodeType !== Node.ELEMENT_NODE) continue;
    // A disabled fieldset disables its fields, but not its links.
    if (node.localName !== "fieldset" && node.matches(":disabled")) return "disabled";
    if (node.ariaDisabled === "true" || node.control?.matches(":disabled")) return "marked";
  }
  return "enabled";
}

/** Where an iframe's own viewport lies in this one. */
function viewportOf(frame) {
  const [box, style] = [frame.getBoundingClientRect(), styleOf(frame)];
  const scale = box.width / frame.offsetWidth;
  const left = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  return { left, top: box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale, scale };
}

/** Where a point of an iframe's own viewport is in this one. */
async function locateWithin(input) {
  const frame = element(input);
  // A frame in another process scrolls this one a moment later.
  await nextPaint();
  return reach(frame, () => {
    const { left, top, scale } = viewportOf(frame);
    return [{ x: left + input.x * scale, y: top + input.y * scale }];
  });
}

function scrollTo(input) {
  centre(element(input));
  return nextPaint();
}

function choose(select, value) {
  const options = Array.from(select.options).filter((option) => !option.disabled);
  const option = options.find((option) => option.label === value) ??
    options.find((option) => option.value === value) ??
    options.find((option) => option.label.toLowerCase() === tidy(value).toLowerCase());
  if (option) return void (option.selected = true);
  const labels = options.slice(0, MAX_OPTIONS).map((option) => quote(option.label, 80));
  throw `There is no option ${quote(value)}. There are: ${labels.join(", ")}.`;
}

function fill(input) {
  const [target, value] = [element(input), String(input.value)];
  const field = target.localName === "label" ? target.control ?? target : (!isField(target) && toggleOf(target)) || target;
  const role = roleOf(field, {}, true);
  if (field.matches(":disabled") || field.readOnly) throw "The field is disabled or read-only.";
  field.focus();
  if (/^(checkbox|radio|switch)$/.test(role)) {
    if (!/^(true|false)$/.test(value)) throw "This field takes true or false.";
    const isOn = () => field.checked ?? field.ariaChecked === "true";
    if (role === "radio" && value === "false" && isOn()) throw "To turn a radio button off, choose another.";
    if (String(isOn()) !== value) field.click();
  } else if (field.isContentEditable) {
    getSelection().selectAllChildren(real(field));
    document.execCommand("insertText", false, value);
  } else if (isField(field) && role !== "button") {
    if (field.maxLength >= 0 && field.type !== "number" && value.length > field.maxLength) {
      throw `The field takes ${field.maxLength} characters at most.`;
    }
    // These two turn what they can't read into a default, where other fields go empty.
    const isUnread = field.type === "range" ? Number.isNaN(Number(value.trim() || NaN)) :
      field.type === "color" && !CSS.supports("color", value);
    const before = field.value;
    if (field.localName === "select") choose(field, value);
    else field.value = value;
    if (isUnread || value.trim() && !field.value && field.localName === "input") {
      field.value = before;
      throw `A field of type ${field.type} does not take ${quote(value)}.`;
    }
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  } else {
    throw "This element is not a field that `form_input` can set.";
  }
  return `Now: ${[role, ...detailsOf(field, role)].join(" ")}`;
}

function fileInput(input) {
  const target = element(input);
  if (!target.matches("input[type=file]")) throw "This element is not a file input.";
  return target;
}
