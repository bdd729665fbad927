// The sheet that tells what happened at one sample. Text only ever goes in as text nodes.

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const grouped = (number) => number.toLocaleString("en-US");

class Inspector {
  constructor(element, data, onChange) {
    Object.assign(this, { element, data, onChange, test: null, sample: 0, opener: null });
    element.addEventListener("click", ({ target }) => {
      if ("close" in target.dataset) this.close();
      if (target.dataset.step) this.step(Number(target.dataset.step));
    });
    addEventListener("keydown", ({ key }) => key === "Escape" && !element.hidden && this.close());
  }

  close() {
    if (this.element.contains(document.activeElement)) this.opener.focus({ preventScroll: true });
    this.element.hidden = true;
    document.body.classList.remove("inspecting");
    this.onChange((this.test = null), 0);
  }

  // The strongest sample between two places, or else the nearest.
  pick(panel, from, to) {
    const isOfOne = panel.chart.spec.kind === "statistics";
    const { x, y } = isOfOne ? panel.spec.series[0] : this.data.tests[panel.spec.test].t, middle = (from + to) / 2;
    let best = Math.min(search(x, middle), x.length - 1);
    if (best > 0 && middle - x[best - 1] < x[best] - middle) best--;
    for (let at = search(x, from); at < x.length && x[at] <= to; at++) {
      if (Math.abs(y[at]) > Math.abs(y[best])) best = at;
    }
    this.show(panel.spec.test, x[best], isOfOne ? { statistic: panel.spec.title, t: y[best] } : {});
  }

  step(direction) {
    const { t, threshold } = this.data.tests[this.test];
    let at = direction > 0 ? search(t.x, this.sample + 1) : search(t.x, this.sample) - 1;
    while (at in t.x && Math.abs(t.y[at]) <= threshold) at += direction;
    if (at in t.x) this.show(this.test, t.x[at]);
  }

  // `chosen` is the leak that was asked for, where a sample has several.
  show(number, sample, { chosen, statistic, t } = {}) {
    const test = this.data.tests[number], code = this.data.codes[test.code], at = search(test.t.x, sample);
    t ??= test.t.x[at] === sample ? test.t.y[at] : null;
    const exact = test.leaks.filter((leak) => leak.cycle === sample), crosses = Math.abs(t) > test.threshold;
    // A loop's instruction is traced once, at its strongest cycle.
    const alike = (leak) => code && stepAt(code, leak.cycle) === stepAt(code, sample);
    const found = exact.length || !crosses ? exact : test.leaks.filter(alike);
    const size = t === null ? "" : `: ${statistic ? `${statistic} ` : ""}t ${this.equals(t)}`;
    const leaks = chosen ? [chosen, ...found.filter((leak) => leak !== chosen)] : found;
    this.open(number, sample, `${test.unit} ${grouped(sample)}${size}`, t, leaks);
  }

  // A cell of the map may stand for `width` samples and `height` distances.
  showPair(number, { t, sample, distance, width, height }) {
    const test = this.data.tests[number], code = this.data.codes[test.code], earlier = sample - distance;
    const span = (first, count) => grouped(first) + (count > 1 ? ` to ${grouped(first + count - 1)}` : "");
    if (earlier + width <= test.t.x[0]) {
      this.open(number, sample, `${test.unit} ${grouped(sample)}`, null, [], `No ${test.unit} lies ${distance} before it, so this is no pair.`);
      return;
    }
    const isInCell = ({ cycle, pairedCycle }) =>
      pairedCycle !== null && cycle >= sample && cycle < sample + width && cycle - pairedCycle >= distance && cycle - pairedCycle < distance + height;
    const pair = width * height > 1 ? `${span(sample, width)} with those ${span(distance, height)} earlier: the largest` : `${grouped(earlier)} and ${grouped(sample)}:`;
    this.open(number, sample, `${test.unit}s ${pair} |t| ${this.equals(t)}`, t, test.leaks.filter(isInCell));
    if (!code || width * height > 1) return;
    this.element.querySelector(".cause").append(make("p", "", `Cycle ${grouped(earlier)} is ${describe(code, stepAt(code, earlier))}.`));
  }

  equals(t) {
    return Math.abs(t) >= this.data.infinity ? "is infinite" : `= ${t.toFixed(2)}`;
  }

  // The source and the disassembly are those of the first leak, if there is one.
  open(number, sample, heading, t, leaks, remark) {
    const { element } = this, test = this.data.tests[number], code = this.data.codes[test.code];
    const origin = test.origin === "unknown" ? "unknown origin" : test.origin, leak = test.invalid ? undefined : leaks[0];
    const causes = leak ? leaks.map((found) => explain(found, code, sample)) : [make("p", "", remark ?? withoutCause(test, code, t))];
    const columns = [make("div", "cause", make("h4", "", "Root cause"), ...causes)];
    if (code) {
      const own = leak ? sampleOf(code, leak, sample) : sample, step = stepAt(code, own ?? sample);
      const place = leak?.source ?? code.sources[step];
      columns.unshift(source(code, place, own === null ? null : code.functions[step], number), disassembly(code, own, leak));
    } else if (leak?.text) {
      columns.unshift(make("div", "source", make("h4", "", leak.source), make("div", "code", make("div", "here", leak.text))));
    }
    if (!element.contains(document.activeElement)) this.opener = document.activeElement;
    element.querySelector("h3").textContent = `${test.label}, ${heading} (${origin})`;
    element.querySelector(".columns").replaceChildren(...columns);
    element.hidden = false;
    document.body.classList.add("inspecting");
    if (!element.contains(document.activeElement)) element.focus({ preventScroll: true });
    this.onChange((this.test = number), (this.sample = sample));
  }
}

const stepAt = (code, sample) => code.steps[Math.max(0, Math.min(sample, code.steps.length - 1))];
const describe = (code, step) => `${code.instructions[step]} at ${code.sources[step]}`;

// The nearest sample of a leak's instruction. Its operands reach the buses while the one before it still runs.
function sampleOf(code, leak, sample) {
  for (let distance = 0; distance < code.steps.length; distance++) {
    const found = [sample + distance, sample - distance].find((at) => code.pcs[code.steps[at]] === leak.pc);
    if (found !== undefined) return found;
  }
  return null;
}

function withoutCause(test, code, t) {
  if (test.invalid) return `The test is invalid. ${test.invalid}`;
  if (t === null) return "This page lacks this sample's t.";
  const threshold = `the threshold of ${test.threshold.toFixed(2)}`;
  if (Math.abs(t) <= test.threshold) return `None: this is under ${threshold}.`;
  const why = !code ? "Stored traces do not say which instruction ran."
    : "No cause was traced here. That is done for a build's 200 strongest instructions, once a second run confirms them.";
  return `This is over ${threshold}. ${why}`;
}

function explain(leak, code, sample) {
  const text = make("p", "", make("b", "", leak.cause), ` (${leak.kind}), in `, make("code", "", leak.instruction), ` at ${leak.source}.`);
  if (leak.stack.length) text.append(` That is ${leak.stack.join(", ")}.`);
  if (leak.earlier) text.append(" It replaces the value from ", make("code", "", leak.earlier.instruction), ` at ${leak.earlier.source}.`);
  if (leak.t === null) text.append(" This was found in the code, and not from t.");
  if (leak.pairedCycle !== null && code) text.append(` It pairs with cycle ${grouped(leak.pairedCycle)}: ${describe(code, stepAt(code, leak.pairedCycle))}.`);
  if (leak.cycle !== sample) text.append(` Traced in cycle ${grouped(leak.cycle)}, where |t| is ${leak.t ?? "not used"}.`);
  return text;
}

// A button that leads to a line in the listing of that test, or nothing if it has none.
function linkToListing(name, line, test) {
  const file = [...document.querySelectorAll(".file")].find(({ dataset }) => dataset.file === name && dataset.tests.split(" ").includes(`${test}`));
  const row = [...(file?.querySelectorAll(".line") ?? [])].find((cell) => cell.textContent === `${line}`)?.parentElement;
  if (!row) return "";
  const link = make("button", "link", "Show in the listing");
  link.addEventListener("click", () => {
    document.querySelector(".listing .chosen")?.classList.remove("chosen");
    row.classList.add("chosen");
    file.open = true;
    file.scrollIntoView();
    file.querySelector(".listing").scrollTop = row.offsetTop - 120;
    row.tabIndex = -1;
    row.focus();
  });
  return link;
}

function source(code, place, inFunction, test) {
  const colon = place.lastIndexOf(":"), line = Number(place.slice(colon + 1)), rows = [];
  for (let number = line - 3; number <= line + 3; number++) {
    const text = code.lines[`${place.slice(0, colon)}:${number}`];
    if (text !== undefined) rows.push(make("div", number === line ? "here" : "", `${String(number).padStart(4)}  ${text}`));
  }
  const body = rows.length ? make("div", "code", ...rows) : make("p", "", "The file could not be read.");
  return make("div", "source", make("h4", "", inFunction ? `${place}, in ${inFunction}` : place, linkToListing(place.slice(0, colon), line, test)), body);
}

// The instructions in the order in which they ran. A leak's own may lie outside the tested cycles.
function disassembly(code, sample, leak) {
  const row = (step, className) => make("div", className, `${code.pcs[step].toString(16)}  ${code.instructions[step]}`);
  const neighbours = (direction) => {
    const found = [stepAt(code, sample)];
    for (let at = sample; at in code.steps && found.length < 4; at += direction) {
      if (code.steps[at] !== found.at(-1)) found.push(code.steps[at]);
    }
    return found.slice(1).map((step) => row(step, ""));
  };
  const rows = sample === null ? [make("div", "here", `${leak.pc.toString(16)}  ${leak.instruction}`)]
    : [...neighbours(-1).reverse(), row(stepAt(code, sample), "here"), ...neighbours(1)];
  return make("div", "disassembly", make("h4", "", "Disassembly, as executed"), make("div", "code", ...rows));
}
