// Renders JSON Schemas as nested lists of properties. `spec` is the OpenAPI document.

import { renderNote } from "../components/blocks.js";
import { createElement } from "../lib/dom.js";
import { renderMarkdown } from "./markdown.js";

const MAX_DEPTH = 5;
const CONSTRAINT_LABELS = {
  minimum: "min",
  exclusiveMinimum: "greater than",
  maximum: "max",
  exclusiveMaximum: "less than",
  maxLength: "max length",
  maxItems: "max items",
  default: "default",
};

/**
 * Resolves `$ref` and merges `allOf`. Sibling keywords override the merged ones.
 * @type {(spec: any, value: any) => any}
 */
export function resolveReferences(spec, value) {
  if (typeof value !== "object" || value === null) return {};
  const { $ref, allOf = [], ...siblings } = value;
  const target = $ref?.split("/").slice(1).reduce(
    (/** @type {any} */ parent, /** @type {string} */ segment) => parent?.[segment],
    spec,
  );
  const schemas = [
    ...[target, ...allOf].map((schema) => resolveReferences(spec, schema)),
    siblings,
  ];
  return Object.assign({}, ...schemas, {
    properties: Object.assign({}, ...schemas.map((schema) => schema.properties)),
    required: siblings.required === true || schemas.flatMap((schema) => schema.required || []),
  });
}

/**
 * Flattens `anyOf` and `oneOf` into a list of resolved schemas.
 * @type {(spec: any, schema: any) => any[]}
 */
function listVariants(spec, schema) {
  const { anyOf, oneOf, ...common } = resolveReferences(spec, schema);
  /** @type {any[] | undefined} */
  const variants = anyOf ?? oneOf;
  return variants?.flatMap((variant) => listVariants(spec, { allOf: [variant, common] })) ??
    [common];
}

/** @type {(spec: any, schema: any) => string} */
function formatType(spec, schema) {
  const typeNames = listVariants(spec, schema).flatMap((variant) => {
    const values = "const" in variant ? [variant.const] : variant.enum;
    if (values) return values.map((/** @type {any} */ value) => JSON.stringify(value));
    return [variant.type ?? "any JSON"].flat().map((type) => {
      if (type === "array") return `array of ${formatType(spec, variant.items)}`;
      return type === "string" && variant.format ? variant.format : type;
    });
  });
  return [...new Set(typeNames)].join(" | ");
}

/**
 * Renders the properties of an object schema, or of an array schema's items.
 * @type {(spec: any, schema: any, depth?: number) => import("../lib/dom.js").Content}
 */
export function renderProperties(spec, schema, depth = 0) {
  if (depth > MAX_DEPTH) return null;
  const variantLists = listVariants(spec, schema).map(({ items, properties = {}, required }) => {
    if (items) return renderProperties(spec, items, depth + 1);
    const listItems = Object.entries(properties).map(([name, property]) =>
      renderProperty(spec, name, property, [required.includes(name) && "required"], depth)
    );
    return listItems.length > 0 && createElement("ul", "properties", listItems);
  });
  return variantLists.flat().filter(Boolean)
    .flatMap((list, index) => index > 0 ? [renderNote("or"), list] : [list]);
}

/** @type {(spec: any, name: string, schema: any, labels: any[], depth?: number) => Node} */
export function renderProperty(spec, name, schema, labels, depth = 0) {
  const [firstVariant] = listVariants(spec, schema);
  const constraints = Object.entries(CONSTRAINT_LABELS)
    .filter(([keyword]) => (firstVariant[keyword] ?? null) !== null)
    .map(([keyword, label]) => `${label} ${JSON.stringify(firstVariant[keyword])}`);
  const annotations = [formatType(spec, schema), ...labels, ...constraints].filter(Boolean);
  const heading = [
    createElement("code", {}, name),
    createElement("small", {}, annotations.join(" · ")),
  ];
  const description = renderMarkdown(firstVariant.description);
  return createElement("li", {}, heading, description, renderProperties(spec, schema, depth + 1));
}
