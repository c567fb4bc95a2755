// Draws marks and lines on a canvas, and keeps the camera. It knows nothing of communities.

const INK = "#1c2430";
const NEGATIVE = "#d0021b";
const DASHES = [5, 3];
const MARGIN = 34;
const CORNER = { across: 170, down: 68 }; // a mark whose centre is in it may lie under the zoom buttons
const MOST_LABELS = 150;
const PIXELS_PER_LABEL = 60;
const LABEL_FONT = "12px system-ui, sans-serif";
const MOST_ARROWS = 600;
const HALF_SQUARE = Math.sqrt(Math.PI) / 2; // of a square with the area of a unit circle
const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 200];

const box = (x, y, across, down = across) => ({ x, y, across, down });
const touches = (one, boxes) =>
  boxes.some(({ x, y, across, down }) => Math.abs(x - one.x) < across + one.across && Math.abs(y - one.y) < down + one.down);

function stripes(context) {
  const tile = element("canvas", { width: 1, height: 4 }).getContext("2d");
  tile.fillStyle = "#fff";
  tile.fillRect(0, 0, 1, 2);
  const pattern = context.createPattern(tile.canvas, "repeat");
  pattern.setTransform(new DOMMatrix().rotate(-45));
  return pattern;
}

class Viewer {
  constructor(canvas, mostLines) {
    Object.assign(this, { canvas, mostLines, context: canvas.getContext("2d") });
    this.slices = []; // for each mark, the colour and amount of each slice, and whether it is striped
    this.kept = null; // a set of marks, while the others are faded
    this.selected = -1;
    new ResizeObserver(() => this.measure()).observe(canvas);
  }

  // `marks` has x and y in [0, 1], a label, and a size (its radius, in `unit`s) for each mark. `lines` are Ties.
  // Marks that form an outline have their lines within it, so they are labelled outside it and seen whole.
  place(marks, lines) {
    Object.assign(this, { marks, lines, count: marks.x.length, hovered: -1 });
    this.largestFirst = upTo(this.count).sort((a, b) => marks.size[b] - marks.size[a]);
    this.measure();
    this.fit();
  }

  // The mark, or -1, and the lines from it that stand out.
  select(mark, ownLines) {
    Object.assign(this, { selected: mark, ownLines });
    this.near = ownLines && new Set([...ownLines.sources, ...ownLines.targets]);
    this.redraw();
  }

  measure() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return; // hidden, as in print
    Object.assign(this, { width, height });
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const [across, down] = [this.marks.x, this.marks.y].map((axis) => Math.max(0.1, ...axis));
    this.scale = Math.min((width - Math.min(2 * MARGIN, width / 9)) / across, (height - 2 * MARGIN) / down);
    const isInCorner = (x, mark) =>
      width / 2 - (x - across / 2) * this.scale < CORNER.across && height / 2 + (this.marks.y[mark] - down / 2) * this.scale < CORNER.down;
    if (this.marks.x.some(isInCorner)) this.scale = (height - 2 * CORNER.down) / down;
    this.unit = Math.min(13, Math.max(this.marks.areGroups ? 0.5 : 1.5, this.marks.unit * this.scale));
    this.redraw();
  }

  x(mark) {
    return this.width / 2 + (this.marks.x[mark] - this.centreX) * this.scale * this.zoom;
  }

  y(mark) {
    return this.height / 2 + (this.marks.y[mark] - this.centreY) * this.scale * this.zoom;
  }

  radius(mark) {
    const growth = Math.min(this.zoom ** 0.45, Math.max(1, 10 / this.unit));
    return this.unit * growth * this.marks.size[mark];
  }

  look(centreX, centreY, zoom) {
    Object.assign(this, { centreX, centreY, zoom: Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, zoom)) });
    this.canvas.classList.toggle("zoomed", this.zoom > 1.05);
    this.redraw();
  }

  // These marks, or else all.
  fit(some = []) {
    const marks = some.length ? some : this.largestFirst;
    const [[left, right], [top, bottom]] = [this.marks.x, this.marks.y].map((axis) => {
      const places = marks.map((mark) => axis[mark]);
      return [Math.min(...places), Math.max(...places)];
    });
    const room = Math.min((this.width - 4 * MARGIN) / (right - left), (this.height - 4 * MARGIN) / (bottom - top));
    const zoom = marks.length === this.count ? 1 : Math.min(Math.max(1, room / this.scale), 20 / this.unit);
    this.look((left + right) / 2, (top + bottom) / 2, zoom);
  }

  pan(across, down) {
    const pixels = this.scale * this.zoom;
    this.look(this.centreX - across / pixels, this.centreY - down / pixels, this.zoom);
  }

  // Bring a mark into view, and near enough to tell from its neighbours.
  reveal(mark) {
    const zoom = Math.max(this.zoom, this.marks.isOutline ? 0 : 5 / this.unit);
    if (zoom > this.zoom || !this.isInView(mark)) this.look(this.marks.x[mark], this.marks.y[mark], zoom);
  }

  // The point under (x, y) stays there.
  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.look(this.centreX, this.centreY, this.zoom * factor);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  markAt(x, y, slack) {
    let [found, nearest] = [-1, Infinity];
    for (const mark of this.kept ?? this.largestFirst) {
      const distance = Math.hypot(this.x(mark) - x, this.y(mark) - y);
      if (distance < nearest && distance <= this.radius(mark) + slack) [found, nearest] = [mark, distance];
    }
    return found;
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    const { context, kept, selected, near, lines, ownLines } = this;
    const isKept = (mark) => !kept || kept.has(mark);
    const isLit = (mark) => mark === selected || (near ? near.has(mark) : isKept(mark));
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);

    const shown = upTo(lines.count).filter((at) => isKept(lines.sources[at]) && isKept(lines.targets[at]));
    const stride = Math.ceil(shown.length / this.mostLines);
    const sample = shown.filter((_, place) => place % stride === 0);
    const opacity = Math.min(0.5, Math.max(0.04, (this.scale / 70) * Math.sqrt(this.zoom / sample.length)));
    this.drawLines(lines, sample, "#5d6878", near ? opacity / 3 : opacity);
    if (ownLines) this.drawLines(ownLines, upTo(ownLines.count), INK, ownLines.count > 100 ? 0.25 : 0.6);

    const inView = this.largestFirst.filter((mark) => this.isInView(mark));
    for (const mark of inView) if (!isLit(mark)) this.drawMark(mark, isKept(mark) ? 0.25 : 0.08);
    const lit = inView.filter(isLit);
    for (const mark of this.marks.areGroups ? lit : [...lit].reverse()) this.drawMark(mark, 1);
    const singled = [...new Set([this.hovered, selected])].filter((mark) => mark >= 0);
    for (const mark of singled) this.drawMark(mark, 1, true);
    this.drawLabels([...new Set([...singled, ...lit])], lit.length <= 20 ? Infinity : singled.length);
  }

  isInView(mark) {
    const [x, y, radius] = [this.x(mark), this.y(mark), this.radius(mark)];
    return x > -radius && y > -radius && x < this.width + radius && y < this.height + radius;
  }

  drawLines(lines, shown, colour, opacity) {
    const { context } = this;
    context.globalAlpha = opacity;
    for (const line of shown) {
      const [source, target, isNegative] = [lines.sources[line], lines.targets[line], lines.weight(line) < 0];
      context.strokeStyle = context.fillStyle = isNegative ? NEGATIVE : colour;
      context.lineWidth = lines.width(line);
      context.setLineDash(isNegative ? DASHES : []);
      context.beginPath();
      context.moveTo(this.x(source), this.y(source));
      context.lineTo(this.x(target), this.y(target));
      context.stroke();
      if (lines.directed && shown.length <= MOST_ARROWS) this.drawArrowhead(source, target);
    }
    context.setLineDash([]);
  }

  drawArrowhead(source, target) {
    const { context } = this;
    const [tip, length] = [this.radius(target) + 1, Math.min(9, 3 + this.radius(target) / 2)];
    context.save();
    context.translate(this.x(target), this.y(target));
    context.rotate(Math.atan2(this.y(source) - this.y(target), this.x(source) - this.x(target)));
    context.beginPath();
    context.moveTo(tip, 0);
    context.lineTo(tip + length, length / 3);
    context.lineTo(tip + length, -length / 3);
    context.fill();
    context.restore();
  }

  drawMark(mark, opacity, isRinged = false) {
    const { context } = this;
    const [x, y, radius, slices] = [this.x(mark), this.y(mark), this.radius(mark), this.slices[mark]];
    const total = slices.reduce((sum, [, amount]) => sum + amount, 0);
    let angle = -Math.PI / 2;
    const isSquare = this.marks.isSquare?.[mark];
    const outline = (reach) => {
      const half = HALF_SQUARE * reach;
      context.beginPath();
      if (isSquare) context.rect(x - half, y - half, 2 * half, 2 * half);
      else context.arc(x, y, reach, 0, 2 * Math.PI);
    };
    context.globalAlpha = opacity;
    if (isSquare) {
      context.save();
      outline(radius);
      context.clip();
    }
    for (const [colour, amount, isStriped] of slices) {
      context.fillStyle = colour;
      context.beginPath();
      context.moveTo(x, y);
      context.arc(x, y, isSquare ? 2 * radius : radius, angle, (angle += (2 * Math.PI * amount) / total));
      context.fill();
      if (!isStriped) continue;
      context.fillStyle = this.stripes ??= stripes(context);
      context.fill();
    }
    if (isSquare) context.restore();
    context.strokeStyle = isRinged ? INK : "#fff";
    context.lineWidth = isRinged ? 2 : Math.min(1.2, radius / 6);
    outline(radius + (isRinged ? 2 : 0));
    context.stroke();
  }

  // In order of priority, each where it covers no other label and, if it can, no mark. A crowd gets only a few.
  drawLabels(marks, nInsisting) {
    const { context } = this;
    const isCrowd = marks.length > MOST_LABELS;
    const discs = marks.map((mark) => box(this.x(mark), this.y(mark), 0.85 * this.radius(mark)));
    const taken = [];
    Object.assign(context, { globalAlpha: 1, lineWidth: 3, lineJoin: "round", strokeStyle: "#ffffffe6" });
    Object.assign(context, { fillStyle: INK, font: LABEL_FONT, textAlign: "center", textBaseline: "middle" });
    for (const [rank, mark] of marks.slice(0, MOST_LABELS).entries()) {
      const text = shortened(this.marks.labels[mark], 24);
      const [half, radius] = [context.measureText(text).width / 2 + 2, this.radius(mark) + 1];
      const first = this.marks.isOutline && this.marks.x[mark] < 0.5 ? -1 : 1;
      const free = [[first, 0], [-first, 0], [0, -1], [0, 1]]
        .map(([x, y]) => box(this.x(mark) + x * (half + radius), this.y(mark) + y * (7 + radius), half, 7))
        .filter((place) => place.x >= half && place.x <= this.width - half && !touches(place, taken));
      const inside = this.marks.areGroups && half + 4 < radius ? box(this.x(mark), this.y(mark), half, 7) : null;
      const place = inside ?? free.find((place) => !touches(place, discs)) ?? (rank < nInsisting && free[0]);
      if (!place) continue;
      context.strokeText(text, place.x, place.y);
      context.fillText(text, place.x, place.y);
      if (taken.push(place) >= this.width / PIXELS_PER_LABEL && isCrowd) break;
    }
  }
}
