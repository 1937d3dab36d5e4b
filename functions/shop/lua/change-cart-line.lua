-- Increments or sets the quantity of a line. A changed quantity adds an event to the outbox.
--
-- @param cart
-- @param expected_version  or false
-- @param item
-- @param is_increment      whether `quantity` is added to the line's quantity, or replaces it
-- @param quantity
-- @param details           JSON, or false to keep the line's details
-- @param outbox
-- @return {'rose', 'fell' or 'same', the cart's fields}, or {'conflict' or 'full', nil}

local old_quantity, position, old_details = cart.get_line(item)
local new_quantity = quantity + (is_increment and old_quantity or 0)
local is_increase = new_quantity > old_quantity
local reserved_quantity = is_increase and cart.get_reserved_quantity(item) or 0
local is_new_line = old_quantity + reserved_quantity == 0 and new_quantity > 0
if not cart.matches_version(expected_version) then
  return { 'conflict', false }
elseif new_quantity + reserved_quantity > cart.max_quantity
  or (is_new_line and cart.count_lines_with_reserved() >= cart.max_lines) then
  return { 'full', false }
end

local new_details = details or old_details or 'null'
if new_quantity ~= old_quantity or (new_quantity > 0 and new_details ~= old_details) then
  cart.set_line(item, new_quantity, position, new_details)
  cart.record_change()
end
if new_quantity == old_quantity then
  return cart.build_replies('same')
end
outbox.add_event(is_increase and 'cart_add' or 'cart_remove', item)
return cart.build_replies(is_increase and 'rose' or 'fell')
