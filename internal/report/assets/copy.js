
// Copying a table as LaTeX, CSV or Markdown, in the forms that the commands print.

// A cell is its text, and for an estimate its figures by the ending of their CSV column.
function readCell(node) {
  const copy = node.cloneNode(true);
  copy.querySelectorAll(".badge").forEach((badge) => badge.remove());
  copy.querySelectorAll("div, small").forEach((part) => part.before(" "));
  const text = copy.textContent.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").trim();
  return { text, figures: node.figures ?? node.firstChild?.figures, numeric: node.matches("td") && /^([−+<$\d]|–$)/.test(text) };
}

// readTable leaves out the columns that only draw.
function readTable(node) {
  const rows = [...node.rows].map((row) => [...row.cells].map(readCell));
  return rows.map((row) => row.filter((_, i) => rows.slice(1).some((other) => other[i].text !== "")));
}

const isNumeric = (rows, column) => rows.some((row) => row[column].numeric);

function asMarkdown(rows, title, caption) {
  const escape = (text) => text.replace(/[\\`*_[\]<>|&~$#]/g, "\\$&");
  const [header, ...body] = rows.map((row) => `| ${row.map((cell) => (cell.figures ? cell.text : escape(cell.text))).join(" | ")} |`);
  const rule = `|${rows[0].map((_, i) => (isNumeric(rows, i) ? "--:" : "---")).join("|")}|`;
  return [`**${escape(title)}**`, "", header, rule, ...body, ...(caption ? ["", escape(caption)] : []), ""].join("\n");
}

function asCSV([header, ...body]) {
  const field = (text) => {
    const number = text.replace("−", "-").replace(/^\+|,(?=\d{3})/g, "");
    if (/^-?\d+(\.\d+)?(e-\d+)?$/.test(number)) return number;
    if (text === none) return "";
    // A spreadsheet would run such text as a formula.
    const safe = /^[=+\-@＝＋－＠]/.test(text) ? "'" + text : text;
    return /[",]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const endings = header.map((_, i) => distinct(["", ...body.flatMap((row) => Object.keys(row[i].figures ?? {}))]));
  const names = header.flatMap((cell, i) => endings[i].map((ending) => cell.text + ending));
  const records = body.map((row) => row.flatMap((cell, i) => endings[i].map((ending) => (cell.figures ?? { "": cell.text })[ending] ?? "")));
  return [names, ...records].map((record) => record.map(field).join(",") + "\n").join("");
}

// Brackets and stars are braced because \\ and \midrule would take them as arguments.
const latexSigns = {
  "\\": "\\textbackslash{}", "^": "\\textasciicircum{}", "~": "\\textasciitilde{}", "<": "\\textless{}", ">": "\\textgreater{}", "|": "\\textbar{}",
  "`": "\\textasciigrave{}", "[": "{[}", "]": "{]}", "*": "{*}", "−": "$-$", "–": "--", "“": "``", "”": "''",
};

function asLaTeX(rows, title, caption) {
  const escape = (text) => text.replace(/[\\^~<>|`[\]*−–“”{}$&#%_]/g, (sign) => latexSigns[sign] ?? "\\" + sign);
  const set = ({ text, figures }) => (figures ? escape(text).replace(/ (.*)/, " {\\scriptsize $1}") : escape(text));
  const [header, ...body] = rows.map((row) => row.map(set).join(" & ") + " \\\\");
  return [
    "% Needs \\usepackage{booktabs,graphicx}.", "\\begin{table}", "\\centering\\small", `\\caption{${escape(`${title}. ${caption}`.trim())}}`,
    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%", `\\begin{tabular}{${rows[0].map((_, i) => (isNumeric(rows, i) ? "r" : "l")).join("")}}`,
    "\\toprule", header, "\\midrule", ...body, "\\bottomrule", "\\end{tabular}}", "\\end{table}", "",
  ].join("\n");
}

function copyButtons(node, title) {
  const status = el("span", { role: "status" }, "Copy as");
  const button = (format, extension, write) => el("button", {
    type: "button", "aria-label": `Copy “${title}” as ${format}`,
    async onclick() {
      const text = write(readTable(node), title, node.closest(".card")?.querySelector(".caption")?.textContent ?? "");
      try {
        await navigator.clipboard.writeText(text);
        status.textContent = `Copied as ${format}`;
      } catch {
        // A page served over plain HTTP has no clipboard.
        download("table." + extension, new Blob([text]));
        status.textContent = `Saved as table.${extension}`;
      }
    },
  }, format);
  return el("div", { class: "copy" }, status, button("LaTeX", "tex", asLaTeX), button("CSV", "csv", asCSV), button("Markdown", "md", asMarkdown));
}
