//! The programs in `examples/`, compared with their output in `docs/recipes.md`.

use std::fs;

use crate::support::*;

#[test]
fn recipe_output_matches_documentation() {
    let page = fs::read_to_string(get_repository_root().join("docs/recipes.md")).unwrap();
    let blocks = page.split("```console\n$ python3 ").skip(1);
    let recipes = Vec::from_iter(
        blocks.map(|block| block.split_once("```").unwrap().0.split_once('\n').unwrap()),
    );
    assert_eq!(recipes.len(), 5);
    let app = App::start();
    run_in_parallel(recipes.len(), |index| {
        let (file, expected) = recipes[index];
        // The second run checks that the first leaves no conflicting state.
        for _ in 0..2 {
            let output = app.build_python_command(file).output().unwrap();
            let actual = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert_eq!(actual, expected, "{file}");
        }
    });
}
