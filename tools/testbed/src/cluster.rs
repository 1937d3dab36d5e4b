//! Cluster formation, failover, primary crashes and slot migration.

use anyhow::{Context, Result};
use redis::{Connection, InfoDict, RedisResult, cmd};

use crate::{StoreServer, wait_until};

pub(crate) const SHARD_COUNT: usize = 3;

fn get_replication_info(node: &mut Connection) -> InfoDict {
    wait_until("a node to respond", || cmd("INFO").arg("replication").query(node).ok())
}

fn is_primary(node: &mut Connection) -> bool {
    get_replication_info(node).get::<String>("role").as_deref() == Some("master")
}

fn get_node_id(node: &mut Connection) -> RedisResult<String> {
    cmd("CLUSTER").arg("MYID").query(node)
}

impl StoreServer {
    pub(crate) fn form_cluster(&self) -> Result<()> {
        let (first_node, mut nodes) = (&self.nodes[0], Vec::from_iter(self.connect_to_nodes()));
        for (index, node) in nodes.iter_mut().enumerate() {
            cmd("CLUSTER").arg(("SET-CONFIG-EPOCH", index + 1)).exec(node)?;
            if index < SHARD_COUNT {
                let slots = (index * 16384 / SHARD_COUNT, (index + 1) * 16384 / SHARD_COUNT - 1);
                cmd("CLUSTER").arg(("ADDSLOTSRANGE", slots)).exec(node)?;
            }
            cmd("CLUSTER")
                .arg(("MEET", "127.0.0.1", first_node.client_port, first_node.bus_port))
                .exec(node)?;
        }
        for index in SHARD_COUNT..nodes.len() {
            let replicate_command = cmd("CLUSTER")
                .arg(("REPLICATE", get_node_id(&mut nodes[index - SHARD_COUNT])?))
                .clone();
            wait_until("the nodes to meet", || replicate_command.exec(&mut nodes[index]).ok());
            self.wait_for_replica(index - SHARD_COUNT);
        }
        Ok(())
    }

    /// Returns the current node indexes of the primary and the replica of `shard`.
    fn find_primary_and_replica(&self, shard: usize) -> (usize, usize) {
        wait_until("one primary", || {
            let query_is_primary = |index: usize| {
                self.nodes[index].connect().ok().map(|mut node| is_primary(&mut node))
            };
            match (query_is_primary(shard)?, query_is_primary(shard + SHARD_COUNT)?) {
                (true, false) => Some((shard, shard + SHARD_COUNT)),
                (false, true) => Some((shard + SHARD_COUNT, shard)),
                _ => None,
            }
        })
    }

    fn connect_to_node(&self, index: usize) -> Connection {
        wait_until("a node to listen", || self.nodes[index].connect().ok())
    }

    pub fn connect_to_primaries(&self) -> Vec<Connection> {
        (0..SHARD_COUNT)
            .map(|shard| self.connect_to_node(self.find_primary_and_replica(shard).0))
            .collect()
    }

    /// Blocks until the replica of `shard` reaches the primary's current replication offset.
    pub fn wait_for_replica(&self, shard: usize) {
        let (primary, replica) = self.find_primary_and_replica(shard);
        let primary_offset = get_replication_info(&mut self.connect_to_node(primary))
            .get::<u64>("master_repl_offset");
        wait_until("the replica to catch up", || {
            let state = get_replication_info(&mut self.connect_to_node(replica));
            let is_up = state.get::<String>("master_link_status").as_deref() == Some("up");
            (is_up && state.get("slave_repl_offset") >= primary_offset).then_some(())
        });
    }

    /// Runs a manual failover of `shard`, as before an upgrade. No write is lost.
    pub fn trigger_failover(&self, shard: usize) {
        self.wait_for_replica(shard);
        let mut replica = self.connect_to_node(self.find_primary_and_replica(shard).1);
        let mut poll_count = 0;
        wait_until("the replica's promotion", || {
            // A failover without a quorum times out after 5 s, so resend it about every 6 s.
            if poll_count % 600 == 0 {
                let _ = cmd("CLUSTER").arg("FAILOVER").exec(&mut replica);
            }
            poll_count += 1;
            is_primary(&mut replica).then_some(())
        });
        self.wait_for_replica(shard);
    }

    /// Kills the primary of `shard`, promotes the replica without waiting for replication, and
    /// restarts the killed node as a replica.
    pub fn crash_primary(&mut self, shard: usize) -> Result<()> {
        let (primary, replica) = self.find_primary_and_replica(shard);
        self.nodes[primary].kill();
        cmd("CLUSTER").arg(("FAILOVER", "TAKEOVER")).exec(&mut self.connect_to_node(replica))?;
        self.nodes[primary].respawn()?;
        self.wait_for_replica(shard);
        self.wait_until_ready();
        Ok(())
    }

    /// Migrates the slot of a random key of `shard` to the next shard, five keys at a time.
    pub fn migrate_slot(&self, shard: usize) -> Result<()> {
        let (next_shard, mut primaries) = ((shard + 1) % SHARD_COUNT, self.connect_to_primaries());
        let port = self.nodes[self.find_primary_and_replica(next_shard).0].admin_port;
        let [source, target, other] =
            primaries.get_disjoint_mut([shard, next_shard, (next_shard + 1) % SHARD_COUNT])?;
        let key: Option<String> = cmd("RANDOMKEY").query(source)?;
        let slot: u16 = cmd("CLUSTER")
            .arg(("KEYSLOT", key.context("the source shard has no keys")?))
            .query(source)?;
        let (source_id, target_id) = (get_node_id(source)?, get_node_id(target)?);
        // A node rejects SETSLOT until gossip has told it of the last failover.
        let set_slot_state = |node: &mut Connection, state: &str, id: &str| {
            wait_until(state, || cmd("CLUSTER").arg(("SETSLOT", slot, state, id)).exec(node).ok())
        };
        set_slot_state(target, "IMPORTING", &source_id);
        set_slot_state(source, "MIGRATING", &target_id);
        loop {
            let keys: Vec<String> = cmd("CLUSTER").arg(("GETKEYSINSLOT", slot, 5)).query(source)?;
            if keys.is_empty() {
                break;
            }
            cmd("MIGRATE")
                .arg(("127.0.0.1", port, "", 0, 30_000, "AUTH2", "admin", "any", "KEYS", keys))
                .exec(source)?;
        }
        [target, source, other]
            .into_iter()
            .for_each(|node| set_slot_state(node, "NODE", &target_id));
        // A replica promoted before it learns the new owner would reclaim the slot.
        wait_until("all nodes to agree on the slot's owner", || {
            let node_tables = self.query_all_nodes::<String>(cmd("CLUSTER").arg("NODES")).ok()?;
            let parse_target_slots = |table: &String| {
                let line = table.lines().find(|line| line.starts_with(&target_id))?;
                Some(Vec::from_iter(line.split(' ').skip(8)).join(" "))
            };
            node_tables
                .iter()
                .all(|table| parse_target_slots(table) == parse_target_slots(&node_tables[0]))
                .then_some(())
        });
        Ok(())
    }
}
