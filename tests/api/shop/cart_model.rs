//! Model-based test of carts: random operations against in-memory lists.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const CART_PATH: &str = "/v1/users/me/cart";
const ITEMS_PATH: &str = "/v1/users/me/cart/items";
const MAX_QUANTITY: u32 = 999;
/// Indexes of the two cart owners.
const USER: usize = 0;
const GUEST: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
enum LineAction {
    Add,
    Set,
    Remove,
}

#[derive(Clone, Debug)]
struct LineChange {
    action: LineAction,
    item: String,
    quantity: u32,
    details: Option<Value>,
    sends_version: bool,
}

#[derive(Clone, Debug)]
enum Operation {
    ChangeLine { owner: usize, change: LineChange },
    Clear { owner: usize },
    MergeGuestCart,
}

fn generate_line_change() -> impl Strategy<Value = LineChange> {
    let action_with_quantity = prop_oneof![
        4 => (Just(LineAction::Add), select(&[1, 2, 600])),
        5 => (Just(LineAction::Set), select(&[0, 0, 1, 2, 600])),
        1 => Just((LineAction::Remove, 0)),
    ];
    let details = select(vec![None, None, Some(json!(null)), Some(json!([1]))]);
    (action_with_quantity, 0..6u32, details, any::<bool>()).prop_map(
        |((action, quantity), item, details, sends_version)| LineChange {
            action,
            item: item.to_string(),
            quantity,
            details,
            sends_version,
        },
    )
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    prop_oneof![
        10 => (USER..=GUEST, generate_line_change())
            .prop_map(|(owner, change)| Operation::ChangeLine { owner, change }),
        1 => (USER..=GUEST).prop_map(|owner| Operation::Clear { owner }),
        1 => Just(Operation::MergeGuestCart),
    ]
}

#[derive(Clone, PartialEq)]
struct Line {
    item: String,
    quantity: u32,
    details: Value,
}

#[derive(Clone, Default, PartialEq)]
struct Cart(Vec<Line>);

impl Cart {
    fn get_quantity(&self, item: &str) -> u32 {
        self.0.iter().find(|line| line.item == item).map_or(0, |line| line.quantity)
    }

    fn set_line(&mut self, item: &str, quantity: u32, details: Option<Value>) {
        if let Some(line) = self.0.iter_mut().find(|line| line.item == item) {
            line.quantity = quantity;
            line.details = details.unwrap_or(line.details.take());
        } else {
            self.0.push(Line { item: item.into(), quantity, details: details.unwrap_or_default() });
        }
        self.0.retain(|line| line.quantity > 0);
    }

    /// Adds the lines of `source`, and returns the units that exceed [`MAX_QUANTITY`].
    fn merge_from(&mut self, source: Self) -> Self {
        let mut unmerged = Self::default();
        for Line { item, quantity, details } in source.0 {
            let has_details =
                self.0.iter().any(|line| line.item == item && !line.details.is_null());
            let previous_quantity = self.get_quantity(&item);
            let total = previous_quantity + quantity;
            unmerged.set_line(&item, total.saturating_sub(MAX_QUANTITY), Some(details.clone()));
            if previous_quantity < MAX_QUANTITY {
                self.set_line(&item, total.min(MAX_QUANTITY), (!has_details).then_some(details));
            }
        }
        unmerged
    }

    fn to_json(&self) -> Value {
        let serialize_line = |line: &Line| {
            let Line { item, quantity, details } = line;
            json!({ "item": item, "quantity": quantity, "details": details })
        };
        self.0.iter().map(serialize_line).collect()
    }
}

/// Applies each operation to both the API and the model, and compares the results.
struct Harness {
    clients: [Client; 2],
    carts: [Cart; 2],
    /// The expected counts, by event type and then by item.
    event_counts: BTreeMap<&'static str, BTreeMap<String, u32>>,
}

impl Harness {
    fn new(app: &App) -> Self {
        Self {
            clients: [app.sign_in("ann"), app.create_guest()],
            carts: Default::default(),
            event_counts: [("cart_add", [].into()), ("cart_remove", [].into())].into(),
        }
    }

    fn change_line(&mut self, owner: usize, change: LineChange) {
        let LineChange { action, item, quantity, details, sends_version } = change;
        let (client, cart) = (&self.clients[owner], &mut self.carts[owner]);
        let (old_cart, old_quantity) = (cart.clone(), cart.get_quantity(&item));
        let old_version = client.get(CART_PATH).expect_ok()["version"].take();
        let version = sends_version.then_some(&old_version);
        let mut body = json!({ "item": item, "quantity": quantity, "version": version });
        if let Some(details) = &details {
            body["details"] = details.clone();
        }
        let (response, new_quantity) = match action {
            LineAction::Add => (client.post(ITEMS_PATH, body), old_quantity + quantity),
            LineAction::Set => (client.put(ITEMS_PATH, body), quantity),
            LineAction::Remove => (client.delete(&format!("{ITEMS_PATH}?item={item}")), 0),
        };
        if new_quantity > MAX_QUANTITY {
            response.expect_problem(409, "cart_full");
            return;
        }
        cart.set_line(&item, new_quantity, details);
        assert_eq!(response.expect_ok()["items"], cart.to_json());
        assert_eq!(response.expect_ok()["version"] == old_version, *cart == old_cart);
        if new_quantity != old_quantity {
            let event_type = if new_quantity > old_quantity { "cart_add" } else { "cart_remove" };
            *self.event_counts.entry(event_type).or_default().entry(item).or_default() += 1;
        }
    }

    fn clear_cart(&mut self, owner: usize) {
        self.carts[owner] = Cart::default();
        assert_eq!(self.clients[owner].delete(CART_PATH).expect_ok()["lines"], 0);
    }

    fn merge_guest_cart(&mut self) {
        let guest_cart = std::mem::take(&mut self.carts[GUEST]);
        self.carts[GUEST] = self.carts[USER].merge_from(guest_cart);
        let body = json!({ "guest_token": self.clients[GUEST].token });
        let merged = self.clients[USER].post(&format!("{CART_PATH}/merge"), body).expect_ok();
        assert_eq!(merged["items"], self.carts[USER].to_json());
    }

    fn assert_event_counts(&self, app: &App) {
        for (event_type, counts) in &self.event_counts {
            let mut expected = Vec::from_iter(counts);
            expected.sort_by_key(|(_, count)| Reverse(**count));
            let actual = app.backend_client.get_top_counts(&format!("/v1/events/{event_type}/top"));
            assert_eq!(actual, json!(expected), "{event_type}");
        }
    }
}

#[test]
fn cart_operations_match_in_memory_model() {
    check_property(3, generate_sequence(generate_operation(), 250), |operations| {
        let app = App::start();
        let mut harness = Harness::new(&app);
        for operation in operations {
            match operation {
                Operation::ChangeLine { owner, change } => harness.change_line(owner, change),
                Operation::Clear { owner } => harness.clear_cart(owner),
                Operation::MergeGuestCart => harness.merge_guest_cart(),
            }
        }
        harness.assert_event_counts(&app);
    });
}
