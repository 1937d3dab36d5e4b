//! The application under test, isolated by a unique key prefix.

use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use analytics::{Event, EventInput};
use kindling::template::BUILT_IN_TEMPLATE;
use redis::{Cmd, Commands, cmd};
use shared::Store;
use shared::config::Settings;
use shared::types::Time;
use tempfile::NamedTempFile;
use testbed::{FaultInjector, StoreOptions, StoreServer};

use super::{Client, LocalServer, Value, get_repository_root, json};

pub const SERVICE_KEY: &str = "the-service-key-of-the-tests";

/// Starts a store for one test, as a cluster if `KINDLING_TEST_CLUSTER` is `true`. Panics if no
/// server binary is installed.
pub fn start_dedicated_store(options: StoreOptions) -> StoreServer {
    let cluster = is_cluster_run() || options.cluster;
    StoreServer::start(StoreOptions { cluster, ..options }).unwrap()
}

pub fn is_cluster_run() -> bool {
    std::env::var("KINDLING_TEST_CLUSTER").is_ok_and(|value| value == "true")
}

/// Starts a dedicated store behind fault-injecting proxies.
pub fn start_faulty_store() -> (StoreServer, Arc<FaultInjector>) {
    let faults = Arc::<FaultInjector>::default();
    (
        start_dedicated_store(StoreOptions {
            faults: Some(faults.clone()),
            ..StoreOptions::default()
        }),
        faults,
    )
}

/// Returns the store that tests share. It stops when the last reference is dropped.
fn get_shared_store() -> Arc<StoreServer> {
    static SHARED: Mutex<Weak<StoreServer>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let store = shared
        .upgrade()
        .unwrap_or_else(|| Arc::new(start_dedicated_store(StoreOptions::default())));
    *shared = Arc::downgrade(&store);
    store
}

pub struct AppBuilder {
    pub command: Command,
    /// Overrides of the functions' environment. Names have no underscores.
    variables: Vec<(String, String)>,
    shared_store: Option<Arc<StoreServer>>,
    prefix: String,
    template: Option<NamedTempFile>,
}

pub struct App {
    pub server: LocalServer,
    /// Authenticated with the service key.
    pub backend_client: Client,
    pub anonymous_client: Client,
    pub key_prefix: String,
    variables: Vec<(String, String)>,
    shared_store: Option<Arc<StoreServer>>,
}

impl AppBuilder {
    /// Sets a template parameter.
    pub fn with_parameter(mut self, parameter: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        self.command.args(["--set", &format!("{parameter}={value}")]);
        self.variables.push((format!("KINDLING{}", parameter.to_uppercase()), value));
        self
    }

    /// Replaces `old` by `new` in the template.
    pub fn with_template_replacement(mut self, old: &str, new: &str) -> Self {
        assert!(BUILT_IN_TEMPLATE.contains(old));
        let file = self.template.insert(NamedTempFile::new().unwrap());
        std::fs::write(&file, BUILT_IN_TEMPLATE.replace(old, new)).unwrap();
        self.command.arg("--template").arg(file.path());
        self
    }

    pub fn start(mut self) -> App {
        let server = LocalServer::start(&mut self.command);
        let client = Client::new(&server.base_url);
        let Self { variables, shared_store, prefix, .. } = self;
        App {
            backend_client: client.with_bearer_token(SERVICE_KEY),
            anonymous_client: client,
            server,
            key_prefix: prefix,
            variables,
            shared_store,
        }
    }
}

impl App {
    pub fn start() -> Self {
        Self::builder().start()
    }

    pub fn builder() -> AppBuilder {
        let store = get_shared_store();
        AppBuilder { shared_store: Some(store.clone()), ..Self::builder_with_store(&store) }
    }

    pub fn builder_with_store(store: &StoreServer) -> AppBuilder {
        let mut command = LocalServer::build_command();
        command.args(["--store", &store.url(), "--service-key", SERVICE_KEY]);
        command.args(store.options.cluster.then_some("--cluster"));
        let variables = vec![
            ("KINDLINGSTOREURL".into(), store.url()),
            ("KINDLINGSERVICEKEYSHA256".into(), "0".repeat(64)),
            ("KINDLINGOTPSECRET".into(), "0".repeat(64)),
            ("KINDLINGSTORECLUSTER".into(), store.options.cluster.to_string()),
        ];
        let prefix = format!("test-{:016x}", fastrand::u64(..));
        let builder = AppBuilder {
            command,
            variables,
            shared_store: None,
            prefix: prefix.clone(),
            template: None,
        };
        builder.with_parameter("KeyPrefix", prefix)
    }

    /// Builds a command that runs the repository's Python script `file` against this app.
    pub fn build_python_command(&self, file: &str) -> Command {
        let mut command = Command::new("python3");
        command.arg("-B").arg(get_repository_root().join(file)).env("no_proxy", "*");
        command.env("KINDLING_URL", &self.server.base_url).env("KINDLING_SERVICE_KEY", SERVICE_KEY);
        command
    }

    pub fn run_cleanup(&self) -> Value {
        self.anonymous_client.post("/_local/invoke/cleanup", json!({})).expect_ok()
    }

    /// Creates a runner for library code on this app's store, for tests that control the clock.
    pub fn create_library_runner(&self) -> LibraryRunner {
        let settings = Settings::read(|name, default| {
            let variable = self.variables.iter().rfind(|(key, _)| *key == name.replace('_', ""));
            variable.map_or(default, |(_, value)| value).into()
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        LibraryRunner { store: Store::new(settings.unwrap()), runtime }
    }

    /// Records `events` with the clock set to `recorded_at`, so that rolling windows contain
    /// entries that have since expired.
    pub fn record_events_at(&self, recorded_at: Time, events: impl Into<Value>) {
        let inputs: Vec<EventInput> = serde_json::from_value(events.into()).unwrap();
        let events = Vec::from_iter(inputs.into_iter().map(|input| Event::new(input).unwrap()));
        let runner = self.create_library_runner();
        for batch in events.chunks(1000) {
            runner.run_at(recorded_at, async |store| analytics::record_events(store, batch).await);
        }
    }

    /// Returns the store round-trip count of each logged request of `function`.
    pub fn get_round_trips(&self, function: &str) -> Vec<u64> {
        self.server
            .read_log(function)
            .iter()
            .map(|line| line["round_trips"].as_u64().unwrap())
            .collect()
    }

    pub fn delete_all_keys(&self) {
        self.query_keys::<String>("", "TYPE")
            .iter()
            .for_each(|(key, _)| self.run_store_command(cmd("DEL").arg(key)));
    }

    /// Runs `command` on the shard that owns its key.
    pub fn run_store_command(&self, command: &Cmd) {
        self.query_owning_shard(command)
    }

    fn query_owning_shard<T: redis::FromRedisValue>(&self, command: &Cmd) -> T {
        let mut shards = self.shared_store.as_ref().unwrap().connect_to_nodes();
        shards.find_map(|mut shard| command.query(&mut shard).ok()).unwrap()
    }

    /// Runs `command` on each of this app's keys whose name contains `substring`, and returns each
    /// key with its reply.
    pub fn query_keys<T: redis::FromRedisValue>(
        &self,
        substring: &str,
        command: &str,
    ) -> Vec<(String, T)> {
        let pattern = format!("{}:*{substring}*", self.key_prefix);
        let (arguments, mut replies) = (Vec::from_iter(command.split(' ')), Vec::new());
        for mut node in self.shared_store.as_ref().unwrap().connect_to_nodes() {
            let keys: Vec<String> = node.keys(&pattern).unwrap();
            replies.extend(keys.into_iter().map(|key| {
                let reply =
                    cmd(arguments[0]).arg(&key).arg(&arguments[1..]).query(&mut node).unwrap();
                (key, reply)
            }));
        }
        replies
    }

    /// Returns the name, type and contents of each of this app's keys. Hash fields alternate with
    /// their values, and sorted-set members with their scores.
    pub fn read_all_keys(&self) -> Vec<(String, String, Vec<Vec<u8>>)> {
        let read_key = |(key, key_type): (String, String)| {
            let values = match &*key_type {
                "hash" => self.query_owning_shard(cmd("HGETALL").arg(&key)),
                "zset" => self.query_owning_shard(cmd("ZRANGE").arg((&key, 0, -1, "WITHSCORES"))),
                "list" => self.query_owning_shard(cmd("LRANGE").arg((&key, 0, -1))),
                _ => {
                    Vec::from_iter(self.query_owning_shard::<Option<Vec<u8>>>(cmd("GET").arg(&key)))
                }
            };
            (key, key_type, values)
        };
        self.query_keys("", "TYPE").into_iter().map(read_key).collect()
    }

    /// Concatenates the contents of all of this app's keys.
    pub fn dump_values(&self) -> String {
        let values = self.read_all_keys().into_iter().flat_map(|(_, _, values)| values);
        values.map(|value| String::from_utf8_lossy(&value).into_owned()).collect()
    }

    /// Sums the cardinalities of the sorted sets whose key contains `substring`.
    pub fn count_members(&self, substring: &str) -> u64 {
        self.query_keys::<u64>(substring, "ZCARD").iter().map(|(_, members)| members).sum()
    }
}

/// Calls the functions' library code in the test process.
pub struct LibraryRunner {
    store: Store,
    runtime: tokio::runtime::Runtime,
}

impl LibraryRunner {
    /// Runs `operation` as a request whose clock reads `now`.
    pub fn run_at<T>(
        &self,
        now: Time,
        operation: impl AsyncFnOnce(&Store) -> shared::Result<T>,
    ) -> T {
        self.runtime.block_on(operation(&self.store.begin_request(now))).unwrap()
    }
}
