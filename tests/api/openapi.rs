//! The OpenAPI document and its examples.

use testbed::route_examples::ExampleRun;

use crate::support::*;

#[test]
fn openapi_document_is_current() {
    let output = build_command("openapi").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_file_is_current("docs/openapi.json", str::from_utf8(&output.stdout).unwrap());
}

#[test]
fn every_example_succeeds_in_order() {
    let (app, mut example_run) =
        (App::builder().with_example_parameters().start(), ExampleRun::new(0));
    let steps =
        ["writing", "reading", "removing"].map(|phase| app.run_examples(&mut example_run, phase));
    assert_eq!(steps.concat().len(), testbed::route_examples::parse_steps().len());
}
