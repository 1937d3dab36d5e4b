//! IAM authentication and the command restrictions of MemoryDB and ElastiCache Serverless.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use kindling::template::BUILT_IN_TEMPLATE;
use redis::cmd;
use shared::store::{IamAuth, SigningCredentials};
use testbed::{StoreOptions, StoreServer};

use crate::support::*;

/// The expected tokens are from botocore's `SigV4QueryAuth`, with `expires=900`.
#[test]
fn token_matches_botocore_signature() {
    let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_798_859_045);
    for (store, session_token, expected) in [
        (
            "memorydb:shop-1",
            None,
            "shop-1/?Action=connect&User=shop&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=key-id%2F20270102%2Feu-north-1%2Fmemorydb%2Faws4_request&X-Amz-Date=20270102T030405Z&X-Amz-Expires=900&X-Amz-SignedHeaders=host&X-Amz-Signature=6522bfa6305129eb7a961da9e3ba986299cbd4b58cd96dacc46c33a40581a4c7",
        ),
        (
            "elasticache:Shop-1",
            Some("a/session+token=".into()),
            "shop-1/?Action=connect&User=shop&ResourceType=ServerlessCache&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=key-id%2F20270102%2Feu-north-1%2Felasticache%2Faws4_request&X-Amz-Date=20270102T030405Z&X-Amz-Expires=900&X-Amz-SignedHeaders=host&X-Amz-Security-Token=a%2Fsession%2Btoken%3D&X-Amz-Signature=3710fab01b299b388ecb9d0b6c76bf054b6ca66146f86b71cd5a85b55dc1ff84",
        ),
    ] {
        let credentials = SigningCredentials {
            key_id: "key-id".into(),
            secret: "secret".into(),
            session_token,
            region: "eu-north-1".into(),
        };
        let token =
            IamAuth::parse(store).unwrap().generate_token("shop", &credentials, now).unwrap();
        let split_parameters = |token| BTreeSet::from_iter(str::split(token, ['?', '&']));
        assert_eq!(split_parameters(&token), split_parameters(expected));
    }
}

/// Configures the store user with the template's `AccessString`, and with only the tokens signed 1
/// to 299 seconds from now as passwords. Sleeps until the first of them is current.
fn accept_only_new_tokens(store: &StoreServer) {
    let access_string =
        BUILT_IN_TEMPLATE.split("AccessString: !Sub ").nth(1).unwrap().lines().next().unwrap();
    let access_string = access_string.replace("${KeyPrefix}", "shop");
    let (key_id, secret) = ("local".into(), "local".into());
    let credentials =
        SigningCredentials { key_id, secret, session_token: None, region: "us-east-1".into() };
    let (iam, now) = (IamAuth::parse("memorydb:shop-1").unwrap(), SystemTime::now());
    let build_password_rule = |offset_seconds| {
        format!(
            ">{}",
            iam.generate_token("shop", &credentials, now + Duration::from_secs(offset_seconds))
                .unwrap()
        )
    };
    let rules = (
        Vec::from_iter(access_string.split(' ')),
        Vec::from_iter((1..300).map(build_password_rule)),
    );
    store.query_all_nodes::<()>(cmd("ACL").arg(("SETUSER", "shop", "reset", rules))).unwrap();
    std::thread::sleep(Duration::from_secs(1));
}

#[test]
fn reconnect_signs_a_new_iam_token() {
    let store =
        start_dedicated_store(StoreOptions { cluster: true, tls: true, ..StoreOptions::default() });
    store.query_all_nodes::<()>(cmd("ACL").arg(("SETUSER", "default", "off"))).unwrap();
    accept_only_new_tokens(&store);
    let mut app = App::builder_with_store(&store)
        .with_parameter("KeyPrefix", "shop")
        .with_template_replacement(
            r#"elasticache:${AWS::StackName}-${StoreGeneration}", ""]"#,
            r#"unused", "memorydb:shop-1"]"#,
        );
    app.command.args(["--store", &store.url().replace("://", "://shop@")]);
    app.command.env("SSL_CERT_FILE", store.certificate_path());
    let app = app.start();
    let mut smoke = build_command("kindling");
    let smoke =
        smoke.args(["smoke", &app.server.base_url, "--service-key", SERVICE_KEY]).output().unwrap();
    assert!(smoke.status.success(), "{}", String::from_utf8_lossy(&smoke.stdout));

    let record_views =
        || (0..20).for_each(|item| app.backend_client.record_view(&item.to_string()));
    record_views();
    // AWS closes every connection after 12 hours, and one node's connections when it is replaced.
    for node_count in [3, 1] {
        accept_only_new_tokens(&store);
        for mut node in store.connect_to_nodes().take(node_count) {
            cmd("CLIENT").arg(("KILL", "USER", "shop")).exec(&mut node).unwrap();
        }
        record_views();
    }
    let top = app.backend_client.get_top_counts("/v1/views/top?limit=20");
    let counts = Vec::from_iter(top.as_array().unwrap().iter().map(|entry| &entry[1]));
    assert_eq!(counts, [3; 20], "{top}");
    let log = app.server.read_output();
    assert!(!log.contains("X-Amz") && !log.contains(r#""level":"WARN""#), "{log}");
}

#[test]
fn test_store_enforces_serverless_limits() {
    use shared::keys::{Bucket, probe};
    use shared::store::{Command, Script};
    static DECLARED_KEY_SCRIPT: Script =
        Script::idempotent(|| "return redis.call('EXISTS', KEYS[1])".into());
    static UNDECLARED_KEY_SCRIPT: Script =
        Script::idempotent(|| "return redis.call('EXISTS', KEYS[1] .. 'x')".into());
    let (app, build_key) = (App::start(), || probe(&Bucket::from_name("a")));
    let build_script_call = |argument_count| {
        (0..argument_count)
            .fold(DECLARED_KEY_SCRIPT.build_command([build_key()]), |call, _| call.arg("a"))
    };
    let calls = [
        build_script_call(3995),
        build_script_call(3996),
        UNDECLARED_KEY_SCRIPT.build_command([build_key()]),
        Command::new("KEYS", build_key()),
    ];
    let is_accepted = |call| {
        app.create_library_runner()
            .run_at(minutes_ago(0), async |store| Ok(store.run_command::<()>(call).await.is_ok()))
    };
    assert_eq!(calls.map(is_accepted), [true, false, false, false]);
}
