
// How each run was made.

function facts(pairs) {
  return el("dl", { class: "facts" }, pairs.filter(([, value]) => value).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

function changedSettings(settings, base) {
  return distinct([...Object.keys(settings), ...Object.keys(base)]).sort()
    .filter((key) => settings[key] !== base[key])
    .map((key) => el("code", {}, `${key} = ${settings[key] ?? "(unset)"}`));
}

function runCard(run, index) {
  const spec = { id: `run-${index}`, title: [runName(index), " ", isBaseline(index) && chip("baseline")] };
  const { origin, count } = run, base = runs[report.baseline].origin;
  const questions = ["Questions", `${whole(count.questions)}: ${whole(count.refused)} refused, ${whole(count.failed)} failed, ${whole(count.missing)} missing`];
  if (!origin) return card(spec, facts([questions, ["Source", "An answers file, which does not say how it was made."]]));

  const { build } = origin, changes = base ? changedSettings(origin.settings, base.settings) : [];
  const roles = Object.entries(origin.models ?? {});
  const models = distinct(roles.map(([, model]) => model)).map((model) =>
    el("div", {}, model, " ", el("span", { class: "quiet" }, roles.filter(([, m]) => m === model).map(([role]) => role).join(", "))));
  const usage = origin.usage ?? [];
  return card(spec, facts([
    ["Changes", changes.length > 0 && changes], questions, ["System", origin.system], ["Models", models],
    ["Data", [origin.sample && "the built-in sample, ", `SHA-256 ${origin.checksum.slice(0, 12)}`]],
    ["Build", [build.commit?.slice(0, 12) ?? build.version, build.modified && " with uncommitted changes", `, ${build.go}`]],
    ["Folder", origin.folder],
  ]),
  usage.length > 0 && disclosure("What the run spent", () => table("What the run spent", ["role", "model", "calls", "cached", "tokens in", "tokens out", "cost"],
    usage.map((u) => [u.role, u.model, ...[u.calls, u.cached_calls, u.input_tokens, u.output_tokens].map(whole), dollars([u])]))),
  disclosure("All settings", () => facts(Object.entries(origin.settings))));
}

const runsView = () => el("div", { class: "findings" }, runs.map(runCard));
