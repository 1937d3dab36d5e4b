-- Searches the sites.
--
-- @param geo_index
-- @param search
-- @return {extent, records}

return search.find_records(geo_index)
