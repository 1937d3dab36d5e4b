//! A temporary Redis or Valkey: one node or three shards, with or without TLS.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use kindling::store::{find_free_port, find_server_binary};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use redis::{Cmd, Connection, FromRedisValue, RedisResult, cmd};
use tempfile::TempDir;

use crate::cluster::SHARD_COUNT;
use crate::{FaultInjector, FaultProxy, wait_until};

/// Commands that ElastiCache Serverless rejects. An ACL denies them to every user but `admin`,
/// which the tests' direct connections use. `time` is listed so that scripts cannot call it.
const SERVERLESS_DENIED_COMMANDS: &str =
    "@admin client|caching client|getredir client|id client|info
    client|tracking client|trackinginfo fcall fcall_ro function keys memory migrate move object
    psubscribe pubsub|numpat punsubscribe script|kill swapdb time unwatch wait watch";

#[derive(Default)]
pub struct StoreOptions {
    pub cluster: bool,
    /// Adds one replica to each shard of a cluster.
    pub replicas: bool,
    pub tls: bool,
    /// Puts a [`FaultProxy`] with these settings in front of each node.
    pub faults: Option<Arc<FaultInjector>>,
}

/// Kills its processes and deletes its directory on drop.
pub struct StoreServer {
    pub options: StoreOptions,
    pub(crate) nodes: Vec<Node>,
    directory: TempDir,
}

pub(crate) struct Node {
    process: Child,
    config_path: PathBuf,
    /// Bypasses TLS and the proxy, for inspecting data.
    pub admin_port: u16,
    pub bus_port: u16,
    /// The port that the functions connect to.
    pub client_port: u16,
    _proxy: Option<FaultProxy>,
}

impl StoreServer {
    pub fn start(options: StoreOptions) -> Result<Self> {
        let directory = TempDir::new()?;
        if options.tls {
            let certified_key = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
            fs::write(directory.path().join("certificate.pem"), certified_key.cert.pem())?;
            fs::write(directory.path().join("key.pem"), certified_key.signing_key.serialize_pem())?;
        }
        let node_count =
            if options.cluster { SHARD_COUNT * (1 + usize::from(options.replicas)) } else { 1 };
        let nodes = (0..node_count)
            .map(|_| Node::start(&options, directory.path()))
            .collect::<Result<_>>()?;
        let server = Self { options, nodes, directory };
        if server.options.cluster {
            server.form_cluster()?;
        }
        server.wait_until_ready();
        Ok(server)
    }

    pub fn url(&self) -> String {
        let scheme = if self.options.tls { "rediss" } else { "redis" };
        format!("{scheme}://127.0.0.1:{}", self.port())
    }

    pub fn port(&self) -> u16 {
        self.nodes[0].client_port
    }

    pub fn process_id(&self) -> u32 {
        self.nodes[0].process.id()
    }

    /// The certificate that a TLS client has to trust.
    pub fn certificate_path(&self) -> PathBuf {
        self.directory.path().join("certificate.pem")
    }

    /// Opens an `admin` connection to each node.
    pub fn connect_to_nodes(&self) -> impl Iterator<Item = Connection> {
        self.nodes.iter().map(|node| wait_until("a node to listen", || node.connect().ok()))
    }

    /// Runs `command` on every node.
    pub fn query_all_nodes<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<Vec<T>> {
        self.connect_to_nodes().map(|mut node| command.query(&mut node)).collect()
    }

    pub fn send_signal(&self, signal: Signal) -> Result<()> {
        let signal_node = |node: &Node| kill(Pid::from_raw(node.process.id() as i32), signal);
        Ok(self.nodes.iter().try_for_each(signal_node)?)
    }

    /// Saves a snapshot and kills every node.
    pub fn stop(&mut self) -> Result<()> {
        self.query_all_nodes::<()>(&cmd("SAVE"))?;
        self.nodes.iter_mut().for_each(Node::kill);
        Ok(())
    }

    pub fn restart(&mut self) -> Result<()> {
        self.nodes.iter_mut().try_for_each(Node::respawn)?;
        self.wait_until_ready();
        Ok(())
    }

    pub(crate) fn wait_until_ready(&self) {
        wait_until("the data to load", || self.query_all_nodes::<()>(&cmd("PING")).ok());
        if self.options.cluster {
            wait_until("cluster_state:ok on every node", || {
                let states = self.query_all_nodes::<String>(cmd("CLUSTER").arg("INFO")).ok()?;
                states.iter().all(|state| state.contains("cluster_state:ok")).then_some(())
            });
        }
    }
}

impl Node {
    fn start(options: &StoreOptions, directory: &Path) -> Result<Self> {
        let (admin_port, bus_port) = (find_free_port()?, find_free_port()?);
        let listen_port = if options.tls { find_free_port()? } else { admin_port };
        let proxy = options
            .faults
            .clone()
            .map(|faults| FaultProxy::start(listen_port, faults))
            .transpose()?;
        let client_port = proxy.as_ref().map_or(listen_port, |proxy| proxy.port);

        let mut config_text =
            format!("bind 127.0.0.1\nport {admin_port}\nsave \"\"\ndbfilename {admin_port}.rdb\n");
        let acl_denials = String::from_iter(
            SERVERLESS_DENIED_COMMANDS.split_whitespace().map(|command| format!(" -{command}")),
        );
        config_text += &format!(
            "user default on nopass ~* &* +@all{acl_denials}\nuser admin on nopass ~* &* +@all\n"
        );
        if options.tls {
            config_text += &format!(
                "tls-port {listen_port}\ntls-cert-file certificate.pem\ntls-key-file key.pem\n\
                 tls-ca-cert-file certificate.pem\ntls-auth-clients no\ntls-cluster yes\n"
            );
        }
        if options.cluster {
            let port_option = if options.tls { "tls-port" } else { "port" };
            config_text += &format!(
                "cluster-enabled yes\ncluster-config-file {admin_port}.nodes\n\
                 cluster-port {bus_port}\ncluster-announce-bus-port {bus_port}\n\
                 cluster-announce-ip 127.0.0.1\ncluster-announce-{port_option} {client_port}\n\
                 masteruser admin\nmasterauth any\nrepl-diskless-sync-delay 0\n"
            );
        }
        let config_path = directory.join(format!("{admin_port}.conf"));
        fs::write(&config_path, config_text)?;
        Ok(Self {
            process: spawn_server(&config_path)?,
            config_path,
            admin_port,
            bus_port,
            client_port,
            _proxy: proxy,
        })
    }

    pub fn connect(&self) -> RedisResult<Connection> {
        redis::Client::open(format!("redis://admin:any@127.0.0.1:{}", self.admin_port))?
            .get_connection()
    }

    pub fn respawn(&mut self) -> Result<()> {
        spawn_server(&self.config_path).map(|process| self.process = process)
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn_server(config_path: &Path) -> Result<Child> {
    let mut command = Command::new(find_server_binary()?);
    command.arg(config_path).current_dir(config_path.with_file_name("")).stdout(Stdio::null());
    Ok(command.spawn()?)
}
