
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const WIDE = 1030, HALF = 495, LEFT = 84;
const colour = (i) => `var(--c${i % 5})`;
const watchers = [];  // each is told the shot on show
let seek = () => {};

function add(parent, tag, attributes = {}, text = "") {
  const drawn = tag === "svg" || parent instanceof SVGElement;
  const node = document.createElementNS(`http://www.w3.org/${drawn ? "2000/svg" : "1999/xhtml"}`, tag);
  set(node, attributes).textContent = text;
  return parent.appendChild(node);
}

function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function card(parent, title, caption, keys = []) {
  const section = add(parent, "section"), header = add(section, "header");
  add(header, "h2", {}, title);
  for (const [name, paint] of keys) add(header, "span", { class: "key", style: `--colour:${paint}` }, name);
  if (caption) add(header, "span", { class: "caption" }, caption);
  return section;
}

const usable = (points) => points.filter((point) => !point.includes(null));

// A line, broken wherever a value is missing.
function strokes(points) {
  const found = [[]];
  for (const point of points) point.includes(null) ? found.push([]) : found.at(-1).push(point);
  return found.filter((stroke) => stroke.length);
}

function range(values, margin) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), -Infinity);
  const pad = high > low ? margin * (high - low) : 0.5;
  return low <= high ? [low - pad, high + pad] : [0, 1];
}

function ticks([low, high], count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((k) => k * power >= rough), found = [];
  for (let k = Math.ceil(low / step); k * step <= high; k++) found.push(k * step);
  return found;
}

function logTicks([low, high]) {
  if (high - low < 1) return ticks([10 ** low, 10 ** high], 6);
  const steps = high - low > 2.5 ? [1] : [1, 2, 5], found = [];
  for (let power = Math.floor(low); power <= high; power++) found.push(...steps.map((k) => k * 10 ** power));
  return found.filter((value) => Math.log10(value) >= low && Math.log10(value) <= high);
}

// Axes, and the functions from values to places on them.
function axes(section, { width, height, xs, ys, log, logx, unit = "", left = LEFT, bare }) {
  const svg = add(section, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  const bottom = height - 20, right = width - 14, label = (value) => String(+value.toPrecision(5));
  const x = (value) => left + ((right - left) * ((logx ? Math.log10(value) : value) - xs[0])) / (xs[1] - xs[0]);
  const scaled = (value) => (log ? Math.max(Math.log10(value), ys[0]) : value);
  const y = (value) => bottom - ((bottom - 4) * (scaled(value) - ys[0])) / (ys[1] - ys[0]);
  for (const value of logx ? logTicks(xs) : ticks(xs, width / 70)) {
    add(svg, "line", { class: "rule", x1: x(value), x2: x(value), y1: 4, y2: bottom });
    add(svg, "text", { x: x(value), y: height - 5, "text-anchor": "middle" }, label(value) + unit);
  }
  for (const value of bare ? [] : log ? logTicks(ys) : ticks(ys, height / 28)) {
    add(svg, "line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) });
    add(svg, "text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label(value));
  }
  const trace = (points) => usable(points).map(([a, b]) => `${x(a).toFixed(1)},${y(b).toFixed(1)}`).join(" ");
  return { svg, x, y, trace, left, right, bottom, width, xs };
}

function followTime({ svg, x, left, right, bottom, width, xs }) {
  const cursor = add(svg, "line", { class: "cursor", y1: 0, y2: bottom });
  watchers.push((shot) => set(cursor, { x1: x(shot.time), x2: x(shot.time) }));
  svg.classList.add("seekable");
  svg.onpointerdown = svg.onpointermove = (event) => {
    const box = svg.getBoundingClientRect(), place = ((event.clientX - box.left) * width) / box.width;
    if (event.buttons) seek((xs[1] * (place - left)) / (right - left));
  };
}

function chart(parent, { title, caption, lines, limits = [], marks = [], walls = [], log, logx, wide, actuator, x }) {
  const timed = !x, points = usable([...lines.flatMap((line) => line.points), ...marks.map((mark) => mark.point)]);
  const across = [...points.map((point) => point[0]), ...walls.map((wall) => wall[1])];
  const keys = lines.map((line, i) => [line.name, colour(line.colour ?? i)]);
  if (limits.length) keys.push(["plan", colour(2)], ["limits", "var(--bad)"]);
  const values = points.map((point) => point[1]).concat(limits);
  const section = card(parent, title, [caption, x && `Across: ${x}.`].join(" ").trim(), keys.length > 1 ? keys : []);
  const plot = axes(section, {
    ...(timed ? { width: WIDE, height: 150, unit: " s" } : { width: wide ? WIDE : HALF, height: wide ? 420 : 240, left: 44 }),
    xs: timed ? [0, data.end || 1] : range(logx ? across.map(Math.log10) : across, marks.length ? 0.04 : 0),
    ys: range(log ? values.filter((value) => value > 0).map(Math.log10) : values, 0.06),
    log,
    logx,
  });
  for (const limit of limits) {
    add(plot.svg, "line", { class: "limit", x1: plot.left, x2: plot.right, y1: plot.y(limit), y2: plot.y(limit) });
  }
  for (const [from, to] of (timed && data.gaps) || []) {
    add(plot.svg, "rect", { class: "gap", x: plot.x(from) - 1, y: 4, width: Math.abs(plot.x(to) - plot.x(from)) + 2, height: plot.bottom - 4 });
  }
  lines.forEach((line, i) => {
    const paint = colour(line.colour ?? i);
    if (line.dots) for (const [a, b] of usable(line.points)) add(plot.svg, "circle", { cx: plot.x(a), cy: plot.y(b), r: 3.5, fill: paint });
    else for (const stroke of strokes(line.points)) add(plot.svg, "polyline", { points: plot.trace(stroke), stroke: paint });
  });
  for (const [name, at] of walls) {
    add(plot.svg, "line", { class: "limit", x1: plot.x(at), x2: plot.x(at), y1: 4, y2: plot.bottom });
    add(plot.svg, "text", { x: plot.x(at) - 5, y: 16, "text-anchor": "end" }, name);
  }
  labelled(plot, marks.filter((mark) => !mark.point.includes(null)));
  if (timed) {
    const plan = add(plot.svg, "polyline", { class: "plan" });
    watchers.push((shot) => set(plan, { points: plot.trace(shot.planned?.[actuator] ?? []) }));
    followTime(plot);
  }
}

// Rings, each with its name at the first place round it that is free.
function labelled(plot, marks) {
  const spots = marks.map(({ point }) => [plot.x(point[0]), plot.y(point[1])]);
  const taken = spots.map(([cx, cy]) => [cx - 5, cx + 5, cy]);
  marks.forEach(({ name }, i) => {
    const [cx, cy] = spots[i], wide = 6.2 * name.length;
    const places = [-11, 11, -23, 23, -35, 35].flatMap((up) => [[cx + 4, cx + 4 + wide, cy + up], [cx - 4 - wide, cx - 4, cy + up]]);
    const free = ([from, to, y]) => from > plot.left && to < plot.width && y > 8 && y < plot.bottom - 4
      && taken.every(([a, b, c]) => to < a || from > b || Math.abs(y - c) >= 11);
    taken.push(places.find(free) ?? places[0]);
    add(plot.svg, "circle", { class: name === "knee" ? "ring" : "mark", cx, cy, r: 4.5 });
    add(plot.svg, "text", { class: "name", x: taken.at(-1)[0], y: taken.at(-1)[2] + 4 }, name);
  });
}

// Axes with one scale both ways.
function plane(section, points, height) {
  const [xs, ys] = [0, 1].map((k) => range(points.map((point) => point[k]), 0.08));
  const aspect = (HALF - 58) / (height - 24), span = Math.max((xs[1] - xs[0]) / aspect, ys[1] - ys[0]);
  const about = ([low, high], size) => [(low + high - size) / 2, (low + high + size) / 2];
  return axes(section, { width: HALF, height, left: 44, xs: about(xs, span * aspect), ys: about(ys, span) });
}

// A picture, and a layer on which places are shares of its width and height.
function layered(section, attributes) {
  const frame = add(section, "div", { class: "frame" }), image = add(frame, "img", attributes);
  image.onload = () => { frame.style.maxWidth = `${(520 * image.naturalWidth) / image.naturalHeight}px`; };
  return [image, add(frame, "svg")];
}

const percent = (share) => `${(100 * share).toFixed(2)}%`;

function markParts(layer, { parts = [], unexplained }) {
  layer.replaceChildren();
  parts.forEach((part, i) => {
    if (part.includes(null)) return;
    const [x1, y1, x2, y2] = part.map(percent);
    for (const [stroke, width] of [["#fff", 4], [unexplained ? "var(--bad)" : colour(i), 2]]) {
      add(layer, "line", { x1, y1, x2, y2, stroke, "stroke-width": width });
      add(layer, "circle", { cx: x2, cy: y2, r: 8, fill: "none", stroke, "stroke-width": width });
    }
  });
  if (unexplained) add(layer, "text", { class: "name", x: 8, y: 16 }, "not explained");
}

function visited(parent, { jpeg, groups }) {
  const keys = groups.map(({ name }, i) => [name, colour(i)]);
  const section = card(parent, "Visited", "Where the parts were, in a sample of frames.", keys);
  const layer = layered(section, { src: jpeg, alt: "The rig", class: "faded" })[1];
  groups.forEach(({ dots }, i) => {
    for (const [cx, cy] of usable(dots)) add(layer, "circle", { cx: percent(cx), cy: percent(cy), r: 2.5, fill: colour(i) });
  });
}

function listing(parent, { title, caption, head, rows }) {
  const section = card(parent, title, caption);
  if (!rows.length) return;
  const table = add(section, "table", { class: "plain" }), top = add(add(table, "thead"), "tr"), body = add(table, "tbody");
  for (const name of head) add(top, "th", {}, name);
  for (const { cells, grave } of rows) {
    const row = add(body, "tr", { class: grave ? "grave" : "" });
    for (const cell of cells) add(row, "td", {}, cell);
  }
}

function video(parent) {
  const keys = (data.shots[0].parts ?? []).map((_, i) => [`part ${i}`, colour(i)]);
  const section = card(parent, "Camera", "", keys), [image, layer] = layered(section, { alt: "The camera's view" });
  const controls = add(section, "div", { class: "controls" }), shots = data.shots;
  const button = add(controls, "button", {}, "Play");
  const slider = add(controls, "input", { type: "range", min: 0, max: shots.length - 1, value: 0, "aria-label": "Time" });
  const output = add(controls, "output");
  let origin = null;
  watchers.push((shot) => {
    image.src = shot.jpeg;
    markParts(layer, shot);
    output.textContent = `${shot.time.toFixed(2)} s, frame ${shot.frame}`;
  });
  const show = (index) => {
    slider.value = index;
    for (const watcher of watchers) watcher(shots[index]);
  };
  const at = (time) => Math.max(0, shots.findLastIndex((shot) => shot.time <= time));
  const pause = () => { origin = null; button.textContent = "Play"; };
  const play = () => {
    if (origin === null) return;
    const index = at(performance.now() / 1000 - origin);
    if (index !== +slider.value) show(index);
    index < shots.length - 1 ? requestAnimationFrame(play) : pause();
  };
  button.onclick = () => {
    if (origin !== null) return pause();
    origin = performance.now() / 1000 - shots[+slider.value < shots.length - 1 ? +slider.value : 0].time;
    button.textContent = "Pause";
    play();
  };
  seek = (time) => { pause(); show(at(time)); };
  slider.oninput = () => { pause(); show(+slider.value); };
}

function latentPath(parent) {
  const keys = [["last half second", colour(0)], ["plan", colour(2)], ["whole run", "var(--idle)"]];
  const path = usable(data.path), places = (rows) => rows.map((row) => row.slice(1));
  const plot = plane(card(parent, "Latent path", "", keys), places(path), 400);
  add(plot.svg, "polyline", { points: plot.trace(places(path)), stroke: "var(--idle)" });
  const tail = add(plot.svg, "polyline", { stroke: colour(0), style: "stroke-width:2.5" });
  const plan = add(plot.svg, "polyline", { class: "plan" }), dot = add(plot.svg, "circle", { fill: colour(0) });
  watchers.push((shot) => {
    const recent = places(path.filter(([time]) => time <= shot.time && time > shot.time - 0.5)), now = recent.at(-1);
    set(tail, { points: plot.trace(recent) });
    set(plan, { points: plot.trace(shot.plan ?? []) });
    set(dot, now ? { cx: plot.x(now[0]), cy: plot.y(now[1]), r: 5 } : { r: 0 });
  });
}

function timeline(parent) {
  const lanes = [...new Set(data.events.map((event) => event.lane))];
  const keys = [["driving", colour(2)], ["idle", "var(--idle)"], ["fault", "var(--bad)"]];
  const section = card(parent, "Faults", data.events.some((event) => event.grave) ? "" : "There were none.", keys);
  const plot = axes(section, { width: WIDE, height: 26 + 22 * lanes.length, xs: [0, data.end || 1], ys: [0, 1], unit: " s", bare: true });
  lanes.forEach((lane, i) => add(plot.svg, "text", { x: LEFT - 6, y: 19 + 22 * i, "text-anchor": "end" }, lane.slice(0, 14)));
  const table = add(section, "table"), head = add(add(table, "thead"), "tr"), body = add(table, "tbody");
  for (const name of ["from", "for", "where", "what"]) add(head, "th", {}, name);
  for (const { start, end, lane, text, grave } of data.events) {
    const fill = grave ? "var(--bad)" : text === "driving" ? colour(2) : "var(--idle)";
    const width = Math.max(2, plot.x(end) - plot.x(start));
    add(add(plot.svg, "rect", { x: plot.x(start), y: 7 + 22 * lanes.indexOf(lane), width, height: 16, fill }), "title", {}, text);
    const row = add(body, "tr", { class: grave ? "grave" : "" });
    for (const cell of [`${start.toFixed(2)} s`, `${(end - start).toFixed(2)} s`, lane, text]) add(row, "td", {}, cell);
    row.onclick = () => seek(start);
  }
  followTime(plot);
}

function latentMap(parent, { title, caption, dots, goal }) {
  const plot = plane(card(parent, title, caption), usable(dots), 350);
  for (const [a, b, away] of usable(dots)) {
    add(plot.svg, "circle", { cx: plot.x(a), cy: plot.y(b), r: 2.5, fill: colour(0), opacity: 1 - 0.85 * away });
  }
  add(plot.svg, "circle", { class: "ring", cx: plot.x(goal[0]), cy: plot.y(goal[1]), r: 8 });
}

document.title = `${data.title}: PC3 ${data.kind}`;
add(main, "h1", {}, data.title);
if (data.verdict) add(main, "p", { class: `verdict ${data.passed ? "passed" : ""}` }, data.verdict);
const facts = add(main, "dl");
for (const [name, value] of data.facts) {
  const fact = add(facts, "div");
  add(fact, "dt", {}, name);
  add(fact, "dd", {}, value);
}
for (const note of data.notes) add(main, "p", { class: "note" }, note);
const grid = add(main, "div", { class: "grid" });
if (data.shots?.length) video(grid);
if (data.path?.length) latentPath(grid);
if (data.visited) visited(grid, data.visited);
if (data.goal) add(card(grid, "Goal", "With the crop and the parts that the encoder watches."), "img", { src: data.goal, alt: "The goal" });
for (const one of data.tables ?? []) listing(main, one);
for (const one of data.charts) if (!one.x) chart(main, one);
const lower = data.shots?.length || data.tables ? add(main, "div", { class: "grid" }) : grid;
for (const map of data.maps ?? []) latentMap(lower, map);
for (const one of data.charts) if (one.x) chart(one.wide ? main : lower, one);
if (data.events?.length) timeline(main);
seek(0);
