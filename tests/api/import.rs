//! `kindling import events`.

use std::fs;

use crate::support::*;

/// Runs `kindling import <kind>` on a file that contains `contents`. Returns stdout on success and
/// stderr on failure.
pub fn run_import(
    kind: &str,
    contents: impl AsRef<[u8]>,
    options: &[&str],
) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    let output = build_command("kindling")
        .args(["import", kind])
        .arg(file.path())
        .args(options)
        .output()
        .unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(decode(output.stdout)) } else { Err(decode(output.stderr)) }
}

/// Calls [`run_import`] with the URL and service key of `app`.
pub fn import_into_app(
    app: &App,
    kind: &str,
    contents: &str,
    options: &[&str],
) -> Result<String, String> {
    let api_options = ["--url", &app.server.base_url, "--service-key", SERVICE_KEY];
    run_import(kind, contents, &[&api_options, options].concat())
}

/// Returns the record counts in an import's summary, in order: the imported records first, then
/// any skipped ones. Ignores the deduplication period, "24 hours".
pub fn parse_summary_counts(stdout: &str) -> Vec<u64> {
    let summary = stdout.replace("24 hours", "");
    summary.split(|character: char| !character.is_ascii_digit()).flat_map(str::parse).collect()
}

#[track_caller]
pub fn assert_contains_all(stderr: &str, expected_tokens: &[&str]) {
    for token in expected_tokens {
        assert!(stderr.contains(token), "expected {token:?} in: {stderr}");
    }
}

/// Returns the events that `--dry-run` prints, or stderr on failure.
fn parse_events(contents: impl AsRef<[u8]>, options: &[&str]) -> Result<Value, String> {
    let stdout = run_import("events", contents, &[&["--dry-run"], options].concat())?;
    Ok(stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect())
}

const CANONICAL_CSV: &str = "type,item,user,at\n\
    view,\"größe, XL\",ann,2026-02-13T09:30:00Z\n\
    cart_add,007,,2026-02-01T18:00:00Z\n";

/// Returns the events in [`CANONICAL_CSV`].
fn build_expected_events() -> Value {
    json!([
        { "type": "view", "item": "größe, XL", "user": "ann", "at": "2026-02-13T09:30:00Z" },
        { "type": "cart_add", "item": "007", "at": "2026-02-01T18:00:00Z" },
    ])
}

#[test]
fn file_formats_parse_to_same_events() {
    let utf16 =
        format!("\u{feff}{CANONICAL_CSV}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        CANONICAL_CSV.into(),
        format!("\u{feff}{}", CANONICAL_CSV.replace('\n', "\r\n")),
        CANONICAL_CSV.replace('\n', "\r"),
        CANONICAL_CSV.replace(",,", ",NULL,"),
        CANONICAL_CSV.replace('\n', ",,\n\n,,,\n"),
        CANONICAL_CSV.replace("\ncart", "\ntype,item,user,at\ncart"),
        CANONICAL_CSV.replace("\ncart", "\n\u{feff}Type,Item,User,At\ncart"),
        CANONICAL_CSV.replace('T', ",").replace(",at", ",Date,Time"),
        format!("Events by user\n\"Exported\",2026-03-01\n\n{CANONICAL_CSV}"),
        "sep=;\nEvent Type;Product ID;User ID;Timestamp;Price\n\
         VIEW;größe, XL; ann ;13.02.2026 09:30;1,50\nCart Add;007;;01.02.2026 18:00;2"
            .into(),
        "at\tuser\titem\ttype\n2/13/2026 9:30 AM\tann\tgröße, XL\tview\n2/1/2026 6:00 PM\t\t007\tcart_add".into(),
        "{\"type\":\"view\",\"item\":\"größe, XL\",\"user\":\"ann\",\"ts\":1770975000000,\"x\":[]}\r\n\r\n\
         {\"type\":\"cart_add\",\"item\":\"007\",\"user\":null,\"ts\":1769968800}"
            .into(),
    ];
    for file in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(
            parse_events(&file, &[]),
            Ok(build_expected_events()),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn options_map_a_custom_export_format() {
    let file = b"what,aid,who,when,note\nclicks,\"gr\xf6\xdfe, XL\",ann,2026-02-13 10:30,\ncarts,007,,2026-02-01 19:00,";
    let options = "--column type=what --column item=aid --column user=who --column at=when \
        --rename clicks=view --rename carts=cart_add --time-zone Europe/Oslo --encoding windows-1252";
    assert_eq!(
        parse_events(file, &Vec::from_iter(options.split_whitespace())),
        Ok(build_expected_events())
    );
}

#[test]
fn formatted_ids_option_selects_parsing() {
    let file = "type,item,user,remarks\nview,\"1,517,085\",17.0,not a field\nview,2.5,1,";
    let parse_with_mode = |mode| parse_events(file, &["--formatted-ids", mode]).unwrap();
    let build_views = |item, user| json!([{ "type": "view", "item": item, "user": user }, { "type": "view", "item": "2.5", "user": "1" }]);
    assert_eq!(
        (parse_with_mode("digits"), parse_with_mode("text")),
        (build_views("1517085", "17"), build_views("1,517,085", "17.0"))
    );
}

#[test]
fn count_column_multiplies_the_event() {
    let app = App::start();
    let file = "url,hits,id\n/a,\"1,204\",1\n/b,2.0,2\n/c,0,3\n/b,2,2\n";
    let stdout = import_into_app(&app, "events", file, &["--type", "cache_hit"]).unwrap();
    assert_eq!(parse_summary_counts(&stdout), [1206, 2], "{stdout}");
    assert!(stdout.contains("24 hours"), "{stdout}");
    assert_eq!(
        app.backend_client.get_top_counts("/v1/events/cache_hit/top"),
        json!([["/a", 1204], ["/b", 2]])
    );
}

#[test]
fn invalid_row_error_includes_line_number() {
    let valid_lines = "type,item,user,at\r\nview,a,,\r\n\r\n";
    let cases: &[(&str, &[&str])] = &[
        ("click,a,,", &["`type`", "\"click\"", "view,"]),
        ("view,,,", &["`item`", "required"]),
        ("login,,,", &["`user`", "required"]),
        ("view,a,Ann Lee,", &["`user`", "\"Ann Lee\""]),
        ("view,1.65669E+18,,", &["1.65669E+18", "--formatted-ids text"]),
        ("view,a,17.0,", &[" 17 ", "--formatted-ids digits"]),
        ("view,a,,01/02/2026", &["--date-order"]),
        ("view,a,,soon", &["\"soon\"", "2026-03-01T09:30:00Z"]),
        ("view,a,,2999-01-01", &["`at`", "future"]),
        ("view,#N/A,,", &["#N/A", "--formatted-ids text"]),
        ("view,1.66E18,,", &["1.66E18", "--formatted-ids text"]),
        ("view,1517.000,,", &[" 1517 ", "--formatted-ids digits"]),
        ("view,te", &["fewer", "header"]),
        ("Exported on 3 March\n", &["fewer", "header"]),
        ("user,item,type,at\nann,a,view,", &["header", "columns"]),
        ("view,\"Big\" pan,,", &["quot", "double"]),
        ("view,\"big,,\nview,15\" wide,,", &["quot", "double"]),
        ("view, \"a\",,", &["quot", "space"]),
        ("view,a,b,,c", &["more", "header"]),
        ("view,a,,\"x\nview,b,,", &["quot", "clos"]),
    ];
    for (invalid_lines, expected_tokens) in cases {
        let stderr = parse_events(format!("{valid_lines}{invalid_lines}"), &[]).unwrap_err();
        assert_contains_all(&stderr, &["line 4: "]);
        assert_contains_all(&stderr, expected_tokens);
    }
}

#[test]
fn invalid_file_error_names_the_cause() {
    let cases: &[(&[u8], &[&str])] = &[
        (b"", &["empty"]),
        (b"view,a\nview,b", &["header", "--column"]),
        (b"item\na", &["--type view"]),
        (b"type,item,when\nview,a,2026-01-01", &["--ignore \"when\""]),
        (b"type,item,who\nview,a,ann", &["user", "--ignore \"who\""]),
        (b"type,item,count\nview,a,2\nview,Total,2", &["line 3: ", "sum"]),
        (b"type,item,count\nview,a,2\nview,b,3\nview,Summe,5", &["line 4: ", "sum"]),
        (b"type,item,count\nview,Total views,5\nview,a,2\nview,b,3", &["line 2: ", "sum"]),
        (b"type,item,user\nview,a,ann\nview,Total,1", &["line 3: ", "sum"]),
        (b"type,item\nview,a\ntype,item,user\nview,b,ann", &["line 3: ", "header", "columns"]),
        (b"type,item,id\nview,a,17\nview,b,17", &["line 3: ", "`id`", "--ignore"]),
        (b"type,item\nview,\nview,a\nview,", &["\nline 4: `item`", "required"]),
        (b"type,item,ts,time\n", &["`at`", "--column at="]),
        (b"\x1f\x8b", &["gunzip"]),
        (b"type,item,count\nview,a,1.5", &["line 2: `count` \"1.5\""]),
        (b"type,item,count\nview,a,1.000", &["`count` \"1.000\"", "thousands", "decimal"]),
        (b"type,item\nview,a\nview,gr\xf6\xdfe", &["line 3: ", "UTF-8", "--encoding"]),
        (b"{\"type\":\"view\",\"item\":1}\n{\"type\":", &["line 2: ", "JSON object"]),
        (b"[{\"type\":\"view\",\"item\":1}]", &["JSON array"]),
        (b"PK\x03\x04", &["CSV"]),
    ];
    for (file, expected_tokens) in cases {
        assert_contains_all(&parse_events(file, &[]).unwrap_err(), expected_tokens);
    }
}

#[test]
fn invalid_row_aborts_whole_import() {
    let app = App::start();
    let file = format!("type,item\n{}view,\n", "view,a\n".repeat(1500));
    assert_contains_all(&import_into_app(&app, "events", &file, &[]).unwrap_err(), &["line 1502"]);
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([]));
}

#[test]
fn large_file_import_is_idempotent() {
    let app = App::start();
    // With items of this length, batches are limited by body size rather than by event count.
    let build_item = |index: usize| format!("{}{}", "x".repeat(2000), index % 2);
    let rows = (0..2501).map(|index| format!("view,{},ann\n", build_item(index)));
    let file = format!("type,item,user\n{}", String::from_iter(rows));
    for expected_counts in [&[2501][..], &[0, 2501]] {
        let stdout = import_into_app(&app, "events", &file, &[]).unwrap();
        assert_eq!(parse_summary_counts(&stdout), expected_counts, "{stdout}");
    }
    for path in ["/v1/views/top", "/v1/users/ann/views/top"] {
        assert_eq!(
            app.backend_client.get_top_counts(path),
            json!([[build_item(0), 1251], [build_item(1), 1250]])
        );
    }
}

#[test]
fn error_does_not_reveal_service_key() {
    let app = App::start();
    let stderr = run_import(
        "events",
        CANONICAL_CSV,
        &["--url", &app.server.base_url, "--service-key", "hunter2"],
    )
    .unwrap_err();
    assert!(stderr.contains("401") && !stderr.contains("hunter2"), "{stderr}");
}

#[test]
fn item_named_total_is_imported() {
    let file = "item,views\nTotal,1\nb,1\nTotal Recall,1\nTV 15\" wide,1\n\"a \"\"b\"\"\",1\n";
    let events = parse_events(file, &["--type", "view"]).unwrap();
    let items =
        Value::from_iter(events.as_array().unwrap().iter().map(|event| event["item"].clone()));
    assert_eq!(items, json!(["Total", "b", "Total Recall", "TV 15\" wide", "a \"b\""]));
}

#[test]
fn equal_timestamps_keep_file_order() {
    let app = App::start();
    let rows = String::from_iter((1..=1500).map(|index| format!("view,p{index},2026-03-01\n")));
    import_into_app(&app, "events", &format!("type,item,date\n{rows}"), &[]).unwrap();
    assert_eq!(
        app.backend_client.get_recent_items("/v1/views/recent?limit=2"),
        json!(["p1500", "p1499"])
    );
}

#[test]
fn reimport_with_other_options_is_rejected() {
    let app = App::start();
    let import_with_date_order = |order| {
        import_into_app(&app, "events", "type,item,at\nview,a,01/02/2026", &["--date-order", order])
    };
    import_with_date_order("mdy").unwrap();
    assert!(import_with_date_order("dmy").unwrap_err().contains("options"));
    assert_eq!(app.backend_client.get_top_counts("/v1/views/top"), json!([["a", 1]]));
}
