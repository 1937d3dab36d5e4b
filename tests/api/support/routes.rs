//! Enumerates the template's routes, so that tests cover new ones automatically.

use kindling::template::Function;
use regex_lite::Regex;
use testbed::route_examples::{self, ExampleRun};

use super::{App, AppBuilder, Value, build_command, load_template_functions};

/// Returns the route descriptions that the binary of `function` prints for `--routes`.
fn describe_routes(function: &Function) -> Vec<Value> {
    let output = build_command(&function.name).arg("--routes").output().unwrap();
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

/// Returns each route of the binary of `function`, with its permitted callers.
pub fn list_served_routes(function: &Function) -> Vec<(String, String)> {
    let to_string = |value: &Value| value.as_str().unwrap().to_owned();
    describe_routes(function)
        .iter()
        .map(|entry| (to_string(&entry["route"]), to_string(&entry["access"]["label"])))
        .collect()
}

/// A route with sample path parameters. `{user}` is always `ann`.
pub struct RouteSample {
    pub route: String,
    pub method: String,
    pub path: String,
    pub callers: String,
    /// A query string (with its `?`) and a body that pass validation.
    pub valid_input: (String, String),
}

pub fn list_route_samples() -> Vec<RouteSample> {
    let (parameter_pattern, steps) =
        (Regex::new(r"\{\w+\}").unwrap(), route_examples::parse_steps());
    let routes =
        load_template_functions().into_iter().flat_map(|function| list_served_routes(&function));
    let build_sample = |(route, callers): (String, String)| {
        let rendered = route.replace("{user}", "ann").replace("{type}", "view");
        let rendered =
            rendered.replace("changes/{kind}", "changes/carts").replace("{kind}", "like");
        let rendered = parameter_pattern.replace_all(&rendered, "some");
        let (method, path) = rendered.split_once(' ').unwrap();
        let step = steps.iter().find(|step| step.route.as_ref() == Some(&route));
        let step = ExampleRun::new(0).render_request(
            step.unwrap_or_else(|| panic!("route_examples.txt has no request for {route}")),
        );
        let query = step.target.find('?').map_or("", |start| &step.target[start..]).into();
        let (method, path, valid_input) =
            (method.into(), path.into(), (query, step.body.replace('$', "the-")));
        RouteSample { route, method, path, callers, valid_input }
    };
    routes.filter(|(route, _)| !route.starts_with('$')).map(build_sample).collect()
}

impl AppBuilder {
    pub fn with_example_parameters(self) -> Self {
        route_examples::TEMPLATE_PARAMETERS
            .into_iter()
            .fold(self, |app, (name, value)| app.with_parameter(name, value))
    }
}

impl App {
    /// Sends the example requests of `phase`. Returns the source line and response body of each.
    pub fn run_examples(&self, run: &mut ExampleRun, phase: &str) -> Vec<(&'static str, Value)> {
        self.run_selected_examples(run, phase, |_| true)
    }

    /// Like `run_examples`, for the source lines that `is_selected` accepts.
    pub fn run_selected_examples(
        &self,
        run: &mut ExampleRun,
        phase: &str,
        is_selected: impl Fn(&str) -> bool,
    ) -> Vec<(&'static str, Value)> {
        let send_step = |step: route_examples::ExampleStep| {
            let request = run.render_request(&step);
            let client = self
                .anonymous_client
                .with_bearer_token(request.token.as_ref().unwrap_or(&self.backend_client.token));
            let response = client.send_request(step.method, &request.target, request.body);
            assert!(response.status < 300, "{}: {}", step.line, response.text);
            let body = response.expect_status(response.status);
            run.capture_variables(&step, &body);
            (step.line, body)
        };
        route_examples::parse_steps()
            .into_iter()
            .filter(|step| step.phase == phase && is_selected(step.line))
            .map(send_step)
            .collect()
    }
}
