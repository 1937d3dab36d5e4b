-- Stores or deletes sites. Every record's time is 0, so the set of times is ordered by name.
--
-- @param geo_index
-- @param expected_record  the record that the first site must have, or false for any
-- @param sites            each {name, record}, where a `record` of false deletes the site
-- @return 1, or 0 if the first site does not have `expected_record`

local records_key = geo_index.records_key
if expected_record and expected_record ~= redis.call('HGET', records_key, sites[1].name) then
  return 0, DO_NOT_RECORD
end
for _, site in ipairs(sites) do
  if site.record then
    redis.call('HSET', records_key, site.name, site.record)
    geo_index.add_entry(site.record)
  else
    redis.call('HDEL', records_key, site.name)
    geo_index.remove_entry(site.name)
  end
end
return 1
