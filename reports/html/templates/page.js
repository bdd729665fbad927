// Unpacks the data, and draws the charts one by one, so that the page stays responsive.

async function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), (letter) => letter.charCodeAt(0));
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const code of data.codes) code.steps = runningSum(code.steps);
  for (const { kind, panels } of Object.values(data.charts)) {
    for (const { series, test } of panels) {
      for (const line of series) if (line.isTrace) line.x = runningSum(line.x);
      if (kind === "t" || kind === "controls") data.tests[test].t = series[0];
    }
  }
  return data;
}

async function start() {
  Bokeh.logger.set_level("warn");
  const data = await unpack();
  const charts = [...document.querySelectorAll(".chart")].map((element) => new Chart(element, data));
  const mark = (test, sample) => charts.forEach((chart) => chart.mark(test, sample));
  const inspector = new Inspector(document.getElementById("inspector"), data, mark);
  addEventListener("click", ({ target }) => {
    const { test, sample, leak } = target.dataset ?? {};
    if (sample) inspector.show(Number(test), Number(sample), { chosen: data.tests[test].leaks[leak] });
  });
  // A long listing opens at its first leak.
  for (const listing of document.querySelectorAll(".file[open] .listing")) {
    listing.scrollTop = (listing.querySelector("tr:is(.s3, .s4, .s5, .s6)")?.offsetTop ?? 0) - 120;
  }
  for (const chart of charts) {
    await chart.show(inspector);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.ready = "";
}

start();
