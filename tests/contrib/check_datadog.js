// Usage: node check_datadog.js Dashboard|Monitor < documents.json
//
// Reads a JSON array of documents, and prints for each an array of the ways in which it departs from
// the models of @datadog/datadog-api-client. NODE_PATH says where that package is.
"use strict";

const fs = require("fs");
// An internal path, which is why the package's version is pinned.
const { ObjectSerializer } = require(
  "@datadog/datadog-api-client/dist/packages/datadog-api-client-v1/models/ObjectSerializer");

// The client throws for few faults. It marks the rest, and sets unknown keys aside.
function* faults(value, path) {
  if (value === null || typeof value !== "object") return;
  if (value._unparsed || "_data" in value) yield `${path}: unparsed`;
  for (const [key, member] of Object.entries(value)) {
    if (key === "additionalProperties") {
      for (const extra of Object.keys(member ?? {})) yield `${path}: unknown key ${extra}`;
    } else if (key !== "_data") {
      yield* faults(member, `${path}.${key}`);
    }
  }
}

function check(document, model) {
  try {
    return [...faults(ObjectSerializer.deserialize(document, model, ""), model)];
  } catch (error) {
    return [`${model}: refused: ${error.message}`];
  }
}

const documents = JSON.parse(fs.readFileSync(0, "utf8"));
console.log(JSON.stringify(documents.map((document) => check(document, process.argv[2]))));
