
// Cards, and figures that fit their card and can be saved for a slide.

function card({ id, title, caption, controls, wide }, ...content) {
  return el("section", { id, class: wide ? "card wide" : "card", "aria-labelledby": id + "-title" },
    el("div", { class: "card-head" }, el("h2", { id: id + "-title" }, title), controls),
    content, caption && el("p", { class: "caption" }, caption));
}

// figure is a card around a chart. draw(width) returns {marks, height}, and
// numbers() the same figures as a table's header and rows.
function figure(spec) {
  const holder = el("div", { class: "chart" });
  holder.draw = (width) => {
    const { marks, height } = spec.draw(width);
    fill(holder, canvas(width, height, { role: "img", "aria-label": `${spec.title}. A table of its numbers follows.` }, marks));
  };
  const numbers = disclosure("Numbers", () => table(spec.title, ...spec.numbers()));
  return build(card(spec, holder), {}, [el("div", { class: "card-foot" }, numbers, saveButtons(spec))]);
}

function saveButtons(spec) {
  const button = (format, save) =>
    el("button", { type: "button", "aria-label": `Save “${spec.title}” as ${format}`, onclick: () => save(spec) }, format);
  return el("div", { class: "save" }, button("SVG", saveSVG), button("PNG", savePNG));
}

function drawCharts() {
  const holders = [...document.querySelectorAll(".chart")];
  const widths = holders.map((holder) => Math.max(240, holder.clientWidth));
  holders.forEach((holder, i) => holder.draw(widths[i]));
}

function canvas(width, height, attributes, ...marks) {
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": fontFamily, ...attributes }, marks);
}

// slide is a figure with its title and caption, at a size that does not depend on the window.
function slide({ title, caption, draw, wide, width = wide ? 900 : 620 }) {
  const margin = 24;
  const { marks, height } = draw(width);
  const lines = wrap(caption, width, 11), chartTop = margin + 34, captionTop = chartTop + height + 14;
  const size = { width: width + 2 * margin, height: Math.ceil(captionTop + 15 * lines.length + margin - 8) };
  const image = canvas(size.width, size.height, {},
    svg("rect", { ...size, fill: colour("card") }),
    label(margin, margin + 8, shorten(title, width, 17), { ink: "text", size: 16, weight: 600 }),
    svg("g", { transform: `translate(${margin},${chartTop})` }, marks),
    lines.map((text, i) => label(margin, captionTop + 15 * i, text, { size: 11 })));
  // XML has no way to write most control characters.
  const text = new XMLSerializer().serializeToString(image).replace(/[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "");
  return { text, ...size };
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function saveSVG(spec) {
  download(spec.id + ".svg", new Blob([slide(spec).text], { type: "image/svg+xml" }));
}

async function savePNG(spec) {
  const sharpness = 3;
  const { text, width, height } = slide(spec);
  const image = el("img", { src: "data:image/svg+xml," + encodeURIComponent(text) });
  await image.decode();
  const bitmap = el("canvas", { width: width * sharpness, height: height * sharpness });
  bitmap.getContext("2d").drawImage(image, 0, 0, bitmap.width, bitmap.height);
  bitmap.toBlob((blob) => download(spec.id + ".png", blob));
}

// withIntervals ends a caption by saying what its intervals are.
function withIntervals(caption, estimates, mark = "Lines") {
  if (!estimates.some((estimate) => estimate?.clustered_interval)) return `${caption} ${mark} are 95% intervals over questions.`;
  return caption + (mark === "Bands" ? " Bands are 95% intervals over conversations, or over questions where there are fewer than five." :
    " Thick lines are 95% intervals over questions, thin ones over conversations.");
}

// withFailures keeps failures in a caption, which goes wherever a saved figure does.
function withFailures(caption, shown = runs, fate = "score 0") {
  const failing = shown.filter(unanswered).map((run) => `${run.name} (${whole(unanswered(run))})`);
  return failing.length > 0 ? `${caption} Failed or missing answers ${fate}: ${failing.join(", ")}.` : caption;
}
