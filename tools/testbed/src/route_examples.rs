//! A successful example request for every route, parsed from `route_examples.txt`. The tests, the
//! benchmark and the examples in the OpenAPI document all use them.

use std::collections::BTreeMap;

use kindling::template::{BUILT_IN_TEMPLATE, Template};
use serde_json::Value;

/// The template parameters that the examples require.
pub const TEMPLATE_PARAMETERS: [(&str, &str); 2] =
    [("OtpCountries", "SE"), ("OtpMessage", "{code}")];

#[derive(Clone)]
pub struct ExampleStep {
    /// `writing`, `reading` or `removing`.
    pub phase: &'static str,
    pub line: &'static str,
    /// The route key in the template. `None` for a `/_local` route.
    pub route: Option<String>,
    caller: Option<&'static str>,
    pub method: &'static str,
    target: &'static str,
    body: &'static str,
    captures: &'static str,
}

pub fn parse_steps() -> Vec<ExampleStep> {
    let functions =
        Template::parse(BUILT_IN_TEMPLATE).and_then(|template| template.resolve_functions(&[]));
    let mut router = matchit::Router::new();
    for route in functions
        .expect("the built-in template is valid")
        .into_iter()
        .flat_map(|function| function.routes)
    {
        router.insert(route.clone(), route).expect("routes are distinct");
    }
    let (mut part, mut steps) = ("", Vec::new());
    for line in include_str!("route_examples.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(heading) = line.strip_prefix('[') {
            part = heading.trim_end_matches(']');
            continue;
        }
        let split_at_first =
            |text: &'static str, separator| text.split_once(separator).unwrap_or((text, ""));
        let (request, captures) = split_at_first(line, " -> ");
        let (caller, request) =
            match request.strip_prefix('@').map(|rest| split_at_first(rest, " ")) {
                Some((caller, request)) => (Some(caller), request),
                None => (None, request),
            };
        let (method, (target, body)) =
            (split_at_first(request, " ").0, split_at_first(split_at_first(request, " ").1, " "));
        let route = router
            .at(&format!("{method} {}", split_at_first(target, "?").0))
            .ok()
            .map(|matched| matched.value.clone());
        steps.push(ExampleStep {
            phase: part,
            line,
            route,
            caller,
            method,
            target,
            body,
            captures,
        });
    }
    steps
}

/// The variables of one run through the examples. Each run uses distinct resource names.
#[derive(Clone)]
pub struct ExampleRun {
    suffix: String,
    pub variables: BTreeMap<String, String>,
}

/// An example request with its variables substituted.
pub struct RenderedRequest {
    /// A session token, or `None` for the service key.
    pub token: Option<String>,
    /// The path and the query.
    pub target: String,
    pub body: String,
}

impl ExampleRun {
    /// Resource names get the suffix `-{number}`, or none if `number` is 0.
    pub fn new(number: u32) -> Self {
        let suffix = if number == 0 { String::new() } else { format!("-{number}") };
        Self { suffix, variables: [("phone".into(), format!("+46702{number:06}"))].into() }
    }

    pub fn render_request(&self, step: &ExampleStep) -> RenderedRequest {
        let substitute = |text: &str| {
            let text = text.replace('~', &self.suffix);
            self.variables
                .iter()
                .fold(text, |text, (name, value)| text.replace(&format!("${name}"), value))
        };
        RenderedRequest {
            token: step.caller.and_then(|caller| self.variables.get(caller).cloned()),
            target: substitute(step.target).replace('+', "%2B"),
            body: substitute(step.body),
        }
    }

    /// Stores the values that the `-> name=/pointer` clauses of `step` select from `response`.
    pub fn capture_variables(&mut self, step: &ExampleStep, response: &Value) {
        for (name, pointer) in
            step.captures.split(' ').filter_map(|capture| capture.split_once('='))
        {
            let value = response.pointer(pointer).and_then(Value::as_str);
            self.variables.insert(
                name.into(),
                value.unwrap_or_else(|| panic!("{}: {response}", step.line)).into(),
            );
        }
    }
}
