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
    Object.assign(this, { element, data, onChange, test: null, sample: 0 });
    element.addEventListener("click", ({ target }) => {
      if ("close" in target.dataset) this.close();
      if (target.dataset.step) this.step(Number(target.dataset.step));
    });
    addEventListener("keydown", ({ key }) => key === "Escape" && this.close());
  }

  close() {
    this.element.hidden = true;
    document.body.classList.remove("inspecting");
    this.onChange((this.test = null), 0);
  }

  // The strongest sample between two places, or else the nearest.
  pick(panel, from, to, distance) {
    const own = panel.chart.spec.kind === "statistics" ? panel.spec.series[0] : null;
    const { x, y } = own ?? this.data.tests[panel.spec.test].t, middle = (from + to) / 2;
    let best = Math.min(search(x, middle), x.length - 1);
    if (best > 0 && middle - x[best - 1] < x[best] - middle) best--;
    for (let at = search(x, from); at < x.length && x[at] <= to; at++) {
      if (Math.abs(y[at]) > Math.abs(y[best])) best = at;
    }
    this.show(panel.spec.test, x[best], distance);
  }

  step(direction) {
    const { t, threshold } = this.data.tests[this.test];
    let at = direction > 0 ? search(t.x, this.sample + 1) : search(t.x, this.sample) - 1;
    while (at in t.x && Math.abs(t.y[at]) <= threshold) at += direction;
    if (at in t.x) this.show(this.test, t.x[at]);
  }

  show(number, sample, distance = null) {
    const test = this.data.tests[number], code = this.data.codes[test.code];
    const at = search(test.t.x, sample), t = test.t.x[at] === sample ? test.t.y[at] : null;
    const crosses = t !== null && Math.abs(t) > test.threshold;
    const size = t === null ? "" : Math.abs(t) >= this.data.infinity ? ": t is infinite" : `: t = ${t.toFixed(2)}`;
    const origin = test.origin === "unknown" ? "unknown origin" : test.origin;
    this.element.querySelector("h3").textContent = `${test.label}, ${test.unit} ${grouped(sample)}${size} (${origin})`;
    const causes = this.causes(test, code, sample, crosses, t);
    const cause = make("div", "cause", make("h4", "", "Root cause"), ...causes);
    if (distance && sample >= distance) {
      const where = code ? `: ${describe(code, stepAt(code, sample - distance))}` : "";
      cause.append(make("p", "", `${distance} earlier is ${test.unit} ${grouped(sample - distance)}${where}.`));
    }
    this.element.querySelector(".columns").replaceChildren(...(code ? [source(code, sample), disassembly(code, sample)] : []), cause);
    this.element.hidden = false;
    document.body.classList.add("inspecting");
    this.onChange((this.test = number), (this.sample = sample));
  }

  causes(test, code, sample, crosses, t) {
    if (test.invalid) return [make("p", "", `The test is invalid. ${test.invalid}`)];
    const step = code && stepAt(code, sample), exact = test.leaks.filter((leak) => leak.cycle === sample);
    // A loop's instruction is traced once, at its strongest cycle.
    const found = exact.length || !crosses ? exact : test.leaks.filter((leak) => code && stepAt(code, leak.cycle) === step);
    if (found.length) return found.map((leak) => explain(leak, code, sample));
    const threshold = `the threshold of ${test.threshold.toFixed(2)}`;
    if (!crosses) return [make("p", "", t === null ? "This page lacks this sample's t." : `None: this is under ${threshold}.`)];
    const why = !code ? "Stored traces do not say which instruction ran."
      : "No cause was traced here. That is done for a build's 200 strongest instructions, once a second run confirms them.";
    return [make("p", "", `This is over ${threshold}. ${why}`)];
  }
}

const stepAt = (code, sample) => code.steps[Math.max(0, Math.min(sample, code.steps.length - 1))];
const describe = (code, step) => `${code.instructions[step]} at ${code.sources[step]}`;

function explain(leak, code, sample) {
  const text = make("p", "", make("b", "", leak.cause), ` (${leak.kind}), in `, make("code", "", leak.instruction), ` at ${leak.source}.`);
  if (leak.stack.length) text.append(` That is ${leak.stack.join(", ")}.`);
  if (leak.earlier) text.append(" It replaces the value from ", make("code", "", leak.earlier.instruction), ` at ${leak.earlier.source}.`);
  if (leak.t === null) text.append(" This was found in the code, and not from t.");
  if (leak.pairedCycle !== null && code) text.append(` It pairs with cycle ${grouped(leak.pairedCycle)}: ${describe(code, stepAt(code, leak.pairedCycle))}.`);
  if (leak.cycle !== sample) text.append(` Traced in cycle ${grouped(leak.cycle)}, where |t| is ${leak.t ?? "not used"}.`);
  return text;
}

function source(code, sample) {
  const step = stepAt(code, sample), place = code.sources[step], colon = place.lastIndexOf(":");
  const line = Number(place.slice(colon + 1)), rows = [];
  for (let number = line - 3; number <= line + 3; number++) {
    const text = code.lines[`${place.slice(0, colon)}:${number}`];
    if (text !== undefined) rows.push(make("div", number === line ? "here" : "", `${String(number).padStart(4)}  ${text}`));
  }
  const body = rows.length ? make("div", "code", ...rows) : make("p", "", "The file could not be read.");
  return make("div", "source", make("h4", "", `${place}, in ${code.functions[step]}`), body);
}

// The instructions in the order in which they ran.
function disassembly(code, sample) {
  const row = (step, className) => make("div", className, `${code.pcs[step].toString(16)}  ${code.instructions[step]}`);
  const neighbours = (direction) => {
    const found = [stepAt(code, sample)];
    for (let at = sample; at in code.steps && found.length < 4; at += direction) {
      if (code.steps[at] !== found.at(-1)) found.push(code.steps[at]);
    }
    return found.slice(1).map((step) => row(step, ""));
  };
  const rows = [...neighbours(-1).reverse(), row(stepAt(code, sample), "here"), ...neighbours(1)];
  return make("div", "disassembly", make("h4", "", "Disassembly, as executed"), make("div", "code", ...rows));
}
