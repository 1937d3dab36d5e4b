-- Integers too large for a double, as {high, low}: high * 10^6 + low, with low from 0 to 999,999.

local big_integer = {}

-- Parses '<high>,<low>'. Returns nil for any other string.
function big_integer.parse(encoded)
  local high, low = encoded:match('(.+),(.+)')
  return high and { tonumber(high), tonumber(low) }
end

local function propagate_carry(high, low)
  return { high + math.floor(low / 1e6), low % 1e6 }
end

-- Either operand may be nil.
function big_integer.add(left, right)
  return left and right and propagate_carry(left[1] + right[1], left[2] + right[2]) or left or right
end

-- Rounds halves away from zero.
function big_integer.divide(dividend, divisor)
  local high = math.floor(dividend[1] / divisor)
  local remainder = (dividend[1] - high * divisor) * 1e6 + dividend[2]
  local low = math.floor(remainder / divisor)
  local excess = 2 * (remainder - low * divisor) - divisor
  return propagate_carry(high, low + ((excess > 0 or (excess == 0 and high >= 0)) and 1 or 0))
end

-- Returns whether `value` is nil or its magnitude is less than `bound` * 10^6.
function big_integer.is_within(value, bound)
  return not value
    or (value[1] < bound and (value[1] > -bound or (value[1] == -bound and value[2] > 0)))
end

-- Returns 19 digits that sort in numeric order, for a magnitude below 10^18. Nil sorts last.
function big_integer.to_sort_key(value)
  return value and string.format('%013d%06d', value[1] + 1e12, value[2]) or string.rep('~', 19)
end

return big_integer
