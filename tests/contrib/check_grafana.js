// Usage: node check_grafana.js < dashboards.json
//
// Reads a JSON array of dashboards, and prints for each an array of the ways in which it departs from
// the types of @grafana/schema. NODE_PATH says where that package and typescript are.
"use strict";

const fs = require("fs");
const path = require("path");
const ts = require("typescript");

const types = path.join(path.dirname(require.resolve("@grafana/schema/package.json")), "dist/types");
const panelTypes = ["text", "stat", "bargauge", "timeseries"];

// The schema takes any options in a panel, and has the real ones apart, by the panel's type. Grafana
// gives a default to each option that is left out. The package has no type for a Prometheus query,
// so its four keys are named here.
const preamble = `
import * as schema from "${types}/index";
import * as raw from "${types}/raw/dashboard/x/types.gen";
${panelTypes.map((type) =>
    `import * as ${type} from "${types}/raw/composable/${type}/panelcfg/x/types.gen";`).join("\n")}

// JSON holds the value of an enum's member, where TypeScript wants the member itself.
type Json<T> = T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

type Target = schema.DataQuery & { expr: string; legendFormat?: string; instant: boolean; range: boolean };
type Panel<Type, Options, Custom = never> = Omit<raw.Panel, "type" | "options" | "targets" | "fieldConfig"> & {
  type: Type;
  options: Partial<Options>;
  targets?: Target[];
  fieldConfig?: Omit<raw.FieldConfigSource, "defaults"> & {
    defaults: Omit<raw.FieldConfig, "custom"> & { custom?: Custom };
  };
};
type Dashboard = Json<Omit<raw.Dashboard, "panels"> & {
  panels: (raw.RowPanel | Panel<"text", text.Options> | Panel<"stat", stat.Options> |
    Panel<"bargauge", bargauge.Options> | Panel<"timeseries", timeseries.Options, timeseries.FieldConfig>)[];
}>;
`;

const dashboards = JSON.parse(fs.readFileSync(0, "utf8"));
// Only in an object literal does TypeScript refuse unknown keys, so each dashboard becomes one.
const sources = new Map(dashboards.map((dashboard, i) => [
  path.join(types, `dashboard${i}.ts`),
  `${preamble}export const dashboard: Dashboard = ${JSON.stringify(dashboard)};`,
]));

const options = {
  strict: true,
  types: [],
  lib: ["lib.es2020.d.ts"],
  // The panels' types import the package by its name. Unresolved, they would take anything.
  paths: { "@grafana/schema": [`${types}/index.d.ts`] },
};
const host = ts.createCompilerHost(options);
host.readFile = (name) => sources.get(name) ?? ts.sys.readFile(name);
const program = ts.createProgram([...sources.keys()], options, host);

console.log(JSON.stringify([...sources.keys()].map((name) =>
  ts.getPreEmitDiagnostics(program, program.getSourceFile(name))
    .map((fault) => ts.flattenDiagnosticMessageText(fault.messageText, "\n")))));
