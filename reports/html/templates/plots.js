// Draws one chart with BokehJS. Scales that are not linear are applied here, with fixed ticks.

const INK = "#1b2129", SOFT = "#566272", RULE = "#dde2e8", ALARM = "#D55E00";
const FONT = "sans-serif"; // for Bokeh's Helvetica, Firefox may take a serif
const STRIP = 0.12; // the share of a panel's height that the functions take
const DASHES = { solid: [], dashed: [7, 4], dotted: [2, 3] };
const NOTE_ROOM = 14; // pixels
const REACH = 6; // pixels from a click to its peak

function runningSum(steps) {
  let total = 0;
  return steps.map((step) => (total += step));
}

// The first index whose value is at least the wanted one.
function search(sorted, wanted) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

function scaleOf(axis, data) {
  if (axis.scale === "log") return (value) => Math.log10(Math.max(value, 1e-9));
  if (axis.scale === "linear") return (value) => value;
  return (value) => {
    const size = Math.abs(value) / data.linearUpTo;
    return Math.sign(value) * (size <= 1 ? size * data.linearDecades : data.linearDecades + Math.log10(size));
  };
}

// The indices in view: for each of so many stretches, those of its lowest and highest value.
function extremes(series, from, to, stretches) {
  const first = Math.max(0, search(series.x, from) - 1);
  const stop = Math.min(series.x.length, search(series.x, to) + 1);
  const width = Math.max(1, Math.floor((stop - first) / stretches)), kept = [];
  for (let start = first; start < stop; start += width) {
    let low = start, high = start;
    for (let at = start; at < Math.min(stop, start + width); at++) {
      if (series.y[at] < series.y[low]) low = at;
      if (series.y[at] > series.y[high]) high = at;
    }
    kept.push(...new Set([Math.min(low, high), Math.max(low, high)]));
  }
  return kept;
}

// Round multiples of 1, 2 or 5 between two values, about so many.
function roundTicks(from, to, count) {
  const rough = (to - from) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => (first + at) * step);
}

function styleAxis(drawn, axis, scale, label) {
  drawn.setv({
    axis_label_text_font: FONT, major_label_text_font: FONT,
    axis_label: label, axis_label_text_font_style: "normal", axis_label_text_font_size: "12px",
    axis_label_text_color: SOFT, axis_label_standoff: 2, major_label_text_color: SOFT,
    axis_line_color: SOFT, major_tick_line_color: SOFT, minor_tick_line_color: null,
    major_tick_in: 0, major_tick_out: 3, major_label_policy: new Bokeh.NoOverlap(),
  });
  if (axis.ticks) {
    drawn.ticker = new Bokeh.FixedTicker({ ticks: axis.ticks.map(([value]) => scale(value)) });
    drawn.major_label_overrides = new Map(axis.ticks.map(([value, text]) => [scale(value), text]));
  } else if (axis.whole) {
    drawn.ticker = new Bokeh.BasicTicker({ min_interval: 1, desired_num_ticks: innerWidth < 600 ? 3 : 6 });
    drawn.formatter = new Bokeh.NumeralTickFormatter({ format: "0,0" });
  } else {
    drawn.ticker = new Bokeh.BasicTicker({ desired_num_ticks: 4 });
  }
}

class Panel {
  constructor(chart, spec, element, isLast) {
    Object.assign(this, { chart, spec, element, painters: [] });
    const { x, y, overTime } = chart.spec;
    const range = (start, end) => new Bokeh.Range1d({ start, end, bounds: [start, end] });
    this.bottom = chart.y(y.low);
    this.top = chart.y(y.high);
    this.ceiling = this.top + (spec.bands.length ? STRIP * 1.3 * (this.top - this.bottom) : 0);
    const dimensions = overTime ? "width" : "both";
    this.zoom = new Bokeh.BoxZoomTool({ dimensions });
    this.pan = new Bokeh.PanTool({ dimensions });
    const wheel = new Bokeh.WheelZoomTool({ dimensions, modifiers: { ctrl: true }, maintain_focus: false });
    this.figure = Bokeh.Plotting.figure({
      sizing_mode: "stretch_both", toolbar_location: null, tools: [this.zoom, this.pan, wheel],
      x_range: range(...chart.whole), y_range: range(this.bottom, this.ceiling),
      min_border_left: 56, min_border_right: 12, min_border_top: 6, min_border_bottom: 4,
      outline_line_color: spec.heat ? RULE : null,
    });
    this.figure.toolbar.setv({ active_drag: this.zoom, active_scroll: wheel });
    const short = chart.spec.panels.length > 1 ? y.label.split(",")[0] : y.label;
    styleAxis(this.figure.below[0], x, chart.x, isLast ? x.label : null);
    styleAxis(this.figure.left[0], y, chart.y, short);
    if (x.factor) this.addTime(this.figure.below[0], x.factor);
    if (spec.bands.length) this.figure.left[0].bounds = [this.bottom, this.top];
    this.figure.xgrid.visible = this.figure.ygrid.visible = false;

    if (spec.heat) this.addHeat(spec.heat);
    spec.series.forEach((series) => this.addSeries(series));
    for (const { value, dash, mirrored } of spec.levels) {
      for (const level of mirrored ? [value, -value] : [value]) {
        const line = { dimension: "width", line_dash: DASHES[dash], line_color: INK, line_alpha: 0.8 };
        this.figure.add_layout(new Bokeh.Span({ location: chart.y(level), ...line }));
      }
    }
    spec.notes.forEach((note) => (note.points_at ? this.addLabel(note) : this.addNote(note)));
    if (spec.bands.length) this.addFunctions(spec.bands);
    this.cursor = new Bokeh.Span({ dimension: "height", line_color: INK, line_width: 1.5, visible: false });
    this.figure.add_layout(this.cursor);
    this.paint();
  }

  // A glyph whose data is made again for each view.
  add(glyph, columns, style, fill) {
    const source = new Bokeh.ColumnDataSource({ data: Object.fromEntries(columns.map((name) => [name, []])) });
    const fields = Object.fromEntries(columns.map((name) => [name, { field: name }]));
    this.figure[glyph]({ ...fields, ...(glyph === "text" && { text_font: FONT }), ...style, source });
    this.painters.push((...view) => {
      const rows = fill(...view);
      source.data = Object.fromEntries(columns.map((name, at) => [name, rows.map((row) => row[at])]));
    });
  }

  get view() {
    const { start, end } = this.figure.x_range;
    return [start, end, Math.max(100, this.element.clientWidth - 68)];
  }

  paint() {
    const { view } = this;
    this.painters.forEach((painter) => painter(...view));
  }

  addTime(axis, factor) {
    this.painters.push((from, to, pixels) => {
      const times = roundTicks(from * factor, to * factor, Math.max(3, pixels / 110));
      const labels = times.map((time) => [time / factor, (time + 0).toLocaleString("en-US", { maximumSignificantDigits: 12 })]);
      axis.setv({ ticker: new Bokeh.FixedTicker({ ticks: labels.map(([tick]) => tick) }), major_label_overrides: new Map(labels) });
    });
  }

  addSeries(series) {
    const { chart } = this, isInfinite = (at) => Math.abs(series.y[at]) >= chart.data.infinity;
    const height = (at) => (!isInfinite(at) ? chart.y(series.y[at]) : series.y[at] > 0 ? this.top : this.bottom);
    const point = (at) => [chart.x(series.x[at]), height(at)];
    let shown = [...series.x.keys()];
    if (series.isTrace) this.painters.push((...view) => (shown = extremes(series, ...view)));
    const points = () => shown.map(point);
    if (series.filled) {
      const outline = (from, to) => [[from, 0], ...points(), [to, 0]];
      const fill = () => outline(series.x[shown[0]], series.x[shown.at(-1)]);
      this.add("patch", ["x", "y"], { fill_color: series.colour, line_color: series.colour }, fill);
      return;
    }
    if (series.dash) {
      const width = series.isTrace ? 1 : 1.8 * series.size;
      const line = { line_color: series.colour, line_dash: DASHES[series.dash], line_width: width, line_join: "round" };
      this.add("line", ["x", "y"], line, points);
    }
    if (series.marker) {
      const marker = { cross: "x", ring: "circle" }[series.marker] ?? series.marker;
      const hollow = series.marker === "ring" ? { fill_alpha: 0 } : {};
      const size = (marker === "diamond" ? 9 : 7) * series.size;
      this.add("scatter", ["x", "y"], { marker, size, color: series.colour, ...hollow }, points);
    } else if (series.isTrace) {
      const sparse = (from, to, pixels) => (to - from < pixels / 8 ? points() : []);
      this.add("scatter", ["x", "y"], { size: 3.5, color: series.colour }, sparse);
    }
    if (shown.some(isInfinite)) this.addArrowheads(series, () => shown.filter(isInfinite));
    if (!series.alarm) return;
    this.add("scatter", ["x", "y"], { size: 9, fill_color: null, line_color: ALARM, line_width: 1.5 }, () => {
      const over = shown.filter((at) => Math.abs(series.y[at]) > series.alarm && !isInfinite(at));
      return over.length <= chart.data.mostRings ? over.map(point) : [];
    });
  }

  addArrowheads(series, infinite) {
    const inset = (this.top - this.bottom) * 0.03;
    this.add("scatter", ["x", "y", "marker"], { size: 8, color: INK }, () =>
      infinite().map((at) => {
        const x = this.chart.x(series.x[at]);
        return series.y[at] > 0 ? [x, this.top - inset, "triangle"] : [x, this.bottom + inset, "inverted_triangle"];
      }));
  }

  addLabel({ x, y, text, colour, points_at: [fromX, fromY] }) {
    this.add("line", ["x", "y"], { line_color: colour, line_alpha: 0.7, level: "underlay" }, () => [[fromX, fromY], [x, y]]);
    const style = { text_font_size: "11px", text_line_height: 1.1, text_color: INK, text_baseline: "middle", x_offset: 3 };
    this.add("text", ["x", "y", "text"], style, () => [[x, y, text]]);
  }

  addNote({ x, y, text }) {
    const style = { text_font_size: "12px", text_color: INK, text_align: "center", text_baseline: "bottom", y_offset: -2 };
    // Along a trace, a number gives way to a higher peak beside it, until zooming parts them.
    const isCovered = (from, to, pixels) =>
      this.spec.notes.some((other) => Math.abs(other.x - x) < (NOTE_ROOM * (to - from)) / pixels && (other.y - y || text - other.text) > 0);
    this.add("text", ["x", "y", "text"], style, (...view) => (isCovered(...view) ? [] : [[this.chart.x(x), this.chart.y(y), text]]));
  }

  addFunctions(bands) {
    const { functions } = this.chart.spec, bottom = this.ceiling - STRIP * (this.top - this.bottom);
    const boxes = bands.map(([start, stop, number]) => [start - 0.5, stop - 0.5, functions[number][1]]);
    this.add("quad", ["left", "right", "fill_color"], { bottom, top: this.ceiling, line_color: null }, () => boxes);
    const style = { y: (bottom + this.ceiling) / 2, text_font_size: "10px", text_align: "center", text_baseline: "middle" };
    this.add("text", ["x", "text", "text_color"], style, (from, to, pixels) =>
      bands.flatMap(([start, stop, number]) => {
        const [name, colour] = functions[number], left = Math.max(start - 0.5, from), right = Math.min(stop - 0.5, to);
        const fits = ((right - left) / (to - from)) * pixels > 5.6 * name.length + 4;
        return fits ? [[(left + right) / 2, name, parseInt(colour.slice(3, 5), 16) < 150 ? "#fff" : INK]] : [];
      }));
  }

  // The columns of the map that are in view, and how many make one drawn cell.
  heatColumns(from, to, pixels) {
    const { rows, left, width } = this.spec.heat, step = Math.ceil((4 * (to - from)) / width / pixels);
    const stop = Math.max(1, Math.min(rows[0].length, Math.ceil((to - left) / width)));
    const first = Math.max(0, Math.floor(Math.min((from - left) / width, stop - 1) / step) * step);
    return { first, stop, step };
  }

  // Cells narrower than a few pixels are merged into their strongest, so that none is skipped.
  addHeat({ rows, left, width, height }) {
    const columns = ["left", "right", "bottom", "top", "fill_color"];
    this.add("quad", columns, { line_color: null }, (...view) => {
      const { first, stop, step } = this.heatColumns(...view), cells = [];
      rows.forEach((row, number) => {
        for (let at = first; at < stop; at += step) {
          const shade = Math.max(...row.slice(at, at + step)), bottom = 0.5 + number * height;
          const right = left + Math.min(at + step, row.length) * width;
          if (shade) cells.push([left + at * width, right, bottom, bottom + height, this.chart.data.shades[shade]]);
        }
      });
      return cells;
    });
  }

  // The strongest pair of the drawn cell at a point, or without one, of all in view.
  strongestPair(x, y) {
    const { values, left, width, height } = this.spec.heat, within = (at, count) => Math.max(0, Math.min(Math.floor(at), count - 1));
    let { first, stop, step } = this.heatColumns(...this.view), rows = [...values.keys()], best = null;
    if (x !== undefined) {
      first = Math.floor(within((x - left) / width, values[0].length) / step) * step;
      stop = Math.min(first + step, values[0].length);
      rows = [within((y - 0.5) / height, values.length)];
    }
    for (const row of rows) {
      for (let column = first; column < stop; column++) {
        const t = values[row][column];
        if (best === null || t > best.t) best = { t, sample: left + 0.5 + column * width, distance: 1 + row * height, width, height };
      }
    }
    return best;
  }

  async show(inspector) {
    const view = await Bokeh.Plotting.show(this.figure, this.element), { element, spec } = this;
    if (spec.test === null) return;
    element.classList.add("inspectable");
    element.tabIndex = 0;
    element.setAttribute("role", "button");
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      if (spec.heat) inspector.showPair(spec.test, this.strongestPair());
      else inspector.pick(this, ...this.view);
    });
    let pressedAt = 0;
    element.addEventListener("pointerdown", (event) => (pressedAt = event.clientX), true);
    element.addEventListener("click", (event) => {
      const box = view.el.getBoundingClientRect(), { x_scale, y_scale, bbox } = view.frame;
      const across = event.clientX - box.left, down = event.clientY - box.top;
      if (Math.abs(event.clientX - pressedAt) > 4 || across < bbox.left - REACH) return;
      const reach = this.chart.spec.kind === "mean" ? 0 : REACH;
      if (spec.heat) inspector.showPair(spec.test, this.strongestPair(x_scale.invert(across), y_scale.invert(down)));
      else inspector.pick(this, x_scale.invert(across - reach), x_scale.invert(across + reach));
    }, true);
  }
}

class Chart {
  constructor(element, data) {
    Object.assign(this, { element, data, spec: data.charts[element.dataset.chart], panels: [] });
    this.x = scaleOf(this.spec.x, data);
    this.y = scaleOf(this.spec.y, data);
    this.whole = [this.x(this.spec.x.low), this.x(this.spec.x.high)];
  }

  get xRange() {
    return this.panels[0].figure.x_range;
  }

  async show(inspector) {
    const places = [...this.element.querySelectorAll(".panel")];
    this.panels = this.spec.panels.map((spec, at) => new Panel(this, spec, places[at], at === places.length - 1));
    await Promise.all(this.panels.map((panel) => panel.show(inspector)));
    let pending = 0;
    const follow = (leader) => {
      cancelAnimationFrame(pending);
      pending = requestAnimationFrame(() => {
        for (const name of this.spec.overTime ? ["x_range"] : ["x_range", "y_range"]) {
          const { start, end } = leader.figure[name];
          this.panels.forEach(({ figure }) => figure[name].setv({ start, end }));
        }
        if (this.spec.overTime) this.panels.forEach((panel) => panel.paint());
        this.element.dataset.view = `${this.xRange.start} ${this.xRange.end}`;
      });
    };
    for (const panel of this.panels) {
      for (const name of ["x_range", "y_range"]) panel.figure[name].change.connect(() => follow(panel));
    }
    addEventListener("resize", () => follow(this.panels[0]));
    this.element.dataset.view = this.whole.join(" ");
    this.element.querySelector(".tools").addEventListener("click", ({ target }) => this.use(target));
  }

  use(button) {
    const { start, end } = this.xRange, span = end - start, middle = (start + end) / 2;
    const chosen = this.panels.find(({ cursor }) => cursor.visible && cursor.location > start && cursor.location < end);
    const moves = {
      in: () => this.look(chosen ? chosen.cursor.location : middle, span / 3),
      out: () => this.look(middle, span * 3),
      left: () => this.look(middle - span / 2, span),
      right: () => this.look(middle + span / 2, span),
      reset: () => {
        this.look(middle, Infinity);
        this.panels.forEach(({ figure, bottom, ceiling }) => figure.y_range.setv({ start: bottom, end: ceiling }));
      },
      drag: () => {
        const pans = button.getAttribute("aria-pressed") !== "true";
        button.setAttribute("aria-pressed", pans);
        this.panels.forEach((panel) => ((pans ? panel.pan : panel.zoom).active = true));
      },
    };
    moves[button.dataset.tool]?.();
  }

  look(middle, wanted) {
    const [low, high] = this.whole, span = Math.min(Math.max(wanted, this.spec.overTime ? 4 : 0), high - low);
    const start = Math.min(Math.max(middle - span / 2, low), high - span);
    this.panels.forEach(({ figure }) => figure.x_range.setv({ start, end: start + span }));
  }

  mark(test, sample) {
    for (const panel of this.panels) panel.cursor.setv({ location: sample, visible: panel.spec.test === test && test !== null });
    if (!this.panels.some(({ cursor }) => cursor.visible)) return;
    const { start, end } = this.xRange;
    if (sample < start || sample > end) this.look(sample, end - start);
  }
}
